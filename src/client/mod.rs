//! The client without its I/O.
