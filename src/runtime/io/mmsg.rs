//! The back end for hosts that block io_uring, and the message headers that both back ends use.

#![allow(unsafe_code)]

use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::{io, mem, ptr};

use super::address::{self, CONTROL_BYTES, NAME_BYTES};
use super::{MAX_DATAGRAM_BYTES, Reaped};
use crate::server::link::{OUTBOX_BUFFER_BYTES, Path};

/// Datagrams to a submit: few enough to be still in cache when the kernel copies them.
pub const SEND_BATCH: usize = 64;
/// Datagrams to a `recvmmsg`.
pub const RECEIVE_BATCH: usize = 64;
const CACHE_LINE: usize = 64;

/// A header that points nowhere.
pub(super) fn blank_header() -> libc::msghdr {
    // SAFETY: the struct holds only integers and raw pointers, for which zero is a value.
    unsafe { mem::zeroed() }
}

fn blank_headers<const N: usize>() -> [libc::mmsghdr; N] {
    [libc::mmsghdr { msg_hdr: blank_header(), msg_len: 0 }; N]
}

/// What a message header points to.
#[derive(Clone, Copy)]
#[repr(C)]
struct Envelope {
    payload: libc::iovec,
    name: [u8; NAME_BYTES],
    control: [u8; CONTROL_BYTES],
}

impl Envelope {
    const BLANK: Self = Self {
        payload: libc::iovec { iov_base: ptr::null_mut(), iov_len: 0 },
        name: [0; NAME_BYTES],
        control: [0; CONTROL_BYTES],
    };

    #[inline]
    fn attach(&mut self, header: &mut libc::msghdr, payload: *mut u8) {
        self.payload.iov_base = payload.cast();
        header.msg_iov = &raw mut self.payload;
        header.msg_iovlen = 1;
        header.msg_name = self.name.as_mut_ptr().cast();
        header.msg_control = self.control.as_mut_ptr().cast();
    }
}

/// Datagrams that wait for a submit, packed so as to touch as few cache lines as can be.
#[repr(C, align(64))]
pub struct SendQueue {
    payloads: [u8; SEND_BATCH * OUTBOX_BUFFER_BYTES.next_multiple_of(CACHE_LINE)],
    headers: [libc::mmsghdr; SEND_BATCH],
    envelopes: [Envelope; SEND_BATCH],
    offsets: [usize; SEND_BATCH],
    len: usize,
    used_bytes: usize,
}

impl SendQueue {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            payloads: [0; _],
            headers: blank_headers(),
            envelopes: [Envelope::BLANK; _],
            offsets: [0; _],
            len: 0,
            used_bytes: 0,
        })
    }

    #[expect(clippy::len_without_is_empty, reason = "senders ask only whether it is full")]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Where the next datagram goes. The queue must not be full.
    #[inline]
    pub fn buffer(&mut self) -> &mut [u8] {
        &mut self.payloads[self.used_bytes..][..OUTBOX_BUFFER_BYTES]
    }

    #[inline]
    pub fn push(&mut self, path: &Path, len: usize) {
        assert!(len <= OUTBOX_BUFFER_BYTES, "a datagram longer than its buffer");
        let header = &mut self.headers[self.len].msg_hdr;
        let Envelope { payload, name, control } = &mut self.envelopes[self.len];
        payload.iov_len = len;
        header.msg_namelen = address::write_peer(&path.peer, name) as _;
        header.msg_controllen = path.local.map_or(0, |ip| address::write_local(&ip, control)) as _;
        self.offsets[self.len] = self.used_bytes;
        self.used_bytes += len.next_multiple_of(CACHE_LINE);
        self.len += 1;
    }

    /// The length of each queued datagram.
    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        self.envelopes[..self.len].iter().map(|envelope| envelope.payload.iov_len)
    }

    /// A header for each queued datagram. Their pointers are good while the borrow lasts.
    pub fn headers(&mut self) -> &mut [libc::mmsghdr] {
        let payloads = self.payloads.as_mut_ptr();
        let headers = &mut self.headers[..self.len];
        for ((header, envelope), &offset) in
            headers.iter_mut().zip(&mut self.envelopes).zip(&self.offsets)
        {
            envelope.attach(&mut header.msg_hdr, payloads.wrapping_add(offset));
        }
        headers
    }

    pub fn clear(&mut self) {
        self.len = 0;
        self.used_bytes = 0;
    }
}

