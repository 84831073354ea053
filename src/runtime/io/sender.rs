//! The [`Outbox`] that leads to a socket.

use std::io;
use std::net::UdpSocket;

use super::mmsg::{self, SEND_BATCH, SendQueue};
use super::socket::allow_fragments;
use super::{Backend, uring};
use crate::runtime::clock::Clock;
use crate::server::link::{Outbox, Path};
use crate::server::stats::Traffic;
use crate::server::tap::Direction;
use crate::time::Time;

/// One thread's way out. It never waits: what the kernel will not take is dropped and counted.
pub struct Sender<'a> {
    socket: &'a UdpSocket,
    ring: Option<uring::Ring>,
    queue: Box<SendQueue>,
    traffic: &'a Traffic,
    clock: Clock,
    deadline: Option<Time>,
    overdue: bool,
}

impl<'a> Sender<'a> {
    /// To be called on the thread that will send.
    pub fn new(
        backend: Backend,
        socket: &'a UdpSocket,
        traffic: &'a Traffic,
        clock: Clock,
    ) -> io::Result<Self> {
        let ring = match backend {
            Backend::Uring => Some(uring::Ring::for_sending(socket)?),
            Backend::Mmsg => None,
        };
        let queue = SendQueue::new();
        Ok(Self { socket, ring, queue, traffic, clock, deadline: None, overdue: false })
    }

    /// From `deadline` on, a submit leaves the outbox overdue.
    pub fn set_deadline(&mut self, deadline: Time) {
        self.deadline = Some(deadline);
        self.overdue = false;
    }

    /// Hands the queued datagrams, if any, to the kernel.
    pub fn submit(&mut self) {
        if self.queue.len() == 0 {
            return;
        }
        let (socket, traffic) = (self.socket, self.traffic);
        let mut refused = [false; SEND_BATCH];
        let failed = |index: usize, error: io::Error| {
            refused[index % SEND_BATCH] = true;
            match error.raw_os_error() {
                Some(libc::EAGAIN | libc::ENOBUFS) => traffic.send_buffer_full.add(1),
                Some(libc::EMSGSIZE) => {
                    allow_fragments(socket);
                    traffic.send_failed.add(1);
                }
                _ => traffic.send_failed.add(1),
            }
        };
        match &mut self.ring {
            Some(ring) => ring.send(&mut self.queue, failed),
            None => mmsg::send(self.socket, &mut self.queue, failed),
        }

        let sent = self.queue.lengths().zip(refused).filter(|(_, refused)| !refused);
        let (datagrams, bytes) = sent.fold((0, 0), |(count, sum), (len, _)| (count + 1, sum + len));
        traffic.submits.add(1);
        traffic.datagrams_sent.add(datagrams);
        traffic.bytes_sent.add(bytes as u64);
        self.queue.clear();
        self.overdue = self.deadline.is_some_and(|deadline| self.clock.now() >= deadline);
    }
}

impl Outbox for Sender<'_> {
    #[inline]
    fn buffer(&mut self) -> &mut [u8] {
        self.queue.buffer()
    }

    #[inline]
    fn send(&mut self, path: &Path, len: usize) {
        if self.traffic.tap.is_on() {
            self.traffic.tap.note(Direction::Out, path.peer, &self.queue.buffer()[..len]);
        }
        self.queue.push(path, len);
        if self.queue.len() == SEND_BATCH {
            self.submit();
        }
    }

    #[inline]
    fn overdue(&self) -> bool {
        self.overdue
    }
}
