//! Protocol 24 to the bit: codecs that hold no connection state.

pub mod bits;
mod error;

pub use error::WireError;
