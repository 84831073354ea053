//! Whether to seal a connection, and to which key.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD_INDIFFERENT;
use headwater_protocol::seal::PublicKey;
use headwater_protocol::seal::handshake::Offer;
use serde_json::Value;

use super::{Config, Encryption, HandshakeError};

/// What a client demands of a server's key.
#[derive(Debug, Default)]
pub struct Trust {
    /// Whether to ask for a key at all.
    pub wants_seal: bool,
    needs_seal: bool,
    known: Option<PublicKey>,
    /// The servers that the ticket is for, if there is one.
    audience: Option<Vec<PublicKey>>,
}

impl Trust {
    pub fn new(config: &Config) -> Result<Self, HandshakeError> {
        let ticket = Some(config.ticket.trim()).filter(|ticket| !ticket.is_empty());
        let audience =
            ticket.map(|it| audience_of(it).ok_or(HandshakeError::BadTicket)).transpose()?;
        let needs_seal = config.encryption == Encryption::Required
            || config.server_key.is_some()
            || ticket.is_some();
        let wants_seal = needs_seal || config.encryption != Encryption::Off;
        Ok(Self { wants_seal, needs_seal, known: config.server_key, audience })
    }

    pub fn hold_to_sealing(&mut self) {
        self.needs_seal = true;
    }

    /// The offer to take, or `None` to go on in the clear. Nothing is sent to a server that fails.
    pub fn check(&self, offer: Option<Offer>) -> Result<Option<Offer>, HandshakeError> {
        let Some(offer) = offer.filter(|_| self.wants_seal) else {
            return if self.needs_seal { Err(HandshakeError::CannotSeal) } else { Ok(None) };
        };
        if let Some(known) = self.known.filter(|&known| known != offer.key) {
            return Err(HandshakeError::ServerKeyChanged { known, offered: offer.key });
        }
        if self.audience.as_ref().is_some_and(|servers| !servers.contains(&offer.key)) {
            return Err(HandshakeError::TicketForOtherServer);
        }
        Ok(Some(offer))
    }
}

/// The keys in a JWT's `aud`. Only the server checks its signature.
fn audience_of(ticket: &str) -> Option<Vec<PublicKey>> {
    let [_, claims, _] = ticket.split('.').collect::<Vec<_>>()[..] else { return None };
    let claims: Value =
        serde_json::from_slice(&URL_SAFE_NO_PAD_INDIFFERENT.decode(claims).ok()?).ok()?;
    let audience = claims.get("aud")?;
    let names = audience.as_array().map_or(std::slice::from_ref(audience), Vec::as_slice);
    Some(names.iter().filter_map(|name| name.as_str()?.parse().ok()).collect())
}
