//! A level that a stream drives, in place of a game.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, RwLock, RwLockReadGuard, Weak};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvError, RecvTimeoutError, Sender, bounded, select_biased};

use super::header::LevelHeader;
use super::match_frame::MatchFrame;
use super::playhead::Playhead;
use super::replayed_world::ReplayedWorld;
use crate::world::frame::{Frame, FrameShape};
use crate::world::level::Dimensions;
use crate::world::notice_log::PAGE_TIME;

/// Decoded frames in a source's queue, and again as many that a replay has taken from it.
pub const MAX_WAITING_FRAMES: usize = 64;

/// A few kilobytes of a stream can stand for a huge frame, so what waits is bounded in bytes too.
const MAX_WAITING_BYTES: usize = 256 << 20;
/// The frame that is shown and the next, which are needed whatever their size.
const NEEDED_FRAMES: usize = 2;
const ROOM_POLL: Duration = Duration::from_millis(5);

const POISONED: &str = "no tick follows a panic";

/// A frame, and the number of the seek that it follows.
pub type Delivery = (Arc<MatchFrame>, u32);

/// What the operator sets while a replay runs, and what it has come to.
#[derive(Debug, Default)]
pub struct ReplayControls {
    /// The bits of an `f64`.
    speed: AtomicU64,
    seeks: AtomicU32,
    shown_tick: AtomicU32,
    is_drained: AtomicBool,
}

impl ReplayControls {
    pub fn speed(&self) -> f64 {
        f64::from_bits(self.speed.load(Relaxed))
    }

    pub fn set_speed(&self, speed: f64) {
        self.speed.store(speed.to_bits(), Relaxed);
    }

    pub fn seeks(&self) -> u32 {
        self.seeks.load(Relaxed)
    }

    /// Voids the frames that are on their way. Returns the number that the next ones must have.
    pub fn begin_seek(&self) -> u32 {
        self.seeks.fetch_add(1, Relaxed) + 1
    }

    /// In the stream's ticks, or 0 before its first frame.
    pub fn shown_tick(&self) -> u32 {
        self.shown_tick.load(Relaxed)
    }

    /// Whether the last frame that will ever come has been shown.
    pub fn is_drained(&self) -> bool {
        self.is_drained.load(Relaxed)
    }

    pub(super) fn note_shown(&self, tick: u32, is_drained: bool) {
        self.shown_tick.store(tick, Relaxed);
        self.is_drained.store(is_drained, Relaxed);
    }
}

/// The reader's end of a [`ReplaySource`]. Dropping it ends the level's frames.
pub struct FrameSender {
    pub frames: Sender<Delivery>,
    /// Those that a replay may still hold, with their sizes.
    sent: Vec<(Weak<MatchFrame>, usize)>,
    _is_open: Arc<()>,
}

impl FrameSender {
    /// Waits for room. If `orders` has anything first, that is returned and the frame is dropped.
    pub fn deliver<T>(
        &mut self,
        delivery: Delivery,
        orders: &Receiver<T>,
    ) -> Result<Option<T>, RecvError> {
        while self.is_over_budget() {
            match orders.recv_timeout(ROOM_POLL) {
                Err(RecvTimeoutError::Timeout) => {}
                order => return order.map(Some).or(Err(RecvError)),
            }
        }
        self.sent.push((Arc::downgrade(&delivery.0), delivery.0.bytes()));
        select_biased! {
            recv(orders) -> order => order.map(Some),
            send(self.frames, delivery) -> _ => Ok(None),
        }
    }

    fn is_over_budget(&mut self) -> bool {
        self.sent.retain(|(frame, _)| frame.strong_count() > 0);
        self.sent.len() > NEEDED_FRAMES
            && self.sent.iter().map(|(_, bytes)| bytes).sum::<usize>() > MAX_WAITING_BYTES
    }
}

