//! Holds a stream's records back, and gives each relay those that are old enough at its own pace.

use std::collections::VecDeque;
use std::time::Duration;

use headwater_protocol::time::Time;

use super::record::{Record, RecordKind};

/// A relay that is further behind than this skips to the newest key frame.
const MAX_BEHIND: Duration = Duration::from_secs(10);
/// Five minutes of 5,000 players fit.
const MAX_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub struct Entry {
    arrived: Time,
    /// That of the level which `record` belongs to.
    pub level: Record,
    pub record: Record,
}

/// One relay's place: the number of its next entry, once it has had any.
#[derive(Default)]
pub struct Cursor(Option<u64>);

pub enum Next {
    /// With the number of entries that were skipped before it.
    Ready(Entry, u64),
    /// Nothing is due before this time.
    Wait(Time),
    /// It has had all that there is.
    Nothing,
}

/// It always starts with a key frame.
#[derive(Default)]
pub struct DelayLog {
    /// A change applies to what is held already.
    pub delay: Duration,
    entries: VecDeque<Entry>,
    /// The number of the first.
    first: u64,
    bytes: usize,
    /// Whether the last frame was kept, so that a delta can follow.
    takes_deltas: bool,
}

impl DelayLog {
    /// Takes any record but a level's. Returns false if there is no room for it.
    pub fn push(&mut self, now: Time, level: &Record, record: &Record) -> bool {
        if record.head.kind == RecordKind::Key {
            self.forget_old(now);
            self.takes_deltas = true;
        }
        let bytes = record.as_bytes().len();
        self.takes_deltas &= self.bytes + bytes <= MAX_BYTES;
        if self.takes_deltas {
            self.entries.push_back(Entry {
                arrived: now,
                level: level.clone(),
                record: record.clone(),
            });
            self.bytes += bytes;
        }
        self.takes_deltas || self.entries.is_empty()
    }

    pub fn last_due(&self) -> Option<Time> {
        self.entries.back().map(|entry| entry.arrived + self.delay)
    }

    fn forget_old(&mut self, now: Time) {
        let count = self.newest_key(now, self.delay + MAX_BEHIND).unwrap_or(0);
        self.bytes -=
            self.entries.drain(..count).map(|it| it.record.as_bytes().len()).sum::<usize>();
        self.first += count as u64;
    }

    /// The place of the newest key frame that is at least `age` old.
    fn newest_key(&self, now: Time, age: Duration) -> Option<usize> {
        let old = self.entries.partition_point(|entry| entry.arrived + age <= now);
        self.entries.range(..old).rposition(|entry| entry.record.head.kind == RecordKind::Key)
    }

    pub fn next(&self, cursor: &mut Cursor, now: Time) -> Next {
        let place = match cursor.0.and_then(|number| number.checked_sub(self.first)) {
            Some(place) => place as usize,
            None => self.newest_key(now, self.delay).unwrap_or(0),
        };
        let Some(entry) = self.entries.get(place) else { return Next::Nothing };
        if now < entry.arrived + self.delay {
            return Next::Wait(entry.arrived + self.delay);
        }
        let number = self.first + place as u64;
        let expected = cursor.0.replace(number + 1).unwrap_or(number);
        Next::Ready(entry.clone(), number - expected)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A frame a second, and a key frame every four.
    fn push(log: &mut DelayLog, second: u32) -> Time {
        let kind = if second.is_multiple_of(4) { RecordKind::Key } else { RecordKind::Delta };
        let now = Time::ZERO + Duration::from_secs(second.into());
        assert!(log.push(now, &Record::end(), &Record::new(kind, (second, 0), &[])));
        now
    }

    fn take_all(log: &DelayLog, cursor: &mut Cursor, now: Time) -> Vec<(u32, u64)> {
        let next = || match log.next(cursor, now) {
            Next::Ready(entry, skipped) => Some((entry.record.head.tick, skipped)),
            Next::Wait(_) | Next::Nothing => None,
        };
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn nothing_comes_out_early_and_a_slow_reader_skips_alone() {
        let mut log = DelayLog { delay: Duration::from_secs(30), ..DelayLog::default() };
        let (mut prompt, mut slow) = (Cursor::default(), Cursor::default());
        // The log is opened between two key frames.
        for second in 2..100 {
            let now = push(&mut log, second);
            let expected =
                Vec::from_iter(second.checked_sub(30).filter(|&it| it >= 4).map(|it| (it, 0)));
            assert_eq!(take_all(&log, &mut prompt, now), expected);
            if second == 34 {
                assert_eq!(take_all(&log, &mut slow, now), [(4, 0)]);
            }
            assert!(log.entries.len() <= 30 + 10 + 8);
        }

        let now = Time::ZERO + Duration::from_secs(99);
        assert_eq!(take_all(&log, &mut slow, now), [(68, 63), (69, 0)]);
        assert_eq!(take_all(&log, &mut Cursor::default(), now), [(68, 0), (69, 0)]);
        let ending = take_all(&log, &mut prompt, now + log.delay);
        assert_eq!(ending, Vec::from_iter((70..100).map(|tick| (tick, 0))));
    }
}
