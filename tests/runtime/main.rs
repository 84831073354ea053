//! The runtime over real sockets and threads.

#[path = "../support/process.rs"]
mod process;

mod lost_wake_up;
mod sockets;
