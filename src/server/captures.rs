//! The queue by which the first shard hands captured frames to the thread that encodes them.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::tv::header::LevelHeader;
use crate::tv::match_frame::MatchFrame;

/// Four seconds at the usual rate. While so many wait, further frames are dropped and counted.
const MAX_WAITING: usize = 64;

pub enum Captured {
    Frame(Arc<LevelHeader>, Box<MatchFrame>),
    LevelEnded,
}

pub struct CaptureQueue {
    waiting: (Sender<Captured>, Receiver<Captured>),
    /// Frames that have come back, so that a steady tick need not allocate.
    spent: (Sender<Box<MatchFrame>>, Receiver<Box<MatchFrame>>),
    /// Ends of levels that the encoder has yet to pass on.
    ends: AtomicUsize,
}

impl Default for CaptureQueue {
    fn default() -> Self {
        // A level's end has a place even when frames have none.
        Self {
            waiting: bounded(MAX_WAITING + 1),
            spent: bounded(MAX_WAITING),
            ends: AtomicUsize::new(0),
        }
    }
}

impl CaptureQueue {
    /// A frame to capture into, if there is room for one.
    pub fn vacant_frame(&self) -> Option<Box<MatchFrame>> {
        (self.waiting.0.len() < MAX_WAITING).then(|| self.spent.1.try_recv().unwrap_or_default())
    }

    /// Where an end has no room, the next level's first frame tells of it.
    pub fn send(&self, captured: Captured) {
        // There is one sender, so room that is there stays.
        if !self.waiting.0.is_full() {
            self.ends.fetch_add(matches!(captured, Captured::LevelEnded).into(), Relaxed);
            let _ = self.waiting.0.try_send(captured);
        }
    }

    pub fn note_end_passed_on(&self) {
        self.ends.fetch_sub(1, Release);
    }

    /// Whether the encoder is still busy with a level that is over.
    pub fn has_old_level(&self) -> bool {
        self.ends.load(Acquire) > 0
    }

    pub fn receiver(&self) -> &Receiver<Captured> {
        &self.waiting.1
    }

    pub fn give_back(&self, frame: Box<MatchFrame>) {
        let _ = self.spent.0.try_send(frame);
    }
}
