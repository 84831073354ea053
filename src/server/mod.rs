//! The server without its I/O: gate, shards and host.
