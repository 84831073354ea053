//! Files that the server, the terminal client and the gateway read alike: the game directory, and keys.
//!
//! This crate is a part of `headwater`. Only what that exports is stable.

mod game_dir;
pub mod key_file;
pub mod maps;

pub use game_dir::{FileError, GameDir, MAX_TEXT_BYTES, strip_suffix};
