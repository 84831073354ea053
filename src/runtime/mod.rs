//! Threads, sockets and clocks: everything that turns the sans-I/O server into a running one.

pub mod bell;
pub mod clock;
pub mod cpus;
mod error;
pub mod io;
pub mod reactor;

pub use error::Error;
