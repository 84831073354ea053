//! What a run measures, and the window in which it does.

mod counts;
mod histogram;
mod meter;

pub use counts::{ClientCounts, Counters, Counts, Measurements, WindowStats};
pub use histogram::Durations;
pub use meter::{Meter, Window};
