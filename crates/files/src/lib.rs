//! The game directory, as the server, the terminal client and the gateway all search it.
//!
//! This crate is a part of `headwater`. Only what that exports is stable.

mod game_dir;

pub use game_dir::{FileError, GameDir, MAP_EXTENSIONS, MAX_TEXT_BYTES, strip_suffix};
