//! What a sealed connection proves, as the target of a ban.

use std::fmt::{self, Display};
use std::str::FromStr;

use arrayvec::ArrayString;
use headwater_protocol::seal::PublicKey;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::target::{Account, BanTarget};
use crate::server::gate::{MAX_SUBJECT_BYTES, account_of_key};
use crate::world::profile::Profile;

/// A subject is another's text, and ends up in a file of commands.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'@').remove(b'|').remove(b':');

/// `key:` and a public key, or `sub:` and a ticket's subject with percent escapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Identity {
    Key(PublicKey),
    Subject(ArrayString<MAX_SUBJECT_BYTES>),
}

impl Identity {
    pub fn all_of(player: &Profile) -> impl Iterator<Item = Self> {
        let subject =
            player.subject.as_deref().and_then(|it| it.try_into().ok()).map(Self::Subject);
        player.key.map(Self::Key).into_iter().chain(subject)
    }

    /// Whether `text` is meant as one, be it well formed or not.
    pub fn is_meant_by(text: &str) -> bool {
        text.get(..4)
            .is_some_and(|kind| ["key:", "sub:"].iter().any(|it| kind.eq_ignore_ascii_case(it)))
    }
}

/// The id that a player claims, and the one that follows from its key. A ban on either holds.
pub fn accounts_of(player: &Profile) -> impl Iterator<Item = Account> {
    [player.account].into_iter().chain(player.key.map(account_of_key)).map(Account)
}

impl BanTarget for Identity {
    const COMMANDS: &[&str] = &["banid"];
    const FILE: &str = "banned_keys.cfg";
    const HEADING: &str = "Key";
    const FIRST_LINE: &str = "// headwater-bans 1\n";
}

impl FromStr for Identity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, value) = text.split_once(':').unwrap_or_default();
        let subject = || {
            let subject =
                percent_decode_str(value).decode_utf8().ok().filter(|it| !it.is_empty())?;
            ArrayString::from(&subject).ok().map(Self::Subject)
        };
        let identity = match kind.to_ascii_lowercase().as_str() {
            "key" => value.parse().ok().map(Self::Key),
            "sub" => subject(),
            _ => None,
        };
        identity
            .ok_or_else(|| format!("\"{text}\" is not a key or a subject as `whois` shows them"))
    }
}

impl Display for Identity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => write!(out, "key:{key}"),
            Self::Subject(subject) => write!(out, "sub:{}", utf8_percent_encode(subject, ESCAPED)),
        }
    }
}
