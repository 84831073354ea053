//! Asks the processor for memory ahead of its use.
//!
//! Between two turns of one client, the kernel moves a megabyte of datagrams through the caches.
//! So every turn starts cold, and waiting for memory would be most of what it costs.

#![allow(unsafe_code)]

const LINE_BYTES: usize = 64;

/// Starts loading all of `value`, and returns at once.
#[inline(always)]
pub fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    // Its alignment is known at compile time, and may show that it lies within one line.
    let is_in_one_line = size_of_val(value) <= align_of_val(value).min(LINE_BYTES);
    let skew = if is_in_one_line { 0 } else { start.addr() % LINE_BYTES };
    for line in 0..(skew + size_of_val(value)).div_ceil(LINE_BYTES) {
        prefetch_line(start.wrapping_add(line * LINE_BYTES));
    }
}

/// Starts finding the page that `value` begins in.
///
/// A prefetch does not return at once if the processor has forgotten the page, and in a virtual
/// machine finding one takes about 100 ns. But it can look for several at a time, so call this for
/// several in a row.
#[inline(always)]
pub fn prefetch_page<T: ?Sized>(value: &T) {
    prefetch_line(std::ptr::from_ref(value).cast());
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn prefetch_line(address: *const u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is harmless.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_line(_: *const u8) {}
