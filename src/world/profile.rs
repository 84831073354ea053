//! Who a player is, as opposed to what it is doing.

use std::net::SocketAddr;

use headwater_protocol::seal::PublicKey;
use headwater_protocol::text::plain_text;

/// A player's identity. A change of name or address makes a new profile.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// At most [`Profile::MAX_NAME_BYTES`] long, never empty, without quotes or control characters.
    /// The server makes it unlike that of any other player.
    pub name: String,
    /// Names the player in events, logs and `status`. Unique among those connected.
    pub user_id: u16,
    /// The `n` of `[U:1:n]`. It derives from a credential that the client chooses.
    pub account: u32,
    /// Where the client's datagrams come from.
    pub address: SocketAddr,
    /// The key that the client has proved, if its connection is sealed. Give privileges by this or
    /// by `subject`, and never by `account`.
    pub key: Option<PublicKey>,
    /// The `sub` of its ticket: at most 128 bytes, as the issuer wrote them.
    pub subject: Option<String>,
    /// All the claims of its ticket, as a JSON object.
    pub claims: Option<String>,
    /// Whether the game makes its commands. A bot has no key, account 0 and the address 0.0.0.0.
    pub is_bot: bool,
}

impl Profile {
    /// What a `userinfo` row holds, less the terminator.
    pub const MAX_NAME_BYTES: usize = 31;

    /// A profile with `name` made safe to show.
    pub fn new(name: &str, user_id: u16, account: u32, address: SocketAddr) -> Self {
        let name = plain_text(&name.replace('"', "'"), Self::MAX_NAME_BYTES);
        let name = if name.is_empty() { "unnamed".to_owned() } else { name };
        Self {
            name,
            user_id,
            account,
            address,
            key: None,
            subject: None,
            claims: None,
            is_bot: false,
        }
    }

    /// Its port tells it from other bots.
    pub(crate) fn of_bot(user_id: u16) -> Self {
        Self {
            is_bot: true,
            ..Self::new(&format!("Bot {user_id}"), user_id, 0, ([0; 4], user_id).into())
        }
    }

    /// Its id as `status`, logs and clients have it.
    pub(crate) fn id_text(&self) -> String {
        if self.is_bot { "BOT".to_owned() } else { format!("[U:1:{}]", self.account) }
    }

    pub(crate) fn renamed(&self, name: &str) -> Self {
        Self {
            name: Self::new(name, self.user_id, self.account, self.address).name,
            ..self.clone()
        }
    }
}
