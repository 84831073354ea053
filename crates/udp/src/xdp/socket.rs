//! The system calls on an AF_XDP socket.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::atomic::AtomicU64;

use libc::{SOL_XDP, c_int};
use rustix::io::Errno;
use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, recv, send, socket_with,
};

use super::memory::{Descriptor, Entry, Frames, Ring};

/// Since Linux 6.17.
const XDP_MAX_TX_SKB_BUDGET: c_int = 9;

/// Give it its rings, and then bind it.
pub struct Socket(OwnedFd);

impl Socket {
    pub fn new() -> io::Result<Self> {
        Ok(Self(socket_with(AddressFamily::XDP, SocketType::RAW, SocketFlags::CLOEXEC, None)?))
    }

    /// Lets the kernel write to each frame that is put into the fill ring.
    pub fn register(&self, frames: &Frames, frame_bytes: usize) -> io::Result<()> {
        let region = libc::xdp_umem_reg {
            addr: frames.pointer(0).expose_provenance() as u64,
            len: frames.len() as u64,
            chunk_size: frame_bytes as u32,
            headroom: 0,
            flags: 0,
            tx_metadata_len: 0,
        };
        self.set(libc::XDP_UMEM_REG, &region)
    }

    pub fn fill_ring(&self, size: u32) -> io::Result<Ring<AtomicU64>> {
        self.ring(libc::XDP_UMEM_FILL_RING, libc::XDP_UMEM_PGOFF_FILL_RING, 2, size)
    }

    pub fn completion_ring(&self, size: u32) -> io::Result<Ring<AtomicU64>> {
        self.ring(libc::XDP_UMEM_COMPLETION_RING, libc::XDP_UMEM_PGOFF_COMPLETION_RING, 3, size)
    }

    pub fn receive_ring(&self, size: u32) -> io::Result<Ring<Descriptor>> {
        self.ring(libc::XDP_RX_RING, 0, 0, size)
    }

    pub fn transmit_ring(&self, size: u32) -> io::Result<Ring<Descriptor>> {
        self.ring(libc::XDP_TX_RING, 0x8000_0000, 1, size)
    }

    /// `place` is the ring's among the four of `xdp_mmap_offsets`.
    fn ring<T: Entry>(
        &self,
        option: c_int,
        page_offset: u64,
        place: usize,
        size: u32,
    ) -> io::Result<Ring<T>> {
        self.set(option, &size)?;
        let layouts = self.get::<16>(libc::XDP_MMAP_OFFSETS)?;
        let [producer, consumer, desc, flags] = layouts.as_chunks().0[place];
        let layout = libc::xdp_ring_offset { producer, consumer, desc, flags };
        Ring::map(self.as_fd(), page_offset, layout, size)
    }

    /// Binds the socket that has the frames. The kernel takes zero-copy if it may and can.
    pub fn bind(&self, device: u32, queue: u32, may_zero_copy: bool) -> io::Result<()> {
        let copy = if may_zero_copy { 0 } else { libc::XDP_COPY };
        self.bind_with(device, queue, copy | libc::XDP_USE_NEED_WAKEUP, 0)
    }

    /// Binds one more socket to the queue and the frames of `first`.
    pub fn bind_beside(&self, device: u32, queue: u32, first: &Self) -> io::Result<()> {
        self.bind_with(device, queue, libc::XDP_SHARED_UMEM, first.0.as_raw_fd() as u32)
    }

    fn bind_with(&self, device: u32, queue: u32, flags: u16, first: u32) -> io::Result<()> {
        let address = libc::sockaddr_xdp {
            sxdp_family: libc::AF_XDP as u16,
            sxdp_flags: flags,
            sxdp_ifindex: device,
            sxdp_queue_id: queue,
            sxdp_shared_umem_fd: first,
        };
        let (pointer, len) = ((&raw const address).cast(), size_of_val(&address) as _);
        // SAFETY: the pointer and the length describe `address`.
        check(unsafe { libc::bind(self.0.as_raw_fd(), pointer, len) })
    }

    pub fn is_zero_copy(&self) -> io::Result<bool> {
        let [options] = self.get(libc::XDP_OPTIONS)?;
        let [a, b, c, d, ..] = options.to_ne_bytes();
        Ok(u32::from_ne_bytes([a, b, c, d]) & libc::XDP_OPTIONS_ZEROCOPY != 0)
    }

    /// Lets one system call copy this many frames. Where that cannot be set, it copies 32.
    pub fn set_transmit_budget(&self, frames: u32) {
        let _ = self.set(XDP_MAX_TX_SKB_BUDGET, &frames);
    }

    /// Frames that the kernel has dropped for want of a free frame, or of room in the ring.
    pub fn drops(&self) -> io::Result<u64> {
        let [dropped, _, _, ring_full, _, _] = self.get(libc::XDP_STATISTICS)?;
        Ok(dropped + ring_full)
    }

    /// Has the kernel work on the transmit ring.
    #[inline]
    pub fn wake_transmit(&self) -> Result<(), Errno> {
        send(self, &[], SendFlags::DONTWAIT).map(drop)
    }

    /// Tells a driver that has run out of frames that there are some again.
    pub fn wake_receive(&self) {
        let _ = recv(self, &mut [0_u8; 0], RecvFlags::DONTWAIT);
    }

    fn set<T>(&self, option: c_int, value: &T) -> io::Result<()> {
        let (pointer, len) = ((&raw const *value).cast(), size_of::<T>() as _);
        // SAFETY: the pointer and the length describe `value`. The one option with an address in it
        // comes from `register`, and the kernel pins those pages.
        check(unsafe { libc::setsockopt(self.0.as_raw_fd(), SOL_XDP, option, pointer, len) })
    }

    fn get<const WORDS: usize>(&self, option: c_int) -> io::Result<[u64; WORDS]> {
        let mut value = [0; WORDS];
        let (pointer, mut len) = (value.as_mut_ptr().cast(), size_of_val(&value) as _);
        // SAFETY: the pointer and the length describe `value`.
        check(unsafe { libc::getsockopt(self.0.as_raw_fd(), SOL_XDP, option, pointer, &mut len) })?;
        Ok(value)
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn check(result: c_int) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
