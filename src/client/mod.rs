//! The client without its I/O.

pub mod handshake;
