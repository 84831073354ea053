//! The codecs, against the protocol's layouts.

mod bit_streams;
mod fields;
mod layouts;
mod snapshots;
mod tables;