/// Sends the queue without waiting. `failed` hears the place and cause of each refusal.
pub fn send(socket: &UdpSocket, queue: &mut SendQueue, mut failed: impl FnMut(usize, io::Error)) {
    let headers = queue.headers();
    let mut next = 0;
    while next < headers.len() {
        let rest = &mut headers[next..];
        let (count, flags) = (rest.len() as _, libc::MSG_DONTWAIT as _);
        // SAFETY: `rest` holds `count` headers, which point into the queue that is borrowed here.
        let sent = unsafe { libc::sendmmsg(socket.as_raw_fd(), rest.as_mut_ptr(), count, flags) };
        // The call ends at the first refusal, and tells its cause only when nothing came before.
        next += usize::try_from(sent).unwrap_or_else(|_| {
            failed(next, io::Error::last_os_error());
            1
        });
    }
}

/// Receives with `recvmmsg`.
pub struct Receiver<'a> {
    socket: &'a UdpSocket,
    queue: ReceiveQueue,
}

/// Room for what one `recvmmsg` yields, from any socket.
pub struct ReceiveQueue {
    headers: [libc::mmsghdr; RECEIVE_BATCH],
    slots: Vec<Slot>,
}

/// The envelope also keeps the stride from being a power of two, which would put the start of
/// every payload into the same few cache sets.
#[derive(Clone)]
#[repr(C)]
struct Slot {
    envelope: Envelope,
    payload: [u8; MAX_DATAGRAM_BYTES],
}

impl<'a> Receiver<'a> {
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
        let slot = Slot { envelope: Envelope::BLANK, payload: [0; _] };
        Self { headers: blank_headers(), slots: vec![slot; RECEIVE_BATCH] }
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
        for (header, slot) in self.headers[..limit].iter_mut().zip(&mut self.slots) {
            slot.envelope.payload.iov_len = MAX_DATAGRAM_BYTES;
            slot.envelope.attach(&mut header.msg_hdr, slot.payload.as_mut_ptr());
            header.msg_hdr.msg_namelen = NAME_BYTES as _;
            header.msg_hdr.msg_controllen = CONTROL_BYTES as _;
        }
        let (socket, headers) = (socket.as_raw_fd(), self.headers.as_mut_ptr());
        let (count, flags) = (limit as _, libc::MSG_DONTWAIT as _);
        // SAFETY: each of the `count` headers was just pointed at its slot, with the slot's sizes.
        let received = unsafe { libc::recvmmsg(socket, headers, count, flags, ptr::null_mut()) };
        let Ok(received) = usize::try_from(received) else {
            let error = io::Error::last_os_error();
            return if is_transient(&error) { Ok(Reaped::default()) } else { Err(error) };
        };

        let mut reaped = Reaped { oversized: 0, more: received == limit };
        for (header, Slot { envelope, payload }) in self.headers[..received].iter().zip(&self.slots)
        {
            let control_len: usize = header.msg_hdr.msg_controllen as _;
            if header.msg_hdr.msg_flags & libc::MSG_TRUNC != 0 {
                reaped.oversized += 1;
            } else if let Some(path) =
                address::read_path(&envelope.name, &envelope.control[..control_len])
            {
                deliver(
                    &path,
                    &envelope.control[..control_len],
                    &payload[..header.msg_len as usize],
                );
            }
        }
        Ok(reaped)
    }
}

/// Whether a call that failed so may simply be made again.
pub(super) fn is_transient(error: &io::Error) -> bool {
    use libc::{EAGAIN, EBUSY, EINTR, ENOBUFS, ENOMEM};
    matches!(error.raw_os_error(), Some(EAGAIN | EBUSY | EINTR | ENOBUFS | ENOMEM))
}
