//! The io_uring back end: one multishot `recvmsg` into provided buffers, and batches of `sendmsg`.
//!
//! The rings are our own, since glommio's sockets make a system call for every datagram. With
//! `DEFER_TASKRUN` the kernel works on a ring only while its thread is inside `io_uring_enter`:
//! until then datagrams stay in the socket. So the socket is the thing to wait on, never the ring.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::io;
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::ptr::NonNull;

use arrayvec::ArrayVec;
use io_uring::types::{BufRingEntry, CancelBuilder, Fixed, RecvMsgOut};
use io_uring::{EnterFlags, IoUring, cqueue, opcode};
use rustix::process::{Resource, getrlimit};
use socket2::{Domain, Socket, Type};

use super::address::{self, CONTROL_BYTES, NAME_BYTES};
use super::errors::is_transient;
use super::mmsg::{BLANK_VECTOR, blank_header, send_header};
use super::queue::{SEND_BATCH, SendQueue};
use super::transmit::{Full, Sent};
use super::{MAX_RECEIVE_BYTES, Reaped};
use crate::Path;

/// Provided buffers, and so the most datagrams in one reap. Running out costs one submission,
/// which is less than more buffers would cost in cache misses.
const BUFFERS: u16 = 256;
/// `io_uring_recvmsg_out`, which opens each buffer.
const RESULT_BYTES: usize = 16;
const BUFFER_BYTES: usize = RESULT_BYTES + NAME_BYTES + CONTROL_BYTES + MAX_RECEIVE_BYTES;
/// An odd number of cache lines, so that the buffers' first lines spread over all cache sets.
const BUFFER_STRIDE: usize = (BUFFER_BYTES.div_ceil(64) | 1) * 64;
const BUFFER_GROUP: u16 = 0;
/// A ring's one registered file. Unlike a descriptor it needs no reference count for each
/// datagram, on a cache line that all senders would share.
const SOCKET: Fixed = Fixed(0);
/// glommio refuses to start with less.
const MIN_MEMLOCK_BYTES: u64 = 512 * 1024;

/// Finds out whether this process can use the back end, since glommio panics where it cannot.
/// It tries the real thing, as a version number says little about a sandbox or a vendor's kernel.
pub fn probe() -> Result<(), String> {
    let works = Socket::new(Domain::IPV4, Type::DGRAM, None).and_then(|unbound| {
        let mut receiver = Receiver::new(&unbound.into())?;
        super::Receiver::reap(&mut receiver, |_, _| {})?;
        receiver.ring.0.submitter().register_probe(&mut io_uring::Probe::new())
    });
    works.map_err(|error| match error.raw_os_error() {
        Some(libc::EPERM | libc::EACCES | libc::ENOSYS) => format!(
            "io_uring is blocked ({error}), by a seccomp profile such as Docker's default one \
             or by the sysctl kernel.io_uring_disabled"
        ),
        Some(libc::EINVAL) => "this kernel's io_uring is too old; it takes Linux 6.1".to_owned(),
        Some(libc::ENOMEM) => format!(
            "io_uring has no memory for a ring ({error}); the likely cause is the limit on locked \
             memory (ulimit -l), which all of this user's processes share"
        ),
        _ => format!("io_uring could not be set up ({error})"),
    })?;
    match getrlimit(Resource::Memlock).current {
        Some(limit) if limit < MIN_MEMLOCK_BYTES => Err(format!(
            "io_uring needs {} KiB of locked memory, and the limit (ulimit -l) is {} KiB",
            MIN_MEMLOCK_BYTES / 1024,
            limit / 1024
        )),
        _ => Ok(()),
    }
}

/// Submits, lets the kernel do work that it has deferred, and waits for that many `completions`.
fn enter(ring: &IoUring, submissions: usize, completions: usize) -> io::Result<usize> {
    let (submit, wait, flags) = (submissions as u32, completions as u32, EnterFlags::GETEVENTS);
    // SAFETY: this flag takes no argument. What was pushed answers for its own pointers.
    unsafe { ring.submitter().enter::<libc::sigset_t>(submit, wait, flags.bits(), None) }
}

/// A ring for one socket, which only the thread that made it may use.
struct Ring(IoUring);

