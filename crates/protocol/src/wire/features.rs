//! What a game has opted into, as the rows of a string table. A game that has opted into nothing
//! sends no such table, and a client skips the rows that it does not know.
//!
//! ```text
//! controls                     players have the props of speed, gravity and frozen
//! ladders-and-water            players climb and swim
//! dynamic-brushes              the map's buttons and breakables are entities
//! movement VERSION NAME        the game moves players by code of its own
//! angles CLASS                 the class has m_angRotation
//! solid CLASS                  the class has the props of a solid entity
//! request NAME KEY:TYPE …      a request, whose id is its place among these rows
//! ```

use super::request::RequestKind;

/// The table's name.
pub const TABLE: &str = "gamefeatures";
/// Room for two rows for each class, one for each request, and the rest.
pub const MAX_ROWS: u16 = 2048;

/// The rows of [`TABLE`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Features {
    /// Whether players have the props of speed, gravity and frozen.
    pub has_controls: bool,
    /// Whether players climb and swim.
    pub has_ladders_and_water: bool,
    /// Whether the map's buttons and breakables are entities.
    pub has_dynamic_brushes: bool,
    /// The name and version of the game's own movement.
    pub movement: Option<(String, u32)>,
    /// The classes that have angles.
    pub angled: Vec<String>,
    /// The classes whose entities can be solid.
    pub solid: Vec<String>,
    /// By id.
    pub requests: Vec<RequestKind>,
}

impl Features {
    /// The texts of the table.
    pub fn rows(&self) -> Vec<String> {
        let switches = [
            (self.has_controls, "controls"),
            (self.has_ladders_and_water, "ladders-and-water"),
            (self.has_dynamic_brushes, "dynamic-brushes"),
        ];
        let mut rows = Vec::from_iter(switches.iter().filter(|it| it.0).map(|it| it.1.to_owned()));
        rows.extend(
            self.movement.iter().map(|(name, version)| format!("movement {version} {name}")),
        );
        rows.extend(self.angled.iter().map(|class| format!("angles {class}")));
        rows.extend(self.solid.iter().map(|class| format!("solid {class}")));
        rows.extend(self.requests.iter().map(|kind| format!("request {kind}")));
        rows
    }

    /// Reads the texts of the table.
    pub fn parse<'a>(rows: impl IntoIterator<Item = &'a str>) -> Self {
        let mut features = Self::default();
        for row in rows {
            match row.split_once(' ').unwrap_or((row, "")) {
                ("controls", _) => features.has_controls = true,
                ("ladders-and-water", _) => features.has_ladders_and_water = true,
                ("dynamic-brushes", _) => features.has_dynamic_brushes = true,
                ("movement", rest) => {
                    let (version, name) = rest.split_once(' ').unwrap_or(("", rest));
                    features.movement = Some((name.to_owned(), version.parse().unwrap_or(0)));
                }
                ("angles", class) => features.angled.push(class.to_owned()),
                ("solid", class) => features.solid.push(class.to_owned()),
                // One with a type that is unknown here still takes its id.
                ("request", rest) => {
                    features.requests.push(RequestKind::parse(rest).unwrap_or_default());
                }
                _ => {}
            }
        }
        features
    }
}
