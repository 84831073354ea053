//! What is said of names that the console does not know. A config made for srcds has dozens.

use std::collections::BTreeSet;

/// Names that one text, and the console as a whole, remember. Further ones are only counted.
const MAX_NAMES: usize = 1024;
/// Names that a summary shows.
const MAX_SHOWN: usize = 100;
const MAX_NAME_BYTES: usize = 64;

/// A bounded set of names.
#[derive(Debug, Default)]
pub(super) struct UnknownNames {
    names: BTreeSet<String>,
    beyond: usize,
}

impl UnknownNames {
    /// Returns whether `name` is new, and has found room.
    pub fn insert(&mut self, name: &str) -> bool {
        let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
        let has_room = self.names.len() < MAX_NAMES;
        self.beyond += usize::from(!has_room && !self.names.contains(name));
        has_room && self.names.insert(name.to_owned())
    }

    pub fn contains(&self, name: &str) -> bool {
        self.names.contains(&name[..name.floor_char_boundary(MAX_NAME_BYTES)])
    }

    pub fn is_full(&self) -> bool {
        self.names.len() == MAX_NAMES
    }

    /// One line for all the names, which are then forgotten.
    pub fn take_summary(&mut self) -> Option<String> {
        let Self { names, beyond } = std::mem::take(self);
        let shown = Vec::from_iter(names.iter().take(MAX_SHOWN).map(String::as_str));
        let more = match names.len() + beyond - shown.len() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        (!shown.is_empty()).then(|| {
            format!(
                "Unknown commands were skipped (developer 1 shows where): {}{more}",
                shown.join(", ")
            )
        })
    }
}

/// Whether `known` is another setting than the one that `typed` means, however alike they look.
pub(super) fn means_another(typed: &str, known: &str) -> bool {
    const FAMILIES: [&str; 8] = ["tv_", "tf_", "cl_", "sm_", "bot_", "mat_", "nb_", "ai_"];
    let is_foreign = FAMILIES.iter().any(|it| typed.starts_with(it) && !known.starts_with(it));
    is_foreign || typed.replace("min", "max") == known.replace("min", "max")
}
