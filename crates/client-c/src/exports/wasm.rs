//! What only a wasm host needs: room in the module's memory, and a way to give it random numbers.
//!
//! Build with `--cfg getrandom_backend="custom"`. `env.random_fill` is then the only import.

use std::alloc::{Layout, alloc, dealloc};

#[link(wasm_import_module = "env")]
unsafe extern "C" {
    fn random_fill(start: *mut u8, length: usize);
}

#[unsafe(no_mangle)]
unsafe extern "Rust" fn __getrandom_v03_custom(
    start: *mut u8,
    length: usize,
) -> Result<(), getrandom::Error> {
    // SAFETY: getrandom passes a buffer of that length, which the host fills.
    unsafe { random_fill(start, length) };
    Ok(())
}

fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.max(1), align_of::<f64>()).ok()
}

/// Room for any of the ABI's types, or null.
#[unsafe(no_mangle)]
extern "C" fn hw_alloc(bytes: usize) -> *mut u8 {
    // SAFETY: the layout is not empty.
    layout(bytes).map_or(std::ptr::null_mut(), |layout| unsafe { alloc(layout) })
}

/// `start` is from `hw_alloc(bytes)`.
#[unsafe(no_mangle)]
unsafe extern "C" fn hw_free(start: *mut u8, bytes: usize) {
    if let Some(layout) = layout(bytes) {
        // SAFETY: the host says that it was allocated with this layout.
        unsafe { dealloc(start, layout) };
    }
}
