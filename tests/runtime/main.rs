//! The runtime over real sockets and threads.

mod lost_wake_up;
mod sockets;
