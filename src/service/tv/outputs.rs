//! Where a stream's records go: to the recording, and to the log that relays are fed from.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use headwater_udp::clock::Clock;

use super::recorder::Recorder;
use crate::runtime::Runtime;
use crate::server::shared::Shared;
use crate::server::stats::TvStats;
use crate::tv::delay::{Cursor, DelayLog, Entry, Next};
use crate::tv::record::{Record, RecordKind};

/// How much longer than its delay an ending server waits for slow relays.
const LAST_WRITES: Duration = Duration::from_secs(5);
/// For a game's last record to be sent, before the feed turns to another origin.
const HANDOVER: Duration = Duration::from_secs(1);
const ENDING_POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    /// This server's own.
    #[default]
    Game,
    /// Another server's feed, which has had its delay.
    Feed,
}

pub enum Wait {
    Due(Entry),
    /// Nothing was due in time.
    Quiet,
    /// The server is ending, and all has been handed out.
    Over,
}

#[derive(Default)]
pub struct OutputState {
    pub recorder: Option<Recorder>,
    /// While relays are fed. It takes only the records of its origin, so that none escapes a delay.
    pub log: Option<(Origin, DelayLog)>,
    /// Whose records the recorder takes.
    pub origin: Origin,
    /// In the latest frame.
    pub players: u16,
    /// By [`Origin`]. While one takes over from the other, both may still have records.
    levels: [Option<Record>; 2],
    is_ending: bool,
}

pub struct Outputs {
    shared: Arc<Shared>,
    clock: Clock,
    /// Nobody holds it during I/O.
    state: Mutex<OutputState>,
    has_grown: Condvar,
    wants_key: AtomicBool,
}

impl Outputs {
    pub fn new(runtime: &Runtime) -> Arc<Self> {
        let (state, has_grown, wants_key) = Default::default();
        Arc::new(Self {
            shared: Arc::clone(&runtime.shared),
            clock: runtime.clock,
            state,
            has_grown,
            wants_key,
        })
    }

    pub(super) fn stats(&self) -> &TvStats {
        &self.shared.stats.tv
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, OutputState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// So that a new output need not wait for the next regular one.
    pub(super) fn wish_for_key(&self) {
        self.wants_key.store(true, Relaxed);
    }

    pub(super) fn take_wish_for_key(&self) -> bool {
        self.wants_key.swap(false, Relaxed)
    }

    pub(super) fn push(&self, origin: Origin, record: &Record) {
        let (state, stats) = (&mut *self.lock(), self.stats());
        stats.bytes.add(record.as_bytes().len() as u64);
        if record.head.kind == RecordKind::Level {
            state.levels[origin as usize] = Some(record.clone());
        }
        let Some(level) = &state.levels[origin as usize] else { return };
        if origin == state.origin {
            state.players = record.head.players;
            stats
                .unrecorded
                .add(state.recorder.as_mut().is_some_and(|it| !it.offer(level, record)).into());
        }
        if let Some((_, log)) = state.log.as_mut().filter(|(source, _)| *source == origin)
            && record.head.kind != RecordKind::Level
        {
            stats.unheld.add((!log.push(self.clock.now(), level, record)).into());
            self.has_grown.notify_all();
        }
    }

    /// Whether some of this server's own game has yet to go out to the relays.
    pub(super) fn holds_game(&self) -> bool {
        let is_due =
            |log: &DelayLog| log.last_due().is_none_or(|due| due + HANDOVER < self.clock.now());
        matches!(&self.lock().log, Some((Origin::Game, log)) if !is_due(log))
    }

    /// Waits up to `limit` for a relay's next record.
    pub(super) fn wait_for_next(&self, cursor: &mut Cursor, limit: Duration) -> Wait {
        let (mut state, deadline) = (self.lock(), self.clock.now() + limit);
        loop {
            let now = self.clock.now();
            let until = match state.log.as_ref().map(|(_, log)| log.next(cursor, now)) {
                Some(Next::Ready(entry, skipped)) => {
                    self.stats().skipped_for_relays.add(skipped);
                    return Wait::Due(entry);
                }
                Some(Next::Nothing) | None if state.is_ending => return Wait::Over,
                _ if now >= deadline => return Wait::Quiet,
                Some(Next::Wait(due)) => due.min(deadline),
                Some(Next::Nothing) | None => deadline,
            };
            state = self
                .has_grown
                .wait_timeout(state, until - now)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
    }

    /// The last thing that a server does: it stays until its relays have the delayed ending.
    pub fn feed_the_ending(&self, runtime: &Runtime) {
        let mut state = self.lock();
        state.is_ending = true;
        let delay = state.log.as_ref().map_or(Duration::ZERO, |(_, log)| log.delay);
        drop(state);
        self.has_grown.notify_all();

        let deadline = self.clock.now() + delay + LAST_WRITES;
        while self.stats().relays.get() > 0 && self.clock.now() < deadline && !runtime.is_hurried()
        {
            thread::sleep(ENDING_POLL);
        }
        self.lock().log = None;
    }
}
