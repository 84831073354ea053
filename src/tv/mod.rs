//! The whole match as a stream, for recordings and relays, and the cameras that watch it.
//!
//! ```text
//! Frame ── capture ──► MatchFrame ── Encoder ──► Record ──► a file, or a DelayLog and a socket
//! Frame ◄── Replay ─── MatchFrame ◄── Decoder ── Record ◄──
//! ```
//!
//! The stream holds state and not inputs, so nothing here needs the game. `docs/recordings.md`
//! gives every byte.

pub mod camera;
pub mod camera_props;
pub mod capture;
pub mod delay;
mod entity_coding;
mod fields;
pub mod header;
pub mod layout;
pub mod match_frame;
mod notice_coding;
mod playhead;
pub mod record;
pub mod recording;
pub mod replay;
mod replayed_class;
mod replayed_world;
pub mod stream;
