//! Threads, sockets and clocks.
