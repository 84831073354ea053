//! What all threads share of one of the device's queues.
//!
//! The kernel gives a queue one set of frames, one ring of free frames to receive into, and one
//! ring of frames that have been sent, however many sockets use it. No thread waits for another
//! over either ring.
//!
//! ```text
//! frames:  | to receive into | first sender's | second sender's | ...
//! ```

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arrayvec::ArrayVec;

use super::interface::Interface;
use super::memory::{Descriptor, Frames, Ring};
use super::socket::Socket;

pub const FRAME_BYTES: usize = 2048;
/// The kernel keeps `XDP_PACKET_HEADROOM` of each frame, and newer ones also 320 bytes at its end.
pub const MAX_RECEIVED_FRAME_BYTES: usize = FRAME_BYTES - 256 - 320;
/// Each sender's frames, and so the most that it can have on their way out.
pub const SEND_FRAMES: usize = 1024;
/// A set of one sender's frames has a bit for each.
pub const SET_WORDS: usize = SEND_FRAMES / 64;
/// The kernel frees a closed socket's queue a moment later, so a restart may have to wait.
const BIND_ATTEMPTS: u32 = 50;
const BIND_PAUSE: Duration = Duration::from_millis(20);
/// Completions that are claimed at once.
const COMPLETION_BATCH: usize = 64;

/// A sender's frames that have been sent, and that it has yet to collect.
#[derive(Default)]
#[repr(align(128))]
struct SentFrames([AtomicU64; SET_WORDS]);

pub struct Queue {
    /// The socket that the frames are registered with. It is the first receiver's.
    pub socket: Arc<Socket>,
    pub frames: Frames,
    pub receive_frames: usize,
    pub is_zero_copy: bool,
    fill: Mutex<Ring<AtomicU64>>,
    completions: Ring<AtomicU64>,
    sent: Box<[SentFrames]>,
}

impl Queue {
    pub fn bytes(receive_frames: usize, senders: usize) -> usize {
        (receive_frames + senders * SEND_FRAMES) * FRAME_BYTES
    }

    /// Returns the queue, and the receive ring of its socket.
    pub fn open(
        interface: &Interface,
        index: usize,
        receive_frames: usize,
        senders: usize,
        may_zero_copy: bool,
    ) -> io::Result<(Self, Ring<Descriptor>)> {
        let (socket, frames) = (Socket::new()?, Frames::new(Self::bytes(receive_frames, senders))?);
        socket.register(&frames, FRAME_BYTES)?;
        // Each ring has room for every frame that can be in it, so none is ever full.
        let fill = socket.fill_ring(receive_frames as u32)?;
        let received = socket.receive_ring(receive_frames as u32)?;
        let completions =
            socket.completion_ring((senders * SEND_FRAMES).next_power_of_two() as u32)?;
        for frame in 0..receive_frames {
            fill.entry(frame as u32).store((frame * FRAME_BYTES) as u64, Relaxed);
        }
        fill.producer().store(receive_frames as u32, Release);

        let mut attempts = 1;
        while let Err(error) = socket.bind(interface.index, index as u32, may_zero_copy) {
            if error.raw_os_error() != Some(libc::EBUSY) || attempts == BIND_ATTEMPTS {
                return Err(error);
            }
            attempts += 1;
            std::thread::sleep(BIND_PAUSE);
        }
        let queue = Self {
            is_zero_copy: socket.is_zero_copy()?,
            socket: Arc::new(socket),
            frames,
            receive_frames,
            fill: Mutex::new(fill),
            completions,
            sent: (0..senders).map(|_| SentFrames::default()).collect(),
        };
        Ok((queue, received))
    }

    /// Gives the frames at `offsets` back to the kernel and empties the list, unless another thread
    /// is doing the same just now.
    #[inline]
    pub fn try_refill(&self, offsets: &mut Vec<u64>) {
        let Ok(fill) = self.fill.try_lock() else { return };
        let mut position = fill.producer().load(Relaxed);
        for offset in offsets.drain(..) {
            fill.entry(position).store(offset & !(FRAME_BYTES as u64 - 1), Relaxed);
            position = position.wrapping_add(1);
        }
        fill.producer().store(position, Release);
        let needs_wakeup = self.is_zero_copy && fill.needs_wakeup();
        drop(fill);
        if needs_wakeup {
            self.socket.wake_receive();
        }
    }

    /// Where the frames of this queue's sender number `sender` begin.
    pub fn first_offset_of(&self, sender: usize) -> usize {
        Self::bytes(self.receive_frames, sender)
    }

    /// Adds the frames of `sender` that the kernel has finished with to the set `free`.
    #[inline]
    pub fn collect_sent(&self, sender: usize, free: &mut [u64; SET_WORDS]) {
        while let Some(offsets) = self.claim_completions() {
            for offset in offsets {
                let frame = (offset as usize / FRAME_BYTES).wrapping_sub(self.receive_frames);
                let (owner, word) = (frame / SEND_FRAMES, frame % SEND_FRAMES / 64);
                if owner == sender {
                    free[word] |= 1 << (frame % 64);
                } else if let Some(SentFrames(set)) = self.sent.get(owner) {
                    set[word].fetch_or(1 << (frame % 64), Release);
                }
            }
        }
        for (free, sent) in free.iter_mut().zip(&self.sent[sender].0) {
            if sent.load(Relaxed) != 0 {
                *free |= sent.swap(0, Acquire);
            }
        }
    }

    /// Entries are read first and claimed afterwards. If another thread was quicker, the kernel may
    /// have overwritten them meanwhile, and then the claim fails too.
    #[inline]
    fn claim_completions(&self) -> Option<ArrayVec<u64, COMPLETION_BATCH>> {
        let ring = &self.completions;
        let first = ring.consumer().load(Acquire);
        let count = ring.producer().load(Acquire).wrapping_sub(first).min(COMPLETION_BATCH as u32);
        if count == 0 {
            return None;
        }
        let offsets = (0..count).map(|at| ring.entry(first.wrapping_add(at)).load(Relaxed));
        let (offsets, end) = (offsets.collect(), first.wrapping_add(count));
        ring.consumer().compare_exchange(first, end, AcqRel, Relaxed).ok().map(|_| offsets)
    }
}