impl Ring {
    fn new(socket: &UdpSocket, submissions: u32, completions: u32) -> io::Result<Self> {
        let ring = IoUring::builder()
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_submit_all()
            .setup_cqsize(completions)
            .build(submissions)?;
        ring.submitter().register_files(&[socket.as_raw_fd()])?;
        Ok(Self(ring))
    }
}

/// Sends a batch with one system call.
pub(super) struct SendRing(Ring);

impl SendRing {
    pub fn new(socket: &UdpSocket) -> io::Result<Self> {
        Ring::new(socket, SEND_BATCH as u32, 2 * SEND_BATCH as u32).map(Self)
    }

    /// Offers each unsent datagram to the kernel, without waiting for room. Returns false if one
    /// was refused for another reason than that; it stays in the queue too.
    pub fn send(&mut self, queue: &mut SendQueue, sent: &mut Sent) -> bool {
        let ring = &mut self.0.0;
        let mut vectors = [BLANK_VECTOR; SEND_BATCH];
        let mut headers = ArrayVec::<_, SEND_BATCH>::new();
        let mut submissions = ring.submission();
        for (message, vector) in queue.messages().zip(&mut vectors) {
            // A plain send spares the kernel two copies, but cannot name a source address.
            let entry = if message.control.is_empty() {
                opcode::Send::new(SOCKET, message.payload.as_ptr(), message.payload.len() as u32)
                    .dest_addr(message.name.as_ptr().cast())
                    .dest_addr_len(message.name.len() as _)
                    .flags(libc::MSG_DONTWAIT)
                    .build()
            } else {
                headers.push(send_header(&message, vector));
                let header = headers.as_ptr().wrapping_add(headers.len() - 1);
                opcode::SendMsg::new(SOCKET, header).flags(libc::MSG_DONTWAIT as u32).build()
            };
            // SAFETY: the entry points into the queue, `headers` and `vectors`. None of them moves
            // or changes before the loop below has seen every completion.
            unsafe { submissions.push(&entry.user_data(1 << message.index)) }
                .expect("the ring holds a whole batch");
        }
        drop(submissions);

        // Only its completion says that a send is over, even one that may not wait.
        let (mut outstanding, mut taken, mut is_settled) = (queue.unsent(), 0, true);
        while outstanding > 0 {
            let waiting = ring.submission().len();
            match enter(ring, waiting, outstanding) {
                Ok(_) => {}
                Err(error) if is_transient(&error) => std::thread::yield_now(),
                Err(error) => panic!("the send ring has failed: {error}"),
            }
            for completion in ring.completion() {
                outstanding -= 1;
                if completion.result() >= 0 {
                    taken |= completion.user_data();
                } else {
                    let full = Full::of(&io::Error::from_raw_os_error(-completion.result()));
                    (is_settled, sent.full) = (is_settled && full.is_some(), full.or(sent.full));
                }
            }
        }
        sent.add(queue, taken);
        is_settled
    }
}

impl Drop for Ring {
    /// The kernel takes its time over a closed ring, and would keep the port bound meanwhile.
    fn drop(&mut self) {
        let _ = self.0.submitter().register_sync_cancel(None, CancelBuilder::any());
        let _ = enter(&self.0, 0, 0);
        let _ = self.0.submitter().unregister_files();
    }
}

/// Memory shared with the kernel: the ring of free buffers, then the buffers.
struct BufferPool {
    memory: NonNull<u8>,
    tail: u16,
}

impl BufferPool {
    const RING_BYTES: usize = BUFFERS as usize * size_of::<BufRingEntry>();

    fn layout() -> Layout {
        let size = Self::RING_BYTES + usize::from(BUFFERS) * BUFFER_STRIDE;
        Layout::from_size_align(size, rustix::param::page_size()).expect("a page is a power of two")
    }

    fn new() -> Self {
        // SAFETY: the layout is not empty.
        let memory = NonNull::new(unsafe { alloc::alloc_zeroed(Self::layout()) });
        let memory = memory.unwrap_or_else(|| alloc::handle_alloc_error(Self::layout()));
        let mut pool = Self { memory, tail: 0 };
        (0..BUFFERS).for_each(|id| pool.provide(id));
        pool.publish();
        pool
    }

    fn ring(&self) -> *mut BufRingEntry {
        self.memory.as_ptr().cast()
    }

