//! `playmatch`: the thread that reads a recording ahead of the shards, and the operator's hold on it.

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::server::control::Server;
use crate::tv::recording::{Recording, clock_time};
use crate::tv::replay::{FrameSender, ReplaySource};

pub const SPEEDS: RangeInclusive<f64> = 0.05..=16.0;
/// Seeks that wait for the thread. It goes only to the last.
const MAX_SEEKS: usize = 64;

/// A tick, and the number of the seek.
type Seek = (u32, u32);

/// Dropping it ends the thread.
pub struct Playback {
    pub name: String,
    pub source: ReplaySource,
    pub speed: f64,
    ticks: RangeInclusive<u32>,
    seeks: Sender<Seek>,
    is_watched: bool,
    is_at_end: bool,
}

impl Playback {
    pub fn start(
        name: String,
        recording: Recording<File>,
        groups: Option<u64>,
        notes: &Sender<String>,
    ) -> io::Result<Self> {
        let (mut source, sender) = ReplaySource::new(recording.header(), false);
        source.groups = groups.unwrap_or(source.groups);
        source.controls.set_speed(0.0);
        let (ticks, (seeks, asked), notes) = (recording.ticks(), bounded(MAX_SEEKS), notes.clone());
        thread::Builder::new()
            .name("playback".into())
            .spawn(move || read_ahead(recording, sender, &asked, &notes))?;
        Ok(Self { name, source, speed: 1.0, ticks, seeks, is_watched: false, is_at_end: false })
    }

    /// It runs only while somebody watches. Returns whether it has just come to its end.
    pub fn poll(&mut self, server: &Server) -> bool {
        let shared = server.shared();
        let is_shown = server.is_settled() && shared.stats.spectators() > 0;
        self.is_watched =
            is_shown && (self.is_watched || shared.roster.rows().any(|(_, status)| status.in_game));
        self.source.controls.set_speed(if self.is_watched { self.speed } else { 0.0 });

        let is_at_end = self.tick() == *self.ticks.end();
        !std::mem::replace(&mut self.is_at_end, is_at_end) && is_at_end
    }

    /// The one that is shown.
    pub fn tick(&self) -> u32 {
        self.source.controls.shown_tick().max(*self.ticks.start())
    }

    /// The tick that is this many seconds after the start, or with `is_relative` after the one shown.
    pub fn tick_after(&self, seconds: f64, is_relative: bool) -> u32 {
        let from = if is_relative { self.tick() } else { *self.ticks.start() };
        (f64::from(from) + seconds / self.source.header.tick_interval.as_secs_f64()).round() as u32
    }

    /// Returns what to print.
    pub fn seek(&self, tick: u32) -> Result<String, String> {
        if self.seeks.is_full() {
            return Err("Earlier seeks still wait for the disk".to_owned());
        }
        let tick = tick.clamp(*self.ticks.start(), *self.ticks.end());
        let _ = self.seeks.try_send((tick, self.source.controls.begin_seek()));
        Ok(format!("Going to {}", self.position_of(tick)))
    }

    pub fn position_of(&self, tick: u32) -> String {
        let since_start = |tick: u32| -> Duration {
            self.source.header.tick_interval * (tick - self.ticks.start())
        };
        format!(
            "{} of {} (tick {tick})",
            clock_time(since_start(tick)),
            clock_time(since_start(*self.ticks.end()))
        )
    }
}

fn read_ahead(
    mut recording: Recording<File>,
    mut sender: FrameSender,
    seeks: &Receiver<Seek>,
    notes: &Sender<String>,
) {
    let (mut next, mut number) = (recording.next_frame(), 0);
    loop {
        let asked = match next {
            None => seeks.recv().map(Some),
            Some(Err(error)) => {
                let _ = notes.try_send(format!("A part of the recording is skipped, as {error}."));
                Ok(None)
            }
            Some(Ok(frame)) => sender.deliver((frame, number), seeks),
        };
        next = match asked {
            Err(_) => return,
            Ok(None) => recording.next_frame(),
            Ok(Some(seek)) => {
                let tick;
                (tick, number) = seeks.try_iter().last().unwrap_or(seek);
                recording.seek(tick)
            }
        };
    }
}
