//! A list of bans in the order in which they were made.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use headwater_protocol::time::Time;

use super::subject::Subject;

/// Bans of one kind. Their file then stays within what `exec` reads.
pub const MAX_BANS: usize = 100_000;

/// The list has no room for another.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the list already holds {MAX_BANS} bans")]
pub struct Full;

/// When a ban ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    Permanent,
    Until(Time),
}

impl Term {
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

pub struct List<S> {
    /// By serial number, which keeps the order when one is taken from the front.
    bans: BTreeMap<u64, (S, Term)>,
    serials: HashMap<S, u64>,
    next_serial: u64,
    /// Permanent bans that were removed or cut short since the file was written. Only these may
    /// leave the file.
    lifted: HashSet<S>,
    /// No ban ends before this.
    next_expiry: Option<Time>,
    changed: bool,
}

impl<S> Default for List<S> {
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

impl<S: Subject> List<S> {
    /// Bans `subject`, or gives its ban a new term.
    pub fn insert(&mut self, subject: S, term: Term) -> Result<(), Full> {
        if !self.serials.contains_key(&subject) {
            if self.len() >= MAX_BANS {
                return Err(Full);
            }
            self.serials.insert(subject, self.next_serial);
            self.next_serial += 1;
            self.changed = true;
        }
        let before = self.bans.insert(self.serials[&subject], (subject, term));
        match term {
            Term::Permanent => _ = self.lifted.remove(&subject),
            Term::Until(end) => {
                self.lifted.extend(before.and_then(permanent));
                self.next_expiry = Some(self.next_expiry.map_or(end, |next| next.min(end)));
            }
        }
        Ok(())
    }

    /// Returns whether `subject` was banned.
    pub fn remove(&mut self, subject: S) -> bool {
        let ban = self.serials.remove(&subject).and_then(|serial| self.bans.remove(&serial));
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
            (subject, Term::Until(end)) => Some((subject, end)),
            (_, Term::Permanent) => None,
        });
        let (over, running): (Vec<_>, Vec<_>) = timed.partition(|&(_, end)| end <= now);
        self.next_expiry = running.iter().map(|&(_, end)| end).min();
        for (subject, _) in over {
            self.remove(subject);
        }
    }

    pub fn term(&self, subject: S) -> Option<Term> {
        Some(self.bans[self.serials.get(&subject)?].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (S, Term)> {
        self.bans.values().copied()
    }

    pub fn permanent(&self) -> impl Iterator<Item = S> {
        self.iter().filter_map(permanent)
    }

    pub fn len(&self) -> usize {
        self.bans.len()
    }

    pub fn was_lifted(&self, subject: S) -> bool {
        self.lifted.contains(&subject)
    }

    pub fn mark_written(&mut self) {
        self.lifted.clear();
    }

    /// Whether a subject has come or gone since the last call.
    pub fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }
}

fn permanent<S>((subject, term): (S, Term)) -> Option<S> {
    (term == Term::Permanent).then_some(subject)
}

#[cfg(test)]
mod tests {
    use super::super::Account;
    use super::*;

    #[test]
    fn each_ban_ends_at_its_latest_term() {
        let at = Time::from_nanos;
        let mut list = List::default();
        for (account, end) in [(1, 10), (2, 20), (3, 10), (1, 30)] {
            list.insert(Account(account), Term::Until(at(end))).unwrap();
        }
        list.insert(Account(3), Term::Permanent).unwrap();
        for (now, left) in [(19, &[1, 2, 3][..]), (20, &[1, 3]), (30, &[3])] {
            list.expire(at(now));
            assert_eq!(list.iter().map(|(account, _)| account.0).collect::<Vec<_>>(), left);
        }
    }

    #[test]
    fn a_full_list_refuses_only_new_subjects() {
        let mut list = List::default();
        (0..MAX_BANS as u32).try_for_each(|n| list.insert(Account(n), Term::Permanent)).unwrap();
        assert_eq!(list.insert(Account(u32::MAX), Term::Permanent), Err(Full));
        assert_eq!(list.insert(Account(0), Term::Permanent), Ok(()));
    }
}
