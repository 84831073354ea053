//! The first shard's part in recordings and feeds: it copies a frame whenever one is due.

use std::sync::Arc;

use super::served_level::ServedLevel;
use crate::server::captures::Captured;
use crate::server::shared::Shared;
use crate::tv::capture::capture;
use crate::world::notice_log::NoticeId;

/// Start anew with each level.
#[derive(Default)]
pub struct Capturing {
    /// The tick of the next frame. It need not be whole.
    due: f64,
    /// The tick of the last frame, and the last notice in it.
    last: Option<(u32, NoticeId)>,
}

impl Capturing {
    pub fn poll(&mut self, level: &ServedLevel, rate: Option<f32>, shared: &Shared) {
        let tick = f64::from(level.tick);
        match rate {
            None => self.last = None,
            Some(rate) if self.due <= tick => {
                let period = (f64::from(rate) * shared.tick_interval.as_secs_f64()).recip();
                self.due = self.due.max(tick - 1.0) + period;
                self.take_frame(level, shared);
            }
            Some(_) => {}
        }
    }

    /// A level's last tick is captured whether it is due or not, since it often has the result.
    pub fn end_level(mut self, level: &ServedLevel, shared: &Shared) {
        let Some((tick, _)) = self.last else { return };
        if tick < level.tick {
            self.take_frame(level, shared);
        }
        shared.captures.send(Captured::LevelEnded);
    }

    fn take_frame(&mut self, level: &ServedLevel, shared: &Shared) {
        let (header, stats) = (&level.offer.header, &shared.stats.tv);
        let Some(mut captured) = shared.captures.vacant_frame() else {
            return stats.uncaptured.add(1);
        };
        level.with_frame(|frame| {
            stats.notices_dropped.add(capture(
                frame,
                header,
                self.last.map(|(_, notice)| notice),
                &mut captured,
            ));
            self.last = Some((frame.tick, frame.notices.last()));
        });
        match captured.is_within_limits() {
            true => shared.captures.send(Captured::Frame(Arc::clone(header), captured)),
            false => stats.uncaptured.add(1),
        }
    }
}
