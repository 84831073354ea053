//! Which moment of a stream is shown: it moves on with the server's ticks, as far as frames have come.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::match_frame::MatchFrame;
use super::replay::{MAX_WAITING_FRAMES, ReplaySource};

/// Waiting for a late frame makes a relay lag by as much as its feed jitters. Beyond the first of
/// these it runs a little faster, and beyond the second it skips.
const EASY_LAG: Duration = Duration::from_millis(400);
const MAX_LAG: Duration = Duration::from_secs(1);
const CATCH_UP_SPEED: f64 = 1.05;
/// Frames that are further apart have lost others between them, and the time is skipped.
const MAX_GAP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Playhead {
    /// The latest frame up to `position`, and those after it.
    pub current: Option<Arc<MatchFrame>>,
    ahead: VecDeque<Arc<MatchFrame>>,
    /// In the stream's ticks.
    position: f64,
    /// The number of the seek that those frames follow.
    seek: u32,
    /// The frames that have become current in the last step.
    pub passed: Vec<Arc<MatchFrame>>,
}

impl Playhead {
    /// Lets `elapsed` pass.
    pub fn step(&mut self, source: &ReplaySource, elapsed: Duration) {
        self.passed.clear();
        let has_sought = self.take_frames(source);
        let mut step =
            elapsed.div_duration_f64(source.header.tick_interval) * source.controls.speed();
        if has_sought || self.current.is_none() {
            self.jump();
            step = 0.0;
        }
        if source.is_feed {
            step *= self.keep_up(source);
        }

        self.position += step;
        while let Some(next) = self.ahead.front().map(|frame| frame.tick) {
            let last = self.current.as_ref().map_or(next, |frame| frame.tick);
            if step > 0.0 && next.abs_diff(last) > source.header.ticks_in(MAX_GAP) {
                self.position = next.into();
            }
            if self.position < next.into() || step == 0.0 {
                break;
            }
            self.pass();
        }
        let tick = self.current.as_ref().map_or(0, |frame| frame.tick);
        if self.ahead.is_empty() {
            self.position = tick.into();
        }
        source
            .controls
            .note_shown(self.position as u32, self.ahead.is_empty() && source.has_ended());
    }

    /// Returns whether the first of them follows a seek.
    fn take_frames(&mut self, source: &ReplaySource) -> bool {
        let wanted = source.controls.seeks();
        if wanted != self.seek {
            self.ahead.clear();
        }
        let mut has_sought = false;
        for (frame, seek) in source.frames.try_iter().take(MAX_WAITING_FRAMES - self.ahead.len()) {
            // One that follows a seek of this very moment is newer than `wanted`.
            if seek >= wanted {
                if std::mem::replace(&mut self.seek, seek) != seek {
                    has_sought = true;
                    self.ahead.clear();
                }
                self.ahead.push_back(frame);
            }
        }
        has_sought
    }

    /// Skips if it has to, and returns the speed that brings the lag down.
    fn keep_up(&mut self, source: &ReplaySource) -> f64 {
        let lag =
            |this: &Self| this.ahead.back().map_or(0.0, |it| f64::from(it.tick) - this.position);
        let [easy, most] = [EASY_LAG, MAX_LAG].map(|span| f64::from(source.header.ticks_in(span)));
        if lag(self) > most || self.ahead.len() == MAX_WAITING_FRAMES {
            while lag(self) > easy / 2.0 && self.ahead.len() > 1 {
                self.jump();
            }
        }
        if lag(self) > easy { CATCH_UP_SPEED } else { 1.0 }
    }

    fn jump(&mut self) {
        self.position = self.ahead.front().map_or(self.position, |frame| frame.tick.into());
        self.pass();
    }

    fn pass(&mut self) {
        if let Some(frame) = self.ahead.pop_front() {
            self.current = Some(Arc::clone(self.passed.push_mut(frame)));
        }
    }

    /// The next frame and the share of the way to it, if the position is between two.
    pub fn towards(&self) -> Option<(&MatchFrame, f32)> {
        let (from, next) = (f64::from(self.current.as_ref()?.tick), self.ahead.front()?);
        let share = (self.position - from) / (f64::from(next.tick) - from);
        (share > 0.0 && share < 1.0).then_some((&**next, share as f32))
    }
}
