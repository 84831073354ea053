//! The Headwater client behind a C ABI. The page runs it too, compiled to wasm.
//!
//! It is free of I/O: the host owns the socket, the clock and the drawing. `include/headwater.h`
//! is generated from [`exports`] and [`types`], and `docs/bindings.md` is the manual.
//!
//! Handles are numbers that are never given out twice, so a stale one is an error and not a
//! dangling pointer. Only [`exports`] touches the host's memory.

mod error;
mod event;
#[allow(unsafe_code, reason = "it exports symbols and follows the host's pointers")]
pub mod exports;
mod handles;
mod session;
mod settings;
pub mod types;
