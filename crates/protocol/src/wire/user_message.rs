//! User messages: up to 255 bytes whose meaning is the game's. Chat is the one that all games share.
//!
//! ```text
//! 4 SayText2  u8 sender's entity, u8 is chat, str format, str name, str text, two empty strs
//! ```

use std::borrow::Cow;

use super::WireError;
use super::bits::{BitReader, BitWriter};
use super::message::{id, write_sized};

/// The longest body.
pub const MAX_BYTES: usize = 255;

/// Writes an `svc_UserMessage` whose body `write` produces, or nothing if that is too long.
pub fn write(
    writer: &mut BitWriter<'_>,
    kind: u8,
    write: impl FnOnce(&mut BitWriter<'_>),
) -> Result<(), WireError> {
    let head = u64::from(id::USER_MESSAGE) | u64::from(kind) << id::BITS;
    write_sized(writer, (head, id::BITS + 8), write)
}

/// A line of chat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SayText2<'a> {
    /// The speaker's entity index, or 0 if the receiver has none for it.
    pub sender: u8,
    /// Whether it is for the speaker's team alone.
    pub is_team: bool,
    /// The speaker's name.
    pub name: Cow<'a, str>,
    /// What was said.
    pub text: Cow<'a, str>,
}

impl SayText2<'_> {
    /// Its user message kind.
    pub const KIND: u8 = 4;

    /// The tokens that HL2DM clients translate to "name: text" and "(TEAM) name: text".
    const TO_ALL: &'static str = "HL2MP_Chat_All";
    const TO_TEAM: &'static str = "HL2MP_Chat_Team";

    /// Reads a user message's body. One without arguments has its text in place of the format.
    pub fn read(mut body: BitReader<'_>) -> Result<Self, WireError> {
        let (sender, _is_chat, format) = (body.read_u8()?, body.read_u8()?, body.read_string()?);
        Ok(match (body.read_string(), body.read_string()) {
            (Ok(name), Ok(text)) if !(name.is_empty() && text.is_empty()) => Self {
                sender,
                is_team: format == Self::TO_TEAM,
                name: name.into(),
                text: text.into(),
            },
            _ => Self { sender, is_team: false, name: Cow::default(), text: format.into() },
        })
    }

    /// Writes the whole message, with the text cut to fit.
    pub fn write(&self, writer: &mut BitWriter<'_>) {
        let format = if self.is_team { Self::TO_TEAM } else { Self::TO_ALL };
        // Two bytes of head and five terminators.
        let room = MAX_BYTES - 7 - format.len();
        let name = &self.name[..self.name.floor_char_boundary(room)];
        let text = &self.text[..self.text.floor_char_boundary(room - name.len())];
        let written = write(writer, Self::KIND, |writer| {
            writer.write_bytes(&[self.sender, 1]);
            [format, name, text, "", ""].into_iter().for_each(|text| writer.write_str(text));
        });
        debug_assert_eq!(written, Ok(()));
    }
}
