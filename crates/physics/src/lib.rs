//! Maps, traces and player movement.
//!
//! The server and a predicting client run this same code, and get the same result to the bit on
//! every platform. It has no I/O: a [`map::Map`] is built in, or made from a file's bytes.
//!
//! This crate is a part of `headwater` and `headwater-client`. Only what those export is stable.

mod heading;
pub mod map;
pub mod movement;

pub use heading::heading;
