//! Who may use RCON: the password, and the count of each address's failed logins.

use std::collections::HashMap;
use std::time::Duration;

use headwater_protocol::time::Time;
use subtle::ConstantTimeEq;

use super::session::LoginToken;
use crate::admin::bans::list::Expiry;
use crate::admin::bans::target::Network;

/// Addresses whose failures are remembered. One more displaces the one that failed longest ago.
const MAX_RECORDS: usize = 4096;

/// The most that `sv_rcon_maxfailures` can be, and so the most failures kept for an address.
pub const MAX_FAILURES: u8 = 20;

/// How many failed logins lead to a ban.
#[derive(Clone, Copy)]
pub struct FailureLimits {
    /// Within `window`.
    pub recent: usize,
    pub window: Duration,
    /// Since the last good login.
    pub total: usize,
}

#[derive(Default)]
struct FailureRecord {
    failures: Vec<Time>,
    /// Set by a ban that applies to RCON only.
    blocked: Option<Expiry>,
}

#[derive(Default)]
pub struct Access {
    password: String,
    /// Counts changes of the password.
    password_version: u64,
    records: HashMap<Network, FailureRecord>,
}

impl Access {
    /// A new password revokes every token.
    pub fn set_password(&mut self, password: &str) {
        if password != self.password {
            password.clone_into(&mut self.password);
            self.password_version += 1;
        }
    }

    pub fn has_password(&self) -> bool {
        !self.password.is_empty()
    }

    /// The time that this takes depends only on the length of `offered`.
    pub fn log_in(&mut self, from: Network, offered: &[u8]) -> Option<LoginToken> {
        let password = self.password.as_bytes();
        let same_length = offered.len().ct_eq(&password.len());
        let pairs = offered.iter().zip(password.iter().cycle());
        let right = pairs.fold(same_length, |right, (a, b)| right & a.ct_eq(b));
        (self.has_password() && right.into()).then(|| {
            self.records.remove(&from);
            LoginToken(self.password_version)
        })
    }

    pub fn is_valid(&self, token: LoginToken) -> bool {
        token == LoginToken(self.password_version)
    }

    /// Counts a failure. True if it is one too many, and the count starts again.
    pub fn record_failure(&mut self, from: Network, now: Time, limits: FailureLimits) -> bool {
        let failures = &mut self.record(from).failures;
        failures.push(now);
        let recent = failures.iter().filter(|&&then| now - then <= limits.window).count();
        let exhausted = recent >= limits.recent || failures.len() >= limits.total;
        if exhausted {
            self.records.remove(&from);
        }
        exhausted
    }

    /// Blocks an address from RCON only.
    pub fn block(&mut self, network: Network, now: Time, expiry: Expiry) {
        *self.record(network) = FailureRecord { failures: vec![now], blocked: Some(expiry) };
    }

    pub fn is_blocked(&self, network: Network, now: Time) -> bool {
        match self.records.get(&network).and_then(|record| record.blocked) {
            Some(Expiry::Until(end)) => now < end,
            blocked => blocked.is_some(),
        }
    }

    /// Forgets an address. True if it had been blocked.
    pub fn unblock(&mut self, network: Network) -> bool {
        self.records.remove(&network).is_some_and(|record| record.blocked.is_some())
    }

    fn record(&mut self, network: Network) -> &mut FailureRecord {
        if self.records.len() >= MAX_RECORDS && !self.records.contains_key(&network) {
            let oldest = self.records.iter().min_by_key(|(_, record)| record.failures.last());
            if let Some((&oldest, _)) = oldest {
                self.records.remove(&oldest);
            }
        }
        self.records.entry(network).or_default()
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    const LIMITS: FailureLimits =
        FailureLimits { recent: 3, window: Duration::from_secs(30), total: 5 };

    fn address(n: u32) -> Network {
        Network::of_subscriber(Ipv4Addr::from(n).into())
    }

    fn failures_until_ban(seconds_apart: u64) -> u64 {
        let mut access = Access::default();
        let at = |n| Time::ZERO + Duration::from_secs(n * seconds_apart);
        (1..).find(|&n| access.record_failure(address(1), at(n), LIMITS)).unwrap()
    }

    #[test]
    fn only_the_whole_password_logs_in() {
        let mut access = Access::default();
        assert_eq!(access.log_in(address(1), b""), None);
        access.set_password("ab");
        for wrong in ["", "a", "aB", "abab"] {
            assert_eq!(access.log_in(address(1), wrong.as_bytes()), None, "{wrong}");
        }
        assert!(access.log_in(address(1), b"ab").is_some());
    }

    #[test]
    fn quick_failures_are_banned_sooner_than_slow_ones() {
        assert_eq!((failures_until_ban(1), failures_until_ban(60)), (3, 5));
    }

    #[test]
    fn failures_from_many_addresses_take_bounded_memory() {
        let mut access = Access::default();
        for n in 0..MAX_RECORDS as u32 + 10 {
            access.record_failure(address(n), Time::from_nanos(n.into()), LIMITS);
        }
        assert_eq!(access.records.len(), MAX_RECORDS);
        assert!(!access.records.contains_key(&address(9)));
    }
}
