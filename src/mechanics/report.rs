//! The line on what in a map is ignored.

use std::collections::BTreeMap;

/// The most kinds that the line names.
const MAX_NAMED: usize = 16;
/// Classes that start like this change how a map plays.
const OF_PLAY: [&str; 5] = ["trigger_", "func_", "logic_", "math_", "prop_"];
/// Those among them that are a part of the map's own geometry, or are only for the eye.
const AS_MEANT: [&str; 13] = [
    "func_wall",
    "func_detail",
    "func_lod",
    "func_water",
    "func_ladder",
    "func_illusionary",
    "func_areaportal",
    "func_areaportalwindow",
    "func_occluder",
    "func_dustmotes",
    "func_dustcloud",
    "func_precipitation",
    "func_brush",
];

#[derive(Default)]
pub struct Report {
    ignored: BTreeMap<String, usize>,
    pub open_doors: usize,
}

impl Report {
    pub fn ignore(&mut self, what: &str) {
        *self.ignored.entry(what.chars().take(40).collect()).or_default() += 1;
    }

    pub fn ignore_entity(&mut self, class: &str) {
        if OF_PLAY.iter().any(|start| class.starts_with(start)) && !AS_MEANT.contains(&class) {
            self.ignore(class);
        }
    }

    /// `None` if all of the map works.
    pub fn line(self) -> Option<String> {
        let mut kinds = Vec::from_iter(self.ignored);
        kinds.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let others: usize = kinds.iter().skip(MAX_NAMED).map(|(_, count)| count).sum();
        let mut named = Vec::from_iter(
            kinds.iter().take(MAX_NAMED).map(|(what, count)| format!("{count} {what}")),
        );
        named.extend((others > 0).then(|| format!("{others} others")));
        let sentences = [
            (!named.is_empty()).then(|| format!("Ignored: {}.", named.join(", "))),
            (self.open_doors > 0).then(|| {
                format!(
                    "Doors that stand open, since nothing here opens them: {}.",
                    self.open_doors
                )
            }),
        ];
        sentences.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
    }
}
