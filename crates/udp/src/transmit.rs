//! Hands a [`SendQueue`] to the kernel, and sorts out what the kernel refuses.

use std::io;
use std::net::UdpSocket;

use super::queue::SendQueue;
use super::{Backend, mmsg, uring};

/// What became of the datagrams of one [`Transmitter::send`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Sent {
    /// Taken by the kernel.
    pub datagrams: u64,
    /// Their payload.
    pub bytes: u64,
    /// Refused for good, as for want of a route, and removed from the queue.
    pub failed: u64,
    /// Errors about earlier datagrams that were in the way.
    pub icmp_errors: u64,
    /// Why some are still in the queue, if any are.
    pub full: Option<Full>,
}

/// Where there was no room for a datagram. There may be some a moment later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Full {
    /// The socket's send buffer.
    SendBuffer,
    /// The device's queue.
    DeviceQueue,
}

impl Full {
    pub(super) fn of(error: &io::Error) -> Option<Self> {
        match error.raw_os_error()? {
            libc::EAGAIN | libc::ENOMEM => Some(Self::SendBuffer),
            libc::ENOBUFS => Some(Self::DeviceQueue),
            _ => None,
        }
    }
}

impl Sent {
    pub(super) fn add(&mut self, queue: &mut SendQueue, taken: u64) {
        self.datagrams += u64::from(taken.count_ones());
        self.bytes += queue.remove(taken);
    }
}

/// The sending half of a back end, for one thread.
pub struct Transmitter<'a> {
    socket: &'a UdpSocket,
    ring: Option<uring::SendRing>,
}

impl<'a> Transmitter<'a> {
    /// To be called on the thread that will send.
    pub fn new(backend: Backend, socket: &'a UdpSocket) -> io::Result<Self> {
        let ring = match backend {
            Backend::Uring => Some(uring::SendRing::new(socket)?),
            Backend::Mmsg | Backend::Xdp => None,
        };
        Ok(Self { socket, ring })
    }

    /// Offers each unsent datagram to the kernel, without waiting. Those that found no room stay.
    pub fn send(&mut self, queue: &mut SendQueue, sent: &mut Sent) {
        // Errors are rare, so the ring leaves them to the one place that knows how to retry.
        if !self.ring.as_mut().is_some_and(|ring| ring.send(queue, sent)) {
            mmsg::send(self.socket, queue, sent);
        }
    }
}
