//! One thread's transmit ring, and the frames that it sends from.
//!
//! A frame is free, then pending, then in the ring, then the kernel's until its completion has
//! been collected. The lowest free frame is always taken, so a link that keeps up is served from
//! one batch's worth of frames, which stay in cache.

#![allow(unsafe_code)]

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::fence;

use arrayvec::ArrayVec;
use rustix::io::Errno;
use rustix::net::sockopt::set_socket_send_buffer_size_force;

use super::headers::{Headers, MAX_FRAME_BYTES};
use super::interface::Interface;
use super::memory::{Descriptor, Ring};
use super::queue::{FRAME_BYTES, Queue, SEND_FRAMES, SET_WORDS};
use super::socket::Socket;
use crate::Path;
use crate::queue::SEND_BATCH;
use crate::socket::BUFFER_BYTES;
use crate::transmit::{Full, Sent};

/// Frames start at this many different cache lines of their slots, so as to use all cache sets.
const STAGGER_LINES: usize = (FRAME_BYTES - MAX_FRAME_BYTES) / 64 + 1;

/// A frame that holds a datagram.
#[derive(Clone, Copy)]
struct Filled {
    frame: u16,
    len: u16,
    payload_len: u16,
}

/// Sends for one thread. Call [`push`](Self::push) up to [`SEND_BATCH`] times, then
/// [`send`](Self::send) once or more, then [`clear`](Self::clear).
pub struct Sender {
    socket: Socket,
    ring: Ring<Descriptor>,
    queue: Arc<Queue>,
    /// Among the queue's senders.
    number: usize,
    first_offset: usize,
    headers: Headers,
    /// Together with the pending frames, always enough for a batch.
    free: [u64; SET_WORDS],
    pending: ArrayVec<Filled, { 2 * SEND_BATCH }>,
    /// What is in the ring and waits for a system call, oldest first. None with zero-copy, where
    /// the driver empties the ring by itself.
    in_ring: ArrayVec<Filled, SEND_BATCH>,
}

impl Sender {
    pub(super) fn open(
        interface: &Interface,
        queue_index: usize,
        queue: &Arc<Queue>,
        number: usize,
        source: SocketAddr,
    ) -> io::Result<Self> {
        let socket = Socket::new()?;
        let ring = socket.transmit_ring(SEND_FRAMES as u32)?;
        socket.set_transmit_budget(SEND_BATCH as u32);
        // Copies count against the send buffer. The frames are the bound that we want.
        set_socket_send_buffer_size_force(&socket, BUFFER_BYTES)?;
        socket.bind_beside(interface.index, queue_index as u32, &queue.socket)?;
        Ok(Self {
            socket,
            ring,
            queue: Arc::clone(queue),
            number,
            first_offset: queue.first_offset_of(number),
            headers: Headers::new(interface.mac, source),
            free: [u64::MAX; _],
            pending: ArrayVec::new(),
            in_ring: ArrayVec::new(),
        })
    }

    /// Datagrams that the kernel has yet to take.
    #[inline]
    pub fn unsent(&self) -> usize {
        self.pending.len() + self.in_ring.len()
    }

    /// Has the datagrams that are pushed from now on come from `port`.
    #[inline]
    pub fn set_port(&mut self, port: u16) {
        self.headers.set_port(port);
    }

    /// Queues a frame with a copy of `datagram`.
    ///
    /// # Panics
    ///
    /// If it is longer than [`MAX_SEND_BYTES`](crate::queue::MAX_SEND_BYTES). It may also if more
    /// than [`SEND_BATCH`] were pushed since the last clear.
    #[inline]
    pub fn push(&mut self, path: &Path, datagram: &[u8]) {
        let frame = self.take_frame().expect("a batch's frames are kept free");
        // SAFETY: the frame is this sender's and was free, so nobody else is using it.
        let out = unsafe { self.queue.frames.write(self.offset_of(frame)) };
        let len = self.headers.write(path, datagram, out) as u16;
        self.pending.push(Filled { frame, len, payload_len: datagram.len() as u16 });
    }

    /// Offers each unsent datagram to the kernel, without waiting. Those that found no room stay.
    pub fn send(&mut self, sent: &mut Sent) {
        self.queue.collect_sent(self.number, &mut self.free);
        if self.queue.is_zero_copy {
            self.hand_to_driver(sent);
        } else if self.have_copied(sent).is_err() {
            // The device is down or gone, and waiting will not help.
            sent.failed += self.clear() as u64;
            return;
        }
        self.queue.collect_sent(self.number, &mut self.free);
        if self.unsent() > 0 {
            sent.full = Some(Full::DeviceQueue);
        }
    }

