//! The report of a run, and the forms that it is written in.
//!
//! A [`Report`] holds only what was set and what was counted. Every figure is derived from that
//! ([`Figures`]), so a merged report is as exact as one from a single generator.

mod baseline;
mod chart;
mod explain;
mod figures;
mod files;
mod html;
mod judge;
mod key_figures;
mod merge;
mod model;
mod plot;
mod results;
mod rows;
mod server;
mod tables;
pub mod text;
mod timeline;
mod verdict;

pub use baseline::Comparison;
pub use figures::Figures;
pub use files::{check_writable, load_all};
pub use merge::merge;
pub use model::{
    Capacity, Host, Limit, PopulationReport, Report, ServerDescription, Settings, WallWindow,
};
pub use results::{Group, Results};
pub use verdict::Status;
