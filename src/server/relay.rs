//! How the first shard passes the control thread's orders on to all shards.

use std::sync::RwLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::link::Order;

/// The orders of the last two ticks.
///
/// The tick's barrier stands between writing and reading, and ticks alternate between two places,
/// so a shard that is a step ahead disturbs nobody and the locks are never waited for.
#[derive(Default)]
pub struct OrderRelay {
    orders: [RwLock<Vec<Order>>; 2],
    /// Whether a shard has found the game failed in that tick.
    failed: [AtomicBool; 2],
}

impl OrderRelay {
    pub fn publish(&self, tick: u32, orders: Vec<Order>) {
        *self.orders[tick as usize % 2].write().expect("no holder can panic") = orders;
    }

    pub fn collect(&self, tick: u32) -> Vec<Order> {
        self.orders[tick as usize % 2].read().expect("no holder can panic").clone()
    }

    /// Any shard may call this. The tick is then the last.
    pub fn fail(&self, tick: u32) {
        self.failed[tick as usize % 2].store(true, Relaxed);
    }

    pub fn has_failed(&self, tick: u32) -> bool {
        self.failed[tick as usize % 2].load(Relaxed)
    }
}
