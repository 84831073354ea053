//! Protocol 24 to the bit: codecs that hold no connection state.

pub mod bits;
pub mod compression;
pub mod connectionless;
pub mod datagram;
mod error;
mod fields;
pub mod query;

pub use error::WireError;
