//! The messages inside net channel packets and demo frames.
//!
//! ```text
//! message  u6 id, body
//! ```
//!
//! A body has no length, so an unknown id ends the buffer. Ids above 7 depend on the direction.
//! Reading borrows every run of bits and allocates only for text, which no per-tick message has.

mod client;
pub mod id;
mod net;
mod server;
mod server_info;

use std::borrow::Cow;

pub use client::{ClientInfo, ClientMessage, EventMask};
pub use net::{NetMessage, SignonState, Tick};
pub use server::ServerMessage;
pub use server_info::{ClassInfo, ClassName, ServerInfo};

use super::WireError;
use super::bits::{BitReader, BitWriter};

/// The longest reason for a disconnection or a refusal. Source keeps it in 256 bytes, with its zero.
pub const MAX_REASON_BYTES: usize = 255;
/// The longest console command. Source keeps it in 512 bytes, with a line feed and a zero.
pub const MAX_COMMAND_BYTES: usize = 510;

/// The next message's id, passing over no-ops. `None` when only padding is left.
#[inline]
fn read_id(reader: &mut BitReader<'_>) -> Option<u8> {
    loop {
        match reader.read_bits(id::BITS).ok()? as u8 {
            id::NOP => {}
            id => return Some(id),
        }
    }
}

#[inline]
fn write_id(writer: &mut BitWriter<'_>, id: u8) {
    writer.write_bits(id.into(), id::BITS);
}

fn read_text<'a>(reader: &mut BitReader<'_>) -> Result<Cow<'a, str>, WireError> {
    reader.read_string().map(Cow::Owned)
}

/// A length in bits, itself `width` bits wide, and then that many bits.
#[inline]
pub(super) fn read_body<'a>(
    reader: &mut BitReader<'a>,
    width: u32,
) -> Result<BitReader<'a>, WireError> {
    let bit_len = reader.read_bits(width)?;
    reader.take(bit_len as usize)
}

#[inline]
pub(super) fn write_body(writer: &mut BitWriter<'_>, body: BitReader<'_>, width: u32) {
    debug_assert!(body.remaining_bits() < 1 << width, "the body outgrew its length field");
    writer.write_bits(body.remaining_bits() as u64, width);
    writer.write_remaining(body);
}

/// A length in bytes, itself `width` bits wide, and then that many bytes.
fn read_blob<'a>(reader: &mut BitReader<'a>, width: u32) -> Result<BitReader<'a>, WireError> {
    let len = reader.read_bits(width)? as usize;
    reader.take(len.saturating_mul(8))
}

fn write_blob(writer: &mut BitWriter<'_>, blob: BitReader<'_>, width: u32) {
    debug_assert!(blob.remaining_bits().is_multiple_of(8));
    writer.write_bits(blob.remaining_bits() as u64 / 8, width);
    writer.write_remaining(blob);
}

/// Writes the bits of `head`, a u11 length and the body that `write` produces; or nothing at all, if
/// that is more than 255 bytes.
#[inline]
pub(super) fn write_sized(
    writer: &mut BitWriter<'_>,
    head: (u64, u32),
    write: impl FnOnce(&mut BitWriter<'_>),
) -> Result<(), WireError> {
    const LENGTH_BITS: u32 = 11;
    let mark = writer.mark();
    writer.write_bits(head.0, head.1 + LENGTH_BITS);
    let start = writer.bit_len();
    write(writer);
    let bit_len = writer.bit_len() - start;
    if bit_len > super::user_message::MAX_BYTES * 8 {
        writer.rewind(mark);
        return Err(WireError::Overflow);
    }
    writer.patch_bits(start - LENGTH_BITS as usize, bit_len as u64, LENGTH_BITS);
    Ok(())
}
