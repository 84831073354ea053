//! Counts of values by bucket, which one thread writes and any may read.

use super::counter::Counter;

/// The buckets' upper bounds. One more bucket takes the rest.
pub type Bounds = [u64; 10];

pub const PING_MS_BOUNDS: Bounds = [10, 20, 35, 50, 75, 100, 150, 250, 500, 1000];
pub const LOSS_PERCENT_BOUNDS: Bounds = [0, 1, 2, 3, 5, 10, 15, 20, 30, 50];

#[derive(Debug, Default)]
pub struct Histogram {
    pub buckets: [Counter; PING_MS_BOUNDS.len() + 1],
    pub sum: Counter,
}

impl Histogram {
    pub fn record(&self, bounds: &Bounds, value: u64) {
        self.buckets[bounds.partition_point(|&bound| bound < value)].add(1);
        self.sum.add(value);
    }
}