    #[inline]
    fn buffer(&self, id: u16) -> *const u8 {
        let offset = Self::RING_BYTES + usize::from(id % BUFFERS) * BUFFER_STRIDE;
        self.memory.as_ptr().wrapping_add(offset)
    }

    #[inline]
    fn provide(&mut self, id: u16) {
        // SAFETY: the index is within the zeroed ring. The entry is beyond the published tail, and
        // so is not the kernel's to read.
        let entry = unsafe { &mut *self.ring().add(usize::from(self.tail % BUFFERS)) };
        entry.set_addr(self.buffer(id) as u64);
        entry.set_len(BUFFER_BYTES as u32);
        entry.set_bid(id);
        self.tail = self.tail.wrapping_add(1);
    }

    fn publish(&mut self) {
        // SAFETY: this is the ring's base, and `provide` has filled each entry before the tail.
        unsafe { BufRingEntry::publish_tail(self.ring(), self.tail) }
    }
}

impl Drop for BufferPool {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` with this layout.
        unsafe { alloc::dealloc(self.memory.as_ptr(), Self::layout()) }
    }
}

/// Receives with a multishot `recvmsg`.
pub struct Receiver {
    /// First, so that its receive is cancelled before the memory below is freed.
    ring: Ring,
    pool: BufferPool,
    /// Tells the kernel how much of each buffer to set aside for name and control.
    shape: Box<libc::msghdr>,
    armed: bool,
}

impl Receiver {
    /// To be called on the thread that will receive.
    pub fn new(socket: &UdpSocket) -> io::Result<Self> {
        let pool = BufferPool::new();
        let ring = Ring::new(socket, 2, 2 * u32::from(BUFFERS))?;
        let address = pool.ring() as u64;
        // SAFETY: the pool starts with a page-aligned ring of this length, and outlives `ring`.
        unsafe {
            ring.0.submitter().register_buf_ring_with_flags(address, BUFFERS, BUFFER_GROUP, 0)?;
        }
        let mut shape = Box::new(blank_header());
        shape.msg_namelen = NAME_BYTES as _;
        shape.msg_controllen = CONTROL_BYTES as _;
        Ok(Self { ring, pool, shape, armed: false })
    }
}

impl super::Receiver for Receiver {
    fn reap(&mut self, mut deliver: impl FnMut(&Path, &[u8])) -> io::Result<Reaped> {
        let ring = &mut self.ring.0;
        if !self.armed {
            let entry = opcode::RecvMsgMulti::new(SOCKET, &*self.shape, BUFFER_GROUP).build();
            // SAFETY: the header and the buffers outlive the ring.
            unsafe { ring.submission().push(&entry) }.expect("there is one receive at a time");
            self.armed = true;
        }
        let waiting = ring.submission().len();
        let mut more = match enter(ring, waiting, 0) {
            Ok(_) => false,
            Err(error) if is_transient(&error) => true,
            Err(error) => return Err(error),
        };

        let (mut count, mut oversized) = (0, 0);
        for completion in ring.completion() {
            // A receive that is still armed may have left datagrams behind: Linux 6.12 hands over
            // 33 at the most, and the rest at later enters. So go on until one yields nothing.
            more = true;
            // A multishot ends when it runs out of buffers, or when the kernel sees fit.
            self.armed &= cqueue::more(completion.flags());
            let Some(id) = cqueue::buffer_select(completion.flags()) else {
                let error = io::Error::from_raw_os_error(-completion.result());
                if completion.result() < 0 && !is_transient(&error) {
                    return Err(error);
                }
                continue;
            };
            count += 1;
            let len = usize::try_from(completion.result()).unwrap_or(0).min(BUFFER_BYTES);
            // SAFETY: the range is within one buffer, which is ours until it is provided again.
            let buffer = unsafe { std::slice::from_raw_parts(self.pool.buffer(id), len) };
            if let Ok(message) = RecvMsgOut::parse(buffer, &self.shape) {
                if message.is_payload_truncated() {
                    oversized += 1;
                } else if let Some(path) =
                    address::read_path(message.name_data(), message.control_data())
                {
                    deliver(&path, message.payload_data());
                }
            }
            self.pool.provide(id);
        }
        self.pool.publish();
        Ok(Reaped { count, oversized, damaged: 0, more })
    }
}
