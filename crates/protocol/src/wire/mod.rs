//! Protocol 24 to the bit: codecs that hold no connection state.

pub mod bits;
pub mod compression;
pub mod connectionless;
pub mod coord;
pub mod datagram;
pub mod demo;
pub mod distant;
pub mod entities;
pub mod entity;
mod error;
pub mod features;
pub(crate) mod fields;
pub mod game_event;
pub mod message;
pub mod prop;
pub mod query;
pub mod request;
pub mod schema;
pub mod send_table;
pub mod snapshot;
pub mod string_table;
pub mod user_message;
pub mod usercmd;

pub use error::WireError;
