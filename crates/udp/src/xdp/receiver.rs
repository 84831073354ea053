//! One thread's receive rings: one on each of the device's queues.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rustix::time::{ClockId, clock_gettime};

use super::frame::{self, Datagram};
use super::memory::{Descriptor, Ring};
use super::queue::Queue;
use super::socket::Socket;
use crate::{Path, Reaped};

/// Frames from one queue in one reap.
const RECEIVE_BATCH: u32 = 256;
/// Another processor or the device wrote each frame, so it is fetched this many frames early.
/// Frames all start in the same few cache sets, which hold no more than that.
const PREFETCH_FRAMES: u32 = 8;

/// Receives for one thread. It makes no system call, except to wake a driver that has run dry.
pub struct Receiver {
    pub(super) rings: Vec<ReceiveRing>,
}

pub(super) struct ReceiveRing {
    queue: Arc<Queue>,
    socket: Arc<Socket>,
    ring: Ring<Descriptor>,
    /// Frames that have been read, and not yet given back. It has room for all the queue's.
    spent: Vec<u64>,
}

/// When the program saw a frame, if it was asked to stamp arrivals.
#[derive(Clone, Copy)]
pub struct Stamp(u64);

impl Stamp {
    /// The present, on the same clock.
    pub fn now() -> Self {
        let time = clock_gettime(ClockId::Monotonic);
        Self(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }

    /// Negative if this is the earlier one. Stamps have 48 bits, which is 39 hours either way.
    #[inline]
    pub fn nanos_since(self, other: Self) -> i64 {
        (self.0.wrapping_sub(other.0) << 16) as i64 >> 16
    }

    #[inline]
    fn of(frame: &[u8]) -> Self {
        let &[a, b, c, d, e, f] = frame.first_chunk().unwrap_or(&[0; 6]);
        let (low, high) = (u32::from_ne_bytes([a, b, c, d]), u16::from_ne_bytes([e, f]));
        Self(u64::from(high) << 32 | u64::from(low))
    }
}

impl Receiver {
    /// What to poll in order to wait for a frame.
    pub fn sockets(&self) -> Vec<impl AsFd + use<>> {
        self.rings.iter().map(|ring| Arc::clone(&ring.socket)).collect()
    }

    /// Datagrams that the kernel has dropped on their way to this receiver.
    pub fn kernel_drops(&self) -> u64 {
        self.rings.iter().filter_map(|ring| ring.socket.drops().ok()).sum()
    }

    /// Passes on a batch of waiting datagrams from each queue.
    #[inline]
    pub fn receive(&mut self, mut deliver: impl FnMut(&Datagram<'_>, Stamp)) -> Reaped {
        let mut reaped = Reaped::default();
        self.rings.iter_mut().for_each(|ring| ring.receive(&mut reaped, &mut deliver));
        reaped
    }
}

impl crate::Receiver for Receiver {
    #[inline]
    fn reap(&mut self, mut deliver: impl FnMut(&Path, &[u8])) -> io::Result<Reaped> {
        Ok(self.receive(|datagram, _| deliver(&datagram.path, datagram.payload)))
    }
}

impl ReceiveRing {
    pub fn new(queue: &Arc<Queue>, socket: Arc<Socket>, ring: Ring<Descriptor>) -> Self {
        let spent = Vec::with_capacity(queue.receive_frames);
        Self { queue: Arc::clone(queue), socket, ring, spent }
    }

    #[inline]
    fn receive(&mut self, reaped: &mut Reaped, deliver: &mut impl FnMut(&Datagram<'_>, Stamp)) {
        let (ring, frames) = (&self.ring, &self.queue.frames);
        let first = ring.consumer().load(Relaxed);
        let waiting = ring.producer().load(Acquire).wrapping_sub(first);
        let count = waiting.min(RECEIVE_BATCH);
        let entry = |at: u32| ring.entry(first.wrapping_add(at));
        let prefetch = |at: u32| {
            let offset = entry(at).offset.load(Relaxed) as usize;
            frames.prefetch(offset);
            frames.prefetch(offset + 64);
        };
        (0..count.min(PREFETCH_FRAMES)).for_each(prefetch);
        for at in 0..count {
            if at + PREFETCH_FRAMES < waiting {
                prefetch(at + PREFETCH_FRAMES);
            }
            let (offset, len) = (entry(at).offset.load(Relaxed), entry(at).len.load(Relaxed));
            // SAFETY: the kernel has handed this frame to this ring alone, and gets it back only by
            // `try_refill` below, when the slice has gone.
            let bytes = unsafe { frames.read(offset as usize, len as usize) }.unwrap_or_default();
            match frame::parse(bytes) {
                Some(datagram) => deliver(&datagram, Stamp::of(bytes)),
                None => reaped.damaged += 1,
            }
        }
        // Only now, so that a panic in `deliver` cannot lead to a frame being given back twice.
        self.spent.extend((0..count).map(|at| entry(at).offset.load(Relaxed)));
        ring.consumer().store(first.wrapping_add(count), Release);
        if !self.spent.is_empty() {
            self.queue.try_refill(&mut self.spent);
        }
        reaped.count += count as usize;
        reaped.more |= waiting > count;
    }
}
