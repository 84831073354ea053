//! A list of bans in the order in which they were made.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use headwater_protocol::time::Time;

use super::target::BanTarget;

/// The most bans in one list, so that its file stays within the size that `exec` reads.
pub const MAX_BANS: usize = 100_000;

/// The list has no room for another.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the list already holds {MAX_BANS} bans")]
pub struct BanListFull;

/// When a ban ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    Permanent,
    Until(Time),
}

impl Expiry {
    /// A length of zero is for ever.
    pub fn starting(now: Time, length: Duration) -> Self {
        if length.is_zero() { Self::Permanent } else { Self::Until(now + length) }
    }
}

/// The length of a ban, as commands give it.
pub fn parse_minutes(text: &str) -> Result<Duration, String> {
    let length = text.parse().ok().and_then(|n: f64| Duration::try_from_secs_f64(n * 60.0).ok());
    length.ok_or_else(|| format!("\"{text}\" is not a number of minutes (0 is permanent)"))
}

pub struct BanList<T> {
    /// By serial number, so that removing a ban keeps the others in order.
    bans: BTreeMap<u64, (T, Expiry)>,
    serials: HashMap<T, u64>,
    next_serial: u64,
    /// Permanent bans that were removed or cut short since the file was written. Only these may
    /// leave the file.
    lifted: HashSet<T>,
    /// No ban ends before this.
    next_expiry: Option<Time>,
    changed: bool,
}

impl<T> Default for BanList<T> {
    fn default() -> Self {
        Self {
            bans: BTreeMap::new(),
            serials: HashMap::new(),
            next_serial: 0,
            lifted: HashSet::new(),
            next_expiry: None,
            changed: false,
        }
    }
}

impl<T: BanTarget> BanList<T> {
    /// Bans `target`, or gives its ban a new expiry.
    pub fn insert(&mut self, target: T, expiry: Expiry) -> Result<(), BanListFull> {
        if !self.serials.contains_key(&target) {
            if self.len() >= MAX_BANS {
                return Err(BanListFull);
            }
            self.serials.insert(target, self.next_serial);
            self.next_serial += 1;
            self.changed = true;
        }
        let before = self.bans.insert(self.serials[&target], (target, expiry));
        match expiry {
            Expiry::Permanent => _ = self.lifted.remove(&target),
            Expiry::Until(end) => {
                self.lifted.extend(before.and_then(permanent));
                self.next_expiry = Some(self.next_expiry.map_or(end, |next| next.min(end)));
            }
        }
        Ok(())
    }

    /// Returns whether `target` was banned.
    pub fn remove(&mut self, target: T) -> bool {
        let ban = self.serials.remove(&target).and_then(|serial| self.bans.remove(&serial));
        self.lifted.extend(ban.and_then(permanent));
        self.changed |= ban.is_some();
        ban.is_some()
    }

    /// Ends the bans whose time is up.
    pub fn expire(&mut self, now: Time) {
        if self.next_expiry.take_if(|next| *next <= now).is_none() {
            return;
        }
        let timed = self.iter().filter_map(|ban| match ban {
            (target, Expiry::Until(end)) => Some((target, end)),
            (_, Expiry::Permanent) => None,
        });
        let (over, running): (Vec<_>, Vec<_>) = timed.partition(|&(_, end)| end <= now);
        self.next_expiry = running.iter().map(|&(_, end)| end).min();
        for (target, _) in over {
            self.remove(target);
        }
    }

    pub fn expiry(&self, target: T) -> Option<Expiry> {
        Some(self.bans[self.serials.get(&target)?].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (T, Expiry)> {
        self.bans.values().copied()
    }

    pub fn permanent(&self) -> impl Iterator<Item = T> {
        self.iter().filter_map(permanent)
    }

    pub fn len(&self) -> usize {
        self.bans.len()
    }

    pub fn was_lifted(&self, target: T) -> bool {
        self.lifted.contains(&target)
    }

    pub fn mark_written(&mut self) {
        self.lifted.clear();
    }

    /// Whether a target was added or removed since the last call.
    pub fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }
}

fn permanent<T>((target, expiry): (T, Expiry)) -> Option<T> {
    (expiry == Expiry::Permanent).then_some(target)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::admin::bans::target::Account;

    #[test]
    fn each_ban_ends_at_its_latest_expiry() {
        let at = Time::from_nanos;
        let mut list = BanList::default();
        for (account, end) in [(1, 10), (2, 20), (3, 10), (1, 30)] {
            list.insert(Account(account), Expiry::Until(at(end))).unwrap();
        }
        list.insert(Account(3), Expiry::Permanent).unwrap();
        for (now, left) in [(19, &[1, 2, 3][..]), (20, &[1, 3]), (30, &[3])] {
            list.expire(at(now));
            assert_eq!(list.iter().map(|(account, _)| account.0).collect::<Vec<_>>(), left);
        }
    }

    #[test]
    fn a_full_list_refuses_only_new_targets() {
        let mut list = BanList::default();
        (0..MAX_BANS as u32).try_for_each(|n| list.insert(Account(n), Expiry::Permanent)).unwrap();
        assert_eq!(list.insert(Account(u32::MAX), Expiry::Permanent), Err(BanListFull));
        assert_eq!(list.insert(Account(0), Expiry::Permanent), Ok(()));
    }
}
