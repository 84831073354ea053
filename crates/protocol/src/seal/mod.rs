//! Sealed connections: a Noise handshake in the connect and accept packets, and an envelope around
//! each datagram after them. `docs/protocol.md` gives every byte.
//!
//! Nothing here is new cryptography. `snow` runs the handshake, and each end brings its own
//! AES-256-GCM as a [`Cipher`].

pub mod envelope;
pub mod handshake;
mod keys;
mod window;

pub use envelope::Cipher;
pub use keys::{BadKey, KeyPair, PublicKey};
pub use window::ReplayWindow;
