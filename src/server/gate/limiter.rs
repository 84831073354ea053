//! Rate limits in fixed memory, by the generic cell rate algorithm: all that is kept of a sender
//! is the time at which its past events will have been paid off.

use headwater_protocol::time::Time;
use siphasher::sip::SipHasher13;

use super::addresses::SourcePrefix;
use super::settings::RateLimit;
use crate::server::stats::Dropped;

const SETS: usize = 4096;
const WAYS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Rate {
    cost_nanos: u64,
    max_debt_nanos: u64,
}

impl Rate {
    /// `events` a second, of which `burst_seconds`' worth, and at least one, may come at once.
    /// Zero events means no limit.
    pub const fn per_second(events: f64, burst_seconds: f64) -> Self {
        let cost_nanos = if events > 0.0 { (1e9 / events) as u64 } else { 0 };
        let burst_nanos = (burst_seconds * 1e9) as u64;
        Self { cost_nanos, max_debt_nanos: burst_nanos.saturating_sub(cost_nanos) }
    }
}

/// One sender's account.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bucket {
    pub paid_off_at: u64,
}

impl Bucket {
    /// Charges for one event, unless that would be over the rate.
    #[inline]
    pub fn admit(&mut self, now: Time, rate: Rate) -> bool {
        let now = now.as_nanos();
        // Debt from before the rate was raised is forgiven.
        let most = rate.max_debt_nanos.saturating_add(rate.cost_nanos);
        let debt = self.paid_off_at.saturating_sub(now).min(most);
        let admitted = debt <= rate.max_debt_nanos;
        let charge = if admitted { rate.cost_nanos } else { 0 };
        self.paid_off_at = now.saturating_add(debt).saturating_add(charge);
        admitted
    }
}

/// A bucket for each address, as far as they fit. A newcomer takes the place of the least indebted
/// in its set: so a flood of addresses can neither lock anybody out nor free a heavy sender.
pub struct AddressLimiter {
    sets: Box<[[(u64, Bucket); WAYS]]>,
    hasher: SipHasher13,
}

impl AddressLimiter {
    pub fn new(key: u64) -> Self {
        let sets = vec![Default::default(); SETS].into();
        Self { sets, hasher: SipHasher13::new_with_keys(key, 0) }
    }

    pub fn admit(&mut self, now: Time, SourcePrefix(prefix): SourcePrefix, rate: Rate) -> bool {
        let set = &mut self.sets[self.hasher.hash(&prefix.to_le_bytes()) as usize % SETS];
        let way =
            set.iter_mut().min_by_key(|(owner, bucket)| (*owner != prefix, bucket.paid_off_at));
        let (owner, bucket) = way.expect("a set has ways");
        if *owner != prefix {
            (*owner, *bucket) = (prefix, Bucket::default());
        }
        bucket.admit(now, rate)
    }
}

/// Applies a [`RateLimit`] to addresses that have proved themselves.
pub struct Limiter {
    addresses: AddressLimiter,
    everybody: Bucket,
    /// The kernel spreads peers evenly, so each gate takes an equal share of the global limit.
    gates: f64,
}

impl Limiter {
    pub fn new(key: u64, gates: usize) -> Self {
        Self {
            addresses: AddressLimiter::new(key),
            everybody: Bucket::default(),
            gates: gates as f64,
        }
    }

    /// What is over an address's own limit does not count against the global one.
    pub fn admit(
        &mut self,
        now: Time,
        prefix: Option<SourcePrefix>,
        limit: &RateLimit,
    ) -> Result<(), Dropped> {
        let rate = |events: f64| Rate::per_second(events, limit.window.as_secs_f64());
        if prefix.is_some_and(|it| !self.addresses.admit(now, it, rate(limit.per_address.into()))) {
            return Err(Dropped::AddressRate);
        }
        let admitted = self.everybody.admit(now, rate(f64::from(limit.global) / self.gates));
        admitted.then_some(()).ok_or(Dropped::GlobalRate)
    }
}