    /// Drops the pending datagrams, and returns their number. Those in the ring cannot be taken
    /// back, and go with the next send.
    pub fn clear(&mut self) -> usize {
        let dropped = self.pending.len();
        for Filled { frame, .. } in self.pending.drain(..) {
            self.free[usize::from(frame) / 64] |= 1 << (frame % 64);
        }
        dropped
    }

    fn hand_to_driver(&mut self, sent: &mut Sent) {
        let count = self.publish(SEND_FRAMES);
        self.pending.drain(..count).for_each(|filled| filled.count_in(sent));
        // The flag must be read after the ring's new end can be seen, or both sides might rest.
        fence(SeqCst);
        if self.ring.needs_wakeup() {
            // A driver that cannot be woken takes no frames, and so is soon seen to be full.
            let _ = self.socket.wake_transmit();
        }
    }

    /// The kernel copies frames only during the system call, which ends at its budget, at a busy
    /// device, or just after a frame that the device has refused.
    fn have_copied(&mut self, sent: &mut Sent) -> Result<(), Errno> {
        let mut unoffered = self.pending.len();
        loop {
            let count = self.publish(unoffered.min(self.in_ring.remaining_capacity()));
            self.in_ring.extend(self.pending.drain(..count));
            unoffered -= count;
            if self.in_ring.is_empty() {
                return Ok(());
            }
            let outcome = self.socket.wake_transmit();
            let end = self.ring.producer().load(Relaxed);
            let left = end.wrapping_sub(self.ring.consumer().load(Acquire)) as usize;
            let Some(last) = self.in_ring.len().checked_sub(left + 1) else {
                return match outcome {
                    Err(Errno::AGAIN | Errno::NOBUFS | Errno::NOMEM) => Ok(()),
                    other => other,
                };
            };
            self.in_ring[..last].iter().for_each(|filled| filled.count_in(sent));
            match outcome {
                Err(Errno::BUSY) => self.keep_refused(self.in_ring[last], sent),
                _ => self.in_ring[last].count_in(sent),
            }
            self.in_ring.drain(..=last);
        }
    }

    /// Makes a datagram pending again. Its frame has a completion on the way, so it takes another.
    #[cold]
    fn keep_refused(&mut self, refused: Filled, sent: &mut Sent) {
        let Some(frame) = (!self.pending.is_full()).then(|| self.take_frame()).flatten() else {
            sent.failed += 1;
            return;
        };
        let (from, to) = (self.offset_of(refused.frame), self.offset_of(frame));
        let frames = &self.queue.frames;
        // SAFETY: only this sender writes to either frame. The new one was free, and the old one is
        // not until its completion has been collected.
        let (from, to) =
            unsafe { (frames.read(from, MAX_FRAME_BYTES), frames.write::<MAX_FRAME_BYTES>(to)) };
        to.copy_from_slice(from.expect("a sender's frames are within the queue's"));
        self.pending.push(Filled { frame, ..refused });
    }

    /// Puts up to `most` of the first pending frames into the ring, which has room for all frames.
    /// Returns how many, for the caller to take off the list.
    #[inline]
    fn publish(&mut self, most: usize) -> usize {
        let free: u32 = self.free.iter().map(|word| word.count_ones()).sum();
        let spare = (free as usize + self.pending.len()).saturating_sub(SEND_BATCH);
        let count = self.pending.len().min(most).min(spare);
        let mut position = self.ring.producer().load(Relaxed);
        for filled in &self.pending[..count] {
            let entry = self.ring.entry(position);
            entry.offset.store(self.offset_of(filled.frame) as u64, Relaxed);
            entry.len.store(filled.len.into(), Relaxed);
            entry.options.store(0, Relaxed);
            position = position.wrapping_add(1);
        }
        self.ring.producer().store(position, Release);
        count
    }

    #[inline]
    fn take_frame(&mut self) -> Option<u16> {
        let (index, word) = self.free.iter_mut().enumerate().find(|(_, word)| **word != 0)?;
        let bit = word.trailing_zeros();
        *word &= *word - 1;
        Some(index as u16 * 64 + bit as u16)
    }

    #[inline]
    fn offset_of(&self, frame: u16) -> usize {
        let frame = usize::from(frame);
        self.first_offset + frame * FRAME_BYTES + frame % STAGGER_LINES * 64
    }
}

impl Filled {
    #[inline]
    fn count_in(self, sent: &mut Sent) {
        sent.datagrams += 1;
        sent.bytes += u64::from(self.payload_len);
    }
}
