//! Who may use RCON: the password, and the count of each address's failed logins.

use std::collections::HashMap;
use std::time::Duration;

use headwater_protocol::time::Time;
use subtle::ConstantTimeEq;

use super::Ticket;
use crate::admin::bans::{Network, Term};

/// Addresses whose failures are remembered. One more displaces the one that failed longest ago.
const MAX_SUSPECTS: usize = 4096;

/// The most that `sv_rcon_maxfailures` can be, and so the most failures kept for an address.
pub const MAX_FAILURES: u8 = 20;

/// How many failures earn a ban.
#[derive(Clone, Copy)]
pub struct Patience {
    /// Within `window`.
    pub recent: usize,
    pub window: Duration,
    /// Since the last good login.
    pub total: usize,
}

#[derive(Default)]
struct Suspect {
    failures: Vec<Time>,
    /// Set where the ban list could not take the ban.
    barred: Option<Term>,
}

#[derive(Default)]
pub struct Access {
    password: String,
    /// Counts changes of the password.
    epoch: u64,
    suspects: HashMap<Network, Suspect>,
}

impl Access {
    /// A new password revokes every ticket.
    pub fn set_password(&mut self, password: &str) {
        if password != self.password {
            password.clone_into(&mut self.password);
            self.epoch += 1;
        }
    }

    pub fn is_open(&self) -> bool {
        !self.password.is_empty()
    }

    /// The time that this takes depends only on the length of `offered`.
    pub fn log_in(&mut self, from: Network, offered: &[u8]) -> Option<Ticket> {
        let password = self.password.as_bytes();
        let same_length = offered.len().ct_eq(&password.len());
        let pairs = offered.iter().zip(password.iter().cycle());
        let right = pairs.fold(same_length, |right, (a, b)| right & a.ct_eq(b));
        (self.is_open() && right.into()).then(|| {
            self.suspects.remove(&from);
            Ticket(self.epoch)
        })
    }

    pub fn honours(&self, ticket: Ticket) -> bool {
        ticket == Ticket(self.epoch)
    }

    /// Counts a failure. True if it is one too many, and the count starts again.
    pub fn fail(&mut self, from: Network, now: Time, patience: Patience) -> bool {
        let failures = &mut self.suspect(from).failures;
        failures.push(now);
        let recent = failures.iter().filter(|&&then| now - then <= patience.window).count();
        let exhausted = recent >= patience.recent || failures.len() >= patience.total;
        if exhausted {
            self.suspects.remove(&from);
        }
        exhausted
    }

    /// Shuts an address out of RCON alone.
    pub fn bar(&mut self, network: Network, now: Time, term: Term) {
        *self.suspect(network) = Suspect { failures: vec![now], barred: Some(term) };
    }

    pub fn is_barred(&self, network: Network, now: Time) -> bool {
        match self.suspects.get(&network).and_then(|suspect| suspect.barred) {
            Some(Term::Until(end)) => now < end,
            barred => barred.is_some(),
        }
    }

    /// Forgets an address. True if it had been barred.
    pub fn pardon(&mut self, network: Network) -> bool {
        self.suspects.remove(&network).is_some_and(|suspect| suspect.barred.is_some())
    }

    fn suspect(&mut self, network: Network) -> &mut Suspect {
        if self.suspects.len() >= MAX_SUSPECTS && !self.suspects.contains_key(&network) {
            let stalest = self.suspects.iter().min_by_key(|(_, suspect)| suspect.failures.last());
            if let Some((&stalest, _)) = stalest {
                self.suspects.remove(&stalest);
            }
        }
        self.suspects.entry(network).or_default()
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    const PATIENCE: Patience = Patience { recent: 3, window: Duration::from_secs(30), total: 5 };

    fn address(n: u32) -> Network {
        Network::of_subscriber(Ipv4Addr::from(n).into())
    }

    fn failures_until_ban(seconds_apart: u64) -> u64 {
        let mut access = Access::default();
        let at = |n| Time::ZERO + Duration::from_secs(n * seconds_apart);
        (1..).find(|&n| access.fail(address(1), at(n), PATIENCE)).unwrap()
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
        for n in 0..MAX_SUSPECTS as u32 + 10 {
            access.fail(address(n), Time::from_nanos(n.into()), PATIENCE);
        }
        assert_eq!(access.suspects.len(), MAX_SUSPECTS);
        assert!(!access.suspects.contains_key(&address(9)));
    }
}
