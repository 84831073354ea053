//! The report of a run, and the forms that it is written in.
//!
//! A [`Report`] holds only what was set and what was counted. Every figure is derived from that
//! ([`Figures`]), so a merged report is as exact as one from a single generator.

pub mod figures;
mod files;
mod html;
mod judge;
mod merge;
mod model;
mod plot;
mod rows;
pub mod text;
mod verdict;

pub use figures::Figures;
pub use files::{check_writable, load};
pub use merge::merge;
pub use model::{Capacity, Host, Limit, Report, Results, ServerDescription, Settings, WallWindow};
pub use verdict::Status;
