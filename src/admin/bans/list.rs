//! A list of bans in the order in which they were made.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use headwater_protocol::time::Time;

use super::target::BanTarget;

/// The most bans in one list.
pub const MAX_BANS: usize = 100_000;

/// The list has no room for another.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the list already holds {MAX_BANS} bans")]
pub struct BanListFull;

/// When a ban ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expiry {
    Until(Time),
    Permanent,
}

impl Expiry {
    /// A length of zero is for ever.
    pub fn starting(now: Time, length: Duration) -> Self {
        if length.is_zero() { Self::Permanent } else { Self::Until(now + length) }
    }
}

/// One entry, apart from its target.
#[derive(Clone, Debug)]
pub struct Ban {
    pub expiry: Expiry,
    /// Its date, name and reason, as one line of plain text.
    pub note: Box<str>,
    pub origin: Origin,
}

/// Where a ban has come from, which decides whether the [journal](super::journal) has to keep it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A config, which makes it again at each start, or something else that is not to last.
    Unkept,
    /// A command to this process.
    Command,
    /// The journal itself.
    Journal,
}

impl Ban {
    fn is_journaled(&self) -> bool {
        self.origin != Origin::Unkept
    }

    /// The note as the end of a line, or nothing.
    pub fn comment(&self) -> String {
        if self.note.is_empty() { String::new() } else { format!(" // {}", self.note) }
    }
}

impl From<Expiry> for Ban {
    fn from(expiry: Expiry) -> Self {
        Self { expiry, note: Box::default(), origin: Origin::Unkept }
    }
}

/// The length of a ban, as commands give it.
pub fn parse_minutes(text: &str) -> Result<Duration, String> {
    let length = text.parse().ok().and_then(|n: f64| Duration::try_from_secs_f64(n * 60.0).ok());
    length.ok_or_else(|| format!("\"{text}\" is not a number of minutes (0 is permanent)"))
}

pub struct BanList<T> {
    /// By serial number, so that removing a ban keeps the others in order.
    bans: BTreeMap<u64, (T, Ban)>,
    serials: HashMap<T, u64>,
    next_serial: u64,
    /// Permanent bans that were removed or cut short since the file was written. Only these may
    /// leave the file.
    lifted: HashSet<T>,
    /// Targets whose line in the journal is out of date.
    unsaved: HashSet<T>,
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
            unsaved: HashSet::new(),
            next_expiry: None,
            changed: false,
        }
    }
}

impl<T: BanTarget> BanList<T> {
    /// Bans `target`, in place of any ban that it has. But a config, which runs at every map, does
    /// not shorten what the operator has imposed since.
    pub fn insert(&mut self, target: T, ban: impl Into<Ban>) -> Result<(), BanListFull> {
        let ban: Ban = ban.into();
        if !ban.is_journaled()
            && self.get(target).is_some_and(|it| it.is_journaled() && it.expiry > ban.expiry)
        {
            return Ok(());
        }
        if !self.serials.contains_key(&target) {
            if self.len() >= MAX_BANS {
                return Err(BanListFull);
            }
            self.serials.insert(target, self.next_serial);
            self.next_serial += 1;
            self.changed = true;
        }
        let (expiry, is_journaled) = (ban.expiry, ban.is_journaled());
        let before = self.bans.insert(self.serials[&target], (target, ban)).map(|(_, ban)| ban);
        if is_journaled || before.as_ref().is_some_and(Ban::is_journaled) {
            self.unsaved.insert(target);
        }
        match expiry {
            Expiry::Permanent => _ = self.lifted.remove(&target),
            Expiry::Until(end) => {
                self.lifted.extend(before.and_then(|it| permanent((target, it.expiry))));
                self.next_expiry = Some(self.next_expiry.map_or(end, |next| next.min(end)));
            }
        }
        Ok(())
    }

    /// Returns whether `target` was banned.
    pub fn remove(&mut self, target: T) -> bool {
        let ban = self.serials.remove(&target).and_then(|serial| self.bans.remove(&serial));
        let Some((_, ban)) = ban else { return false };
        self.lifted.extend(permanent((target, ban.expiry)));
        self.unsaved.extend(ban.is_journaled().then_some(target));
        self.changed = true;
        true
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

    pub fn get(&self, target: T) -> Option<&Ban> {
        Some(&self.bans[self.serials.get(&target)?].1)
    }

    pub fn expiry(&self, target: T) -> Option<Expiry> {
        Some(self.get(target)?.expiry)
    }

    pub fn iter(&self) -> impl Iterator<Item = (T, Expiry)> {
        self.bans.values().map(|(target, ban)| (*target, ban.expiry))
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

    /// For `sv_filterban 0`, under which an entry admits. The journal's bans leave the list and stay
    /// in their file, and the other entries leave that file. Returns how many have left the list.
    pub fn part_from_journal(&mut self) -> usize {
        let before = self.len();
        self.bans.retain(|_, (target, ban)| {
            match std::mem::replace(&mut ban.origin, Origin::Unkept) {
                Origin::Journal => {
                    self.serials.remove(target);
                    false
                }
                Origin::Command => {
                    self.unsaved.insert(*target);
                    true
                }
                Origin::Unkept => true,
            }
        });
        self.changed = true;
        before - self.len()
    }

    /// The targets of the bans with this note, if it names a player. They were made together.
    pub fn noted(&self, note: &str) -> impl Iterator<Item = String> {
        let alike =
            self.bans.values().filter(move |(_, ban)| note.contains('"') && *ban.note == *note);
        alike.map(|(target, _)| target.to_string())
    }

    /// Whether a target was added or removed since the last call.
    pub fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }
}

/// A [`BanList`] with its targets as text, for what treats all lists alike.
pub trait AnyBanList {
    /// `None` if `target` is of another kind than this list's.
    fn insert_text(&mut self, target: &str, ban: &Ban) -> Option<Result<(), BanListFull>>;
    fn entries(&self) -> Vec<(String, &Ban)>;
    fn has_unsaved(&self) -> bool;
    fn is_unsaved(&self, target: &str) -> bool;
    /// The bans that the journal should have, and lacks.
    fn unsaved_entries(&self) -> Vec<(String, &Ban)>;
    fn mark_saved(&mut self);
}

impl<T: BanTarget> AnyBanList for BanList<T> {
    fn insert_text(&mut self, target: &str, ban: &Ban) -> Option<Result<(), BanListFull>> {
        Some(self.insert(target.parse().ok()?, ban.clone()))
    }

    fn entries(&self) -> Vec<(String, &Ban)> {
        self.bans.values().map(|(target, ban)| (target.listed(), ban)).collect()
    }

    fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    fn is_unsaved(&self, target: &str) -> bool {
        target.parse().is_ok_and(|target| self.unsaved.contains(&target))
    }

    fn unsaved_entries(&self) -> Vec<(String, &Ban)> {
        let unsaved = self
            .bans
            .values()
            .filter(|(target, ban)| ban.is_journaled() && self.unsaved.contains(target));
        unsaved.map(|(target, ban)| (target.listed(), ban)).collect()
    }

    fn mark_saved(&mut self) {
        self.unsaved.clear();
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
