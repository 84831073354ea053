//! Tells a new counter from one that was seen before.

/// The highest counter seen, and which of those just below it. It is one word, so that threads can
/// share it without a lock.
///
/// It can be this short because the channel drops a late packet anyway. Only the parts of a split
/// datagram gain from arriving out of order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReplayWindow(pub u64);

impl ReplayWindow {
    /// How many counters it remembers, the highest included.
    pub const LENGTH: u32 = 24;
    /// No counter reaches this: it takes 34 years at 1,000 datagrams a second.
    pub const COUNTER_LIMIT: u64 = 1 << (u64::BITS - Self::LENGTH);
    const SEEN: u64 = (1 << Self::LENGTH) - 1;

    /// The window once it has seen `counter`. `None` if that is a repeat, or too old to tell.
    /// Ask only of a datagram whose tag is good.
    #[inline]
    #[must_use]
    pub fn after(self, counter: u64) -> Option<Self> {
        let (highest, seen) = (self.0 >> Self::LENGTH, self.0 & Self::SEEN);
        if counter > highest {
            let seen = seen << (counter - highest).min(Self::LENGTH.into()) & Self::SEEN;
            return (counter < Self::COUNTER_LIMIT)
                .then_some(Self(counter << Self::LENGTH | seen | 1));
        }
        let bit = 1 << (highest - counter).min(Self::LENGTH.into());
        (bit & Self::SEEN & !seen != 0).then_some(Self(self.0 | bit))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_agrees_with_a_set_of_all_counters_seen() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut window, mut seen, mut refused) = (ReplayWindow::default(), BTreeSet::new(), 0);
        for _ in 0..100_000 {
            let highest: u64 = seen.last().copied().unwrap_or(0);
            let reach = if random.u8(..50) == 0 { 100 } else { 4 };
            let counter = highest.saturating_add_signed(random.i64(-30..reach));
            let is_new =
                counter + u64::from(ReplayWindow::LENGTH) > highest && seen.insert(counter);
            assert_eq!(window.after(counter).is_some(), is_new, "{counter} after {highest}");
            window = window.after(counter).unwrap_or(window);
            refused += u32::from(!is_new);
        }
        assert!((20_000..80_000).contains(&refused));
        assert_eq!(window.after(ReplayWindow::COUNTER_LIMIT), None);
    }
}