/// Where a replay's frames come from.
#[derive(Clone, Debug)]
pub struct ReplaySource {
    pub header: Arc<LevelHeader>,
    pub controls: Arc<ReplayControls>,
    /// Frames come at their own pace, and are to be kept up with. A file's wait until they are taken.
    pub is_feed: bool,
    /// The groups that its spectators see the world as.
    pub groups: u64,
    pub(super) frames: Receiver<Delivery>,
    sender: Weak<()>,
}

impl ReplaySource {
    pub fn new(header: &Arc<LevelHeader>, is_feed: bool) -> (Self, FrameSender) {
        let ((sender, frames), is_open) = (bounded(MAX_WAITING_FRAMES), Arc::new(()));
        let (controls, groups) = (Arc::<ReplayControls>::default(), header.spectator_groups);
        controls.set_speed(1.0);
        let header = Arc::clone(header);
        let source =
            Self { header, controls, is_feed, groups, frames, sender: Arc::downgrade(&is_open) };
        (source, FrameSender { frames: sender, sent: Vec::new(), _is_open: is_open })
    }

    pub(super) fn has_ended(&self) -> bool {
        self.sender.strong_count() == 0 && self.frames.is_empty()
    }
}

/// All shards share it. As with a game's scene, the tick's barrier stands between the last reader of
/// a frame and the making of the next.
pub struct Replay {
    /// Of the stream's world, at this server's pace.
    pub dimensions: Dimensions,
    source: ReplaySource,
    frame: RwLock<Frame>,
    /// With the tick of `frame`.
    progress: Mutex<(u32, Playhead, ReplayedWorld)>,
}

impl Replay {
    pub fn new(source: ReplaySource, tick_interval: Duration) -> Self {
        let header = &source.header;
        let dimensions =
            Dimensions { max_players: header.ids.players as usize, shards: 1, tick_interval };
        let shape = FrameShape {
            ids: header.ids,
            class_bits: header.class_bits(),
            shards: 1,
            quotas: header.quotas().collect(),
            notice_page_ticks: dimensions.ticks_in(PAGE_TIME) + 1,
        };
        let tick = dimensions.ticks_in(Duration::from_secs(1));
        Self {
            dimensions,
            frame: RwLock::new(Frame::new(tick, shape)),
            progress: Mutex::new((
                tick,
                Playhead::default(),
                ReplayedWorld::new(header, dimensions),
            )),
            source,
        }
    }

    pub fn frame(&self) -> RwLockReadGuard<'_, Frame> {
        self.frame.read().expect(POISONED)
    }

    /// Returns once the frame is that of `tick`, which is the next. The first caller makes it.
    pub fn advance_to(&self, tick: u32, is_paused: bool) {
        let (made, playhead, world) = &mut *self.progress.lock().expect(POISONED);
        if std::mem::replace(made, tick) != tick {
            let stands_still = is_paused && !self.source.is_feed;
            let elapsed = if stands_still { Duration::ZERO } else { self.dimensions.tick_interval };
            playhead.step(&self.source, elapsed);
            let frame = &mut *self.frame.write().expect(POISONED);
            world.publish(playhead, tick, &mut frame.parts[0]);
            frame.advance();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn huge_frames_wait_until_earlier_ones_have_been_shown() {
        let (frames, waiting) = bounded(MAX_WAITING_FRAMES);
        let mut sender = FrameSender { frames, sent: Vec::new(), _is_open: Arc::new(()) };
        let mut frame = MatchFrame::default();
        frame.push_text(8 << 20);
        let mut is_delivered = |frame: Arc<MatchFrame>| {
            let patience = crossbeam_channel::after(if sender.is_over_budget() {
                Duration::ZERO
            } else {
                Duration::MAX
            });
            sender.deliver((frame, 0), &patience).unwrap().is_none()
        };
        let frame = Arc::new(frame);
        assert_eq!((0..40).filter(|_| is_delivered(Arc::clone(&frame))).count(), 32);
        drop((frame, Vec::from_iter(waiting.try_iter())));
        assert!(is_delivered(Arc::default()));
    }
}
