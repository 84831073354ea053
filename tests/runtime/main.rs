//! The runtime over real sockets and threads, in the real binary where that can show it.

mod deployment;
mod embedding;
mod hosts;
mod lifecycle;
mod lost_wake_up;
mod observability;
mod player;
mod sockets;
mod start_up;
mod supervisors;
mod tv;
mod xdp;
mod xdp_rings;
