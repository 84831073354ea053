//! The user data of a `userinfo` row: 132 bytes, little-endian, texts filled with zeros.
//!
//! ```text
//!   0 name, 32 bytes    36 id text, 33 bytes    76 friends name, 32 bytes    112 4 × u32 custom file CRC
//!  32 s32 user id       72 u32 friends id      108 u8 bot, SourceTV, replay  128 u8 files downloaded
//! ```

use std::borrow::Cow;
use std::ops::Range;

const NAME: Range<usize> = 0..32;
const USER_ID: Range<usize> = 32..36;
const ID_TEXT: Range<usize> = 36..69;
const IS_BOT: usize = 108;

/// Who holds a player slot.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UserInfo<'a> {
    /// The player's name; 31 bytes travel.
    pub name: Cow<'a, str>,
    /// The number by which game events and the console know the player.
    pub user_id: u32,
    /// The player's lasting id; 32 bytes travel.
    pub id_text: Cow<'a, str>,
    /// Whether the server itself plays this player.
    pub is_bot: bool,
}

impl<'a> UserInfo<'a> {
    /// Length of a record.
    pub const BYTES: usize = 132;

    /// Reads a record; `None` for an empty slot.
    pub fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        let text = |range: Range<usize>| {
            Some(String::from_utf8_lossy(bytes.get(range)?.split(|&byte| byte == 0).next()?))
        };
        Some(Self {
            name: text(NAME)?,
            user_id: Self::user_id_of(bytes)?,
            id_text: text(ID_TEXT)?,
            is_bot: *bytes.get(IS_BOT)? != 0,
        })
    }

    /// Reads only the user id of a record.
    pub fn user_id_of(bytes: &[u8]) -> Option<u32> {
        Some(u32::from_le_bytes(bytes.get(USER_ID)?.try_into().ok()?))
    }

    /// The record. A text that is too long is cut between characters.
    pub fn to_bytes(&self) -> [u8; UserInfo::BYTES] {
        let mut bytes = [0; UserInfo::BYTES];
        for (range, text) in [(NAME, &self.name), (ID_TEXT, &self.id_text)] {
            let len = text.floor_char_boundary(range.len() - 1);
            bytes[range][..len].copy_from_slice(&text.as_bytes()[..len]);
        }
        bytes[USER_ID].copy_from_slice(&self.user_id.to_le_bytes());
        bytes[IS_BOT] = self.is_bot.into();
        bytes
    }
}
