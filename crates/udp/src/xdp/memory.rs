//! Memory that is shared with the kernel: the frames, and the rings that pass them to and fro.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::BorrowedFd;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap, mmap_anonymous, munmap};

const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);
const HUGE_PAGE_BYTES: usize = 2 << 20;

struct Mapping {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: a mapping is plain memory, which belongs to no thread.
unsafe impl Send for Mapping {}
// SAFETY: it is reached only through atomics, or through calls that are themselves unsafe.
unsafe impl Sync for Mapping {}

impl Mapping {
    fn new(start: *mut libc::c_void, len: usize) -> Self {
        Self { start: NonNull::new(start.cast()).expect("the kernel maps nothing at zero"), len }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is a whole mapping, and every reference into it borrowed from its owner.
        let _ = unsafe { munmap(self.start.as_ptr().cast(), self.len) };
    }
}

/// The frames of one queue: a UMEM. The kernel pins the pages, so they outlast the mapping for as
/// long as a device may write to them.
pub struct Frames {
    mapping: Mapping,
    /// From the mapping's start to a huge page's.
    skip: usize,
    len: usize,
}

impl Frames {
    pub fn new(len: usize) -> io::Result<Self> {
        let mapped = len + HUGE_PAGE_BYTES;
        // SAFETY: the kernel chooses the place, so nothing is replaced.
        let start =
            unsafe { mmap_anonymous(ptr::null_mut(), mapped, READ_WRITE, MapFlags::PRIVATE) }?;
        // Small pages would cost a TLB miss for every other frame. A child process would make the
        // pages copy-on-write, and so part ours from the kernel's.
        for advice in [Advice::LinuxHugepage, Advice::LinuxDontFork] {
            // SAFETY: neither advice changes the contents.
            let _ = unsafe { madvise(start, mapped, advice) };
        }
        let skip = start.addr().next_multiple_of(HUGE_PAGE_BYTES) - start.addr();
        Ok(Self { mapping: Mapping::new(start, mapped), skip, len })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn pointer(&self, offset: usize) -> *mut u8 {
        self.mapping.start.as_ptr().wrapping_add(self.skip).wrapping_add(offset)
    }

    /// `None` if the range is not within the frames.
    ///
    /// # Safety
    ///
    /// Neither the kernel nor a thread may write to the range while the result lives.
    #[inline]
    pub unsafe fn read(&self, offset: usize, len: usize) -> Option<&[u8]> {
        let is_within = offset.checked_add(len)? <= self.len;
        // SAFETY: the range is mapped, and the caller promises that it stays as it is.
        is_within.then(|| unsafe { std::slice::from_raw_parts(self.pointer(offset), len) })
    }

    /// # Safety
    ///
    /// Neither the kernel nor another reference may use the range while the result lives.
    #[inline]
    #[expect(clippy::mut_from_ref, reason = "the rings, not the borrow, say whose a frame is")]
    pub unsafe fn write<const N: usize>(&self, offset: usize) -> &mut [u8; N] {
        assert!(offset <= self.len && N <= self.len - offset);
        // SAFETY: the range is mapped, and the caller promises that it is the only user.
        unsafe { &mut *self.pointer(offset).cast() }
    }

    /// Starts loading the cache line at `offset`.
    #[inline]
    pub fn prefetch(&self, offset: usize) {
        let _line = self.pointer(offset);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is harmless.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line.cast());
        }
    }
}

/// An entry of a receive or transmit ring: `xdp_desc`.
#[repr(C)]
pub struct Descriptor {
    pub offset: AtomicU64,
    pub len: AtomicU32,
    pub options: AtomicU32,
}

/// # Safety
///
/// The type must consist of atomic integers, since the kernel may write any bits at any time.
pub unsafe trait Entry: Sync {}
// SAFETY: it is an atomic integer.
unsafe impl Entry for AtomicU64 {}
// SAFETY: it is three atomic integers, without padding.
unsafe impl Entry for Descriptor {}

/// A ring between us and the kernel. Both positions count up and wrap at 2^32.
pub struct Ring<T> {
    mapping: Mapping,
    layout: libc::xdp_ring_offset,
    mask: u32,
    entries: std::marker::PhantomData<T>,
}

impl<T: Entry> Ring<T> {
    /// Maps the ring that `socket` has at `page_offset`. The kernel refuses a length beyond it.
    pub fn map(
        socket: BorrowedFd<'_>,
        page_offset: u64,
        layout: libc::xdp_ring_offset,
        size: u32,
    ) -> io::Result<Self> {
        let words = [layout.producer, layout.consumer, layout.flags];
        assert!(size.is_power_of_two() && layout.desc.is_multiple_of(8));
        assert!(words.iter().all(|&at| at.is_multiple_of(4) && at < layout.desc));
        let len = layout.desc as usize + size as usize * size_of::<T>();
        let flags = MapFlags::SHARED | MapFlags::POPULATE;
        // SAFETY: the kernel chooses the place, so nothing is replaced.
        let start = unsafe { mmap(ptr::null_mut(), len, READ_WRITE, flags, socket, page_offset) }?;
        let mapping = Mapping::new(start, len);
        Ok(Self { mapping, layout, mask: size - 1, entries: std::marker::PhantomData })
    }

    #[inline]
    pub fn entry(&self, position: u32) -> &T {
        let at = self.layout.desc as usize + (position & self.mask) as usize * size_of::<T>();
        // SAFETY: `map` mapped `mask + 1` aligned entries, and any bits are an `Entry`.
        unsafe { self.mapping.start.add(at).cast().as_ref() }
    }

    /// The position after the last entry that has been filled.
    #[inline]
    pub fn producer(&self) -> &AtomicU32 {
        self.word(self.layout.producer)
    }

    /// The position of the first entry that has not been taken.
    #[inline]
    pub fn consumer(&self) -> &AtomicU32 {
        self.word(self.layout.consumer)
    }

    /// Whether the kernel will not look at the ring again without a system call.
    #[inline]
    pub fn needs_wakeup(&self) -> bool {
        self.word(self.layout.flags).load(Relaxed) & libc::XDP_RING_NEED_WAKEUP != 0
    }

    #[inline]
    fn word(&self, at: u64) -> &AtomicU32 {
        // SAFETY: `map` checked that each of the three words is aligned and before the entries.
        unsafe { self.mapping.start.add(at as usize).cast().as_ref() }
    }
}
