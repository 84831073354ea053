//! What a run measures, and the window in which it does.

mod counts;
mod histogram;
mod meter;
mod server;

pub use counts::{ClientCounts, Counters, Counts, LevelChange, Measurements, Traffic, WindowStats};
pub use histogram::Durations;
pub use meter::{Meter, Window};
pub use server::{Buckets, ServerInterval, ServerMeasurements};
