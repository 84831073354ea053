//! How the first shard passes the control thread's orders on to all shards.

use std::sync::RwLock;

use super::link::Order;

/// The orders of the last two ticks.
///
/// The tick's barrier stands between writing and reading, and ticks alternate between two places,
/// so a shard that is a step ahead disturbs nobody and the locks are never waited for.
#[derive(Default)]
pub struct OrderRelay([RwLock<Vec<Order>>; 2]);

impl OrderRelay {
    pub fn publish(&self, tick: u32, orders: Vec<Order>) {
        *self.0[tick as usize % 2].write().expect("no holder can panic") = orders;
    }

    pub fn collect(&self, tick: u32) -> Vec<Order> {
        self.0[tick as usize % 2].read().expect("no holder can panic").clone()
    }
}
