//! Adds up where something goes, such as a tick's time or a snapshot's bits.

use std::hash::Hash;
use std::sync::Arc;

use headwater_protocol::time::Time;
use rustc_hash::FxHashMap;

/// A clock that is lent to code which has none, for what it times within one step.
pub type Stopwatch = Arc<dyn Fn() -> Time + Send + Sync>;

/// Amounts by `K`, over a number of rounds: ticks, or snapshots.
#[derive(Clone, Debug)]
pub struct Tally<K> {
    pub rows: FxHashMap<K, TallyRow>,
    pub rounds: u64,
    /// The sum of the round with the greatest.
    pub worst: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TallyRow {
    pub count: u64,
    pub amount: u64,
    /// Its part of [`Tally::worst`].
    pub in_worst: u64,
    in_round: u64,
}

impl<K> Default for Tally<K> {
    fn default() -> Self {
        Self { rows: FxHashMap::default(), rounds: 0, worst: 0 }
    }
}

impl<K: Hash + Eq> Tally<K> {
    pub fn add(&mut self, key: K, amount: u64) {
        let row = self.rows.entry(key).or_default();
        row.count += 1;
        row.amount += amount;
        row.in_round += amount;
    }

    pub fn end_round(&mut self) {
        let sum = self.rows.values().map(|row| row.in_round).sum();
        for row in self.rows.values_mut() {
            let in_round = std::mem::take(&mut row.in_round);
            row.in_worst = if sum > self.worst { in_round } else { row.in_worst };
        }
        (self.rounds, self.worst) = (self.rounds + 1, self.worst.max(sum));
    }

    /// Takes in the rounds of `other`, whose keys `rename` turns into ours.
    pub fn merge<O>(&mut self, other: Tally<O>, rename: impl Fn(O) -> K) {
        let is_worse = other.worst > self.worst;
        if is_worse {
            self.rows.values_mut().for_each(|row| row.in_worst = 0);
        }
        for (key, theirs) in other.rows {
            let row = self.rows.entry(rename(key)).or_default();
            row.count += theirs.count;
            row.amount += theirs.amount;
            row.in_worst += if is_worse { theirs.in_worst } else { 0 };
        }
        (self.rounds, self.worst) = (self.rounds + other.rounds, self.worst.max(other.worst));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_round_is_one_round_of_one_tally() {
        let tally_of = |rounds: &[[u64; 2]]| {
            let mut tally = Tally::default();
            for round in rounds {
                (0..2).for_each(|key| tally.add(key, round[key]));
                tally.end_round();
            }
            tally
        };
        let mut all = tally_of(&[[9, 0], [4, 6], [0, 8]]);
        all.merge(tally_of(&[[1, 1]]), |key| key);
        assert_eq!([0, 1].map(|key| all.rows[&key].in_worst), [4, 6]);
        all.merge(tally_of(&[[1, 11]]), |key| key);
        assert_eq!(
            [0, 1].map(|key| (all.rows[&key].amount, all.rows[&key].in_worst)),
            [(15, 1), (26, 11)]
        );
        assert_eq!((all.rounds, all.worst), (5, 12));
    }
}
