//! The back end for hosts that block io_uring: `recvmmsg` and `sendmmsg`.

#![allow(unsafe_code)]

use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::{io, mem, ptr};

use arrayvec::ArrayVec;

use super::address::{self, CONTROL_BYTES, NAME_BYTES};
use super::errors::{SEND_ATTEMPTS, discard_icmp_errors, is_transient};
use super::queue::{Message, SEND_BATCH, SendQueue};
use super::socket::allow_fragments;
use super::transmit::{Full, Sent};
use super::{MAX_RECEIVE_BYTES, Reaped};
use crate::Path;

/// Datagrams to a `recvmmsg`.
pub const RECEIVE_BATCH: usize = 64;

/// A header that points nowhere.
pub(super) fn blank_header() -> libc::msghdr {
    // SAFETY: the struct holds only integers and raw pointers, for which zero is a value.
    unsafe { mem::zeroed() }
}

/// Describes `message` for a send. The header points into `message` and to `vector`.
#[inline]
pub(super) fn send_header(message: &Message<'_>, vector: &mut libc::iovec) -> libc::msghdr {
    vector.iov_base = message.payload.as_ptr().cast_mut().cast();
    vector.iov_len = message.payload.len();
    let mut header = blank_header();
    (header.msg_iov, header.msg_iovlen) = (vector, 1);
    header.msg_name = message.name.as_ptr().cast_mut().cast();
    header.msg_namelen = message.name.len() as _;
    header.msg_control = message.control.as_ptr().cast_mut().cast();
    header.msg_controllen = message.control.len() as _;
    header
}

pub(super) const BLANK_VECTOR: libc::iovec = libc::iovec { iov_base: ptr::null_mut(), iov_len: 0 };

/// Offers each unsent datagram to the kernel, without waiting. Those that found no room stay.
pub fn send(socket: &UdpSocket, queue: &mut SendQueue, sent: &mut Sent) {
    let mut vectors = [BLANK_VECTOR; SEND_BATCH];
    let mut headers = ArrayVec::<_, SEND_BATCH>::new();
    let mut bits = ArrayVec::<u64, SEND_BATCH>::new();
    for (message, vector) in queue.messages().zip(&mut vectors) {
        headers.push(libc::mmsghdr { msg_hdr: send_header(&message, vector), msg_len: 0 });
        bits.push(1 << message.index);
    }

    let (mut next, mut attempts, mut taken, mut failed) = (0, 0, 0, 0);
    while next < headers.len() {
        let rest = &mut headers[next..];
        let (count, flags) = (rest.len() as _, libc::MSG_DONTWAIT as _);
        // SAFETY: `rest` holds `count` headers. They describe slices of the queue and elements of
        // `vectors`, neither of which has been touched since.
        let done = unsafe { libc::sendmmsg(socket.as_raw_fd(), rest.as_mut_ptr(), count, flags) };
        // The call ends at the first refusal, and tells its cause only when nothing came before.
        if let Ok(done) = usize::try_from(done) {
            taken |= bits[next..][..done].iter().sum::<u64>();
            (next, attempts) = (next + done, 0);
            continue;
        }
        let error = io::Error::last_os_error();
        if error.raw_os_error() == Some(libc::EMSGSIZE) {
            allow_fragments(socket);
        }
        attempts += 1;
        match Full::of(&error) {
            Some(full) => sent.full = Some(full),
            None if attempts < SEND_ATTEMPTS => {
                sent.icmp_errors += discard_icmp_errors(socket);
                continue;
            }
            None => failed |= bits[next],
        }
        (next, attempts) = (next + 1, 0);
    }
    sent.add(queue, taken);
    sent.failed += u64::from(failed.count_ones());
    queue.remove(failed);
}

/// Receives with `recvmmsg`.
pub struct Receiver<'a> {
    socket: &'a UdpSocket,
    queue: ReceiveQueue,
}

/// Room for what one `recvmmsg` yields, from any socket.
pub struct ReceiveQueue {
    headers: [libc::mmsghdr; RECEIVE_BATCH],
    buffers: Vec<Buffer>,
}

/// What one message header points to. The fields before the payload also keep the stride from
/// being a power of two, which would put the start of every payload into the same few cache sets.
#[derive(Clone)]
#[repr(C)]
struct Buffer {
    vector: libc::iovec,
    name: [u8; NAME_BYTES],
    control: [u8; CONTROL_BYTES],
    payload: [u8; MAX_RECEIVE_BYTES],
}

impl<'a> Receiver<'a> {
    /// A receiver for `socket`.
    pub fn new(socket: &'a UdpSocket) -> Self {
        Self { socket, queue: ReceiveQueue::default() }
    }
}

impl super::Receiver for Receiver<'_> {
    fn reap(&mut self, mut deliver: impl FnMut(&Path, &[u8])) -> io::Result<Reaped> {
        self.queue.receive(self.socket, RECEIVE_BATCH, |path, _, payload| deliver(path, payload))
    }
}

impl Default for ReceiveQueue {
    fn default() -> Self {
        let buffer =
            Buffer { vector: BLANK_VECTOR, name: [0; _], control: [0; _], payload: [0; _] };
        let header = libc::mmsghdr { msg_hdr: blank_header(), msg_len: 0 };
        Self { headers: [header; _], buffers: vec![buffer; RECEIVE_BATCH] }
    }
}

impl ReceiveQueue {
    /// Passes on up to `limit` waiting datagrams: each one's path, control messages and payload.
    pub fn receive(
        &mut self,
        socket: &UdpSocket,
        limit: usize,
        mut deliver: impl FnMut(&Path, &[u8], &[u8]),
    ) -> io::Result<Reaped> {
        for (header, buffer) in self.headers[..limit].iter_mut().zip(&mut self.buffers) {
            let header = &mut header.msg_hdr;
            buffer.vector.iov_base = buffer.payload.as_mut_ptr().cast();
            buffer.vector.iov_len = MAX_RECEIVE_BYTES;
            (header.msg_iov, header.msg_iovlen) = (&raw mut buffer.vector, 1);
            header.msg_name = buffer.name.as_mut_ptr().cast();
            header.msg_namelen = NAME_BYTES as _;
            header.msg_control = buffer.control.as_mut_ptr().cast();
            header.msg_controllen = CONTROL_BYTES as _;
        }
        let (socket, headers) = (socket.as_raw_fd(), self.headers.as_mut_ptr());
        let (count, flags) = (limit as _, libc::MSG_DONTWAIT as _);
        // SAFETY: each of the `count` headers was just pointed at its buffer, with its sizes.
        let received = unsafe { libc::recvmmsg(socket, headers, count, flags, ptr::null_mut()) };
        let Ok(received) = usize::try_from(received) else {
            let error = io::Error::last_os_error();
            let more = error.kind() != io::ErrorKind::WouldBlock;
            return if is_transient(&error) {
                Ok(Reaped { more, ..Reaped::default() })
            } else {
                Err(error)
            };
        };

        // An error also ends a call early, so only EAGAIN says that the socket is empty.
        let mut reaped = Reaped { count: received, more: true, ..Reaped::default() };
        for (header, buffer) in self.headers[..received].iter().zip(&self.buffers) {
            let control_len: usize = header.msg_hdr.msg_controllen as _;
            let control = &buffer.control[..control_len];
            if header.msg_hdr.msg_flags & libc::MSG_TRUNC != 0 {
                reaped.oversized += 1;
            } else if let Some(path) = address::read_path(&buffer.name, control) {
                deliver(&path, control, &buffer.payload[..header.msg_len as usize]);
            }
        }
        Ok(reaped)
    }
}
