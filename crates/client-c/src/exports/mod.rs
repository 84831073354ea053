//! The functions of the ABI.
//!
//! # Safety
//!
//! Any pointer may be null. One that is not must be aligned, and point to what its type and its
//! length say for as long as the call lasts. A text ends in a zero byte. No two overlap.
#![allow(clippy::missing_safety_doc, reason = "the module's contract is that of every function")]

pub mod connection;
pub mod events;
pub mod maps;
mod memory;
pub mod requests;
#[cfg(target_arch = "wasm32")]
mod wasm;
pub mod world;

use std::ffi::c_char;

use crate::error::{guard, last_sentence};
use crate::types::HW_ABI_VERSION;

/// The `HW_ABI_VERSION` that the library was built with.
#[unsafe(no_mangle)]
pub extern "C" fn hw_abi_version() -> i32 {
    HW_ABI_VERSION
}

/// A sentence on this thread's last error.
///
/// Like every function that gives a text, it writes as much as fits and a zero byte, and returns
/// the whole length without that byte. With a `capacity` of 0, `out` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_last_error(out: *mut c_char, capacity: usize) -> i32 {
    // SAFETY: the module's contract.
    guard(|| unsafe { memory::write_text(&last_sentence(), out, capacity) })
}
