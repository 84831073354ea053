//! Bounds how many of something are open, in all and for each address.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::metrics::Refusal;

#[derive(Clone)]
pub struct Limit {
    in_all: usize,
    per_address: usize,
    counts: Arc<Mutex<Counts>>,
}

#[derive(Default)]
struct Counts {
    total: usize,
    /// Has no zeros, so the total bounds it.
    by_subscriber: HashMap<IpAddr, usize>,
}

/// Gives its place back when it is dropped.
pub struct Permit(Limit, IpAddr);

impl Limit {
    pub fn new(in_all: usize, per_address: usize) -> Self {
        Self { in_all, per_address, counts: Arc::default() }
    }

    pub fn in_all(&self) -> usize {
        self.in_all
    }

    pub fn take(&self, address: IpAddr) -> Result<Permit, Refusal> {
        let (mut counts, subscriber) = (self.counts(), subscriber(address));
        if counts.by_subscriber.get(&subscriber).is_some_and(|&held| held >= self.per_address) {
            return Err(Refusal::AddressFull);
        }
        if counts.total >= self.in_all {
            return Err(Refusal::Full);
        }
        counts.total += 1;
        *counts.by_subscriber.entry(subscriber).or_default() += 1;
        Ok(Permit(self.clone(), subscriber))
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut counts = self.0.counts();
        counts.total -= 1;
        if let Some(held @ 2..) = counts.by_subscriber.remove(&self.1) {
            counts.by_subscriber.insert(self.1, held - 1);
        }
    }
}

/// An IPv4 address, or the /64 that an IPv6 subscriber gets.
fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_counted_by_subscriber_and_come_back() {
        let limit = Limit::new(5, 2);
        let take = |address: &str| limit.take(address.parse().unwrap());
        let held = ["2001:db8::1", "2001:db8::2", "192.0.2.1", "::ffff:192.0.2.1"].map(take);
        assert!(held.iter().all(Result::is_ok));
        assert_eq!(take("2001:db8::3").err(), Some(Refusal::AddressFull));
        assert_eq!(take("192.0.2.1").err(), Some(Refusal::AddressFull));
        let last = take("2001:db8:0:1::1").unwrap();
        assert_eq!(take("192.0.2.2").err(), Some(Refusal::Full));
        drop((held, last));
        let counts = limit.counts();
        assert_eq!((counts.total, counts.by_subscriber.len()), (0, 0));
    }
}
