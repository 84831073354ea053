//! An allocator that counts, for each thread apart.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

const NOT_INSTALLED: &str = "nothing is counted without count_allocations!()";

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
}

/// How often this thread has allocated, or grown an allocation.
pub fn allocations() -> u64 {
    assert!(ALLOCATIONS.get() > 0, "{NOT_INSTALLED}");
    ALLOCATIONS.get()
}

/// Bytes that this thread has allocated, less those that it has freed.
pub fn live_bytes() -> isize {
    assert!(ALLOCATIONS.get() > 0, "{NOT_INSTALLED}");
    LIVE_BYTES.get()
}

/// The allocator. A test program installs it with [`count_allocations`](crate::count_allocations).
pub struct Counting;

/// Makes [`Counting`] the program's allocator.
#[macro_export]
macro_rules! count_allocations {
    () => {
        #[global_allocator]
        static ALLOCATOR: $crate::allocations::Counting = $crate::allocations::Counting;
    };
}

// SAFETY: the system allocator does all the work, and the counters do not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
        // SAFETY: the caller's promises are the ones that `System` asks for.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size() as isize);
        // SAFETY: `pointer` came from `System`, through `alloc`.
        unsafe { System.dealloc(pointer, layout) }
    }
}
