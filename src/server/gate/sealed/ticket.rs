//! A ticket: a JWT in which a studio's back end says who a player is.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use headwater_protocol::seal::PublicKey;
use ring::digest::{SHA256, digest};
use serde_json::Value;

use super::issuers::IssuerKeys;
use crate::server::gate::admission::require;
use crate::server::stats::Refusal;

/// How far off a ticket's end may be. Until then its use has to be remembered.
pub const MAX_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
/// The longest `sub`.
pub const MAX_SUBJECT_BYTES: usize = 128;
/// How far ahead of ours the issuer's clock may be.
const CLOCK_SLACK: Duration = Duration::from_secs(60);
/// Used tickets that are remembered: this many, and four more for each slot.
const MIN_REMEMBERED: usize = 65_536;

/// A hash of `sub` and `jti`.
type TicketId = [u8; 16];

pub struct Ticket {
    pub subject: String,
    /// As JSON.
    pub claims: String,
    /// Since 1970.
    expiry: Duration,
    /// `None` if its `cnf` names a key, so that its use needs no remembering.
    id: Option<TicketId>,
}

impl Ticket {
    /// `player` is the key that has presented it, and `server` ours.
    pub fn verify(
        token: &[u8],
        issuers: &IssuerKeys,
        (player, server): (PublicKey, PublicKey),
        unix_time: Duration,
    ) -> Result<Self, Refusal> {
        let claims = str::from_utf8(token).ok().and_then(|token| issuers.claims_of(token));
        let claims = claims.ok_or(Refusal::TicketSignature)?;
        let text = |name| {
            claims[name].as_str().filter(|text| !text.is_empty()).ok_or(Refusal::TicketClaims)
        };
        let time = |name| {
            let seconds = claims[name].as_f64().map(|it: f64| it.clamp(0.0, 1e18));
            seconds.map(Duration::from_secs_f64).ok_or(Refusal::TicketClaims)
        };
        let (subject, id, expiry) = (text("sub")?, text("jti")?, time("exp")?);
        require(subject.len() <= MAX_SUBJECT_BYTES, Refusal::TicketClaims)?;

        let audience =
            claims["aud"].as_array().map_or(std::slice::from_ref(&claims["aud"]), Vec::as_slice);
        require(audience.iter().any(|name| names(name, server)), Refusal::TicketOtherServer)?;
        require(unix_time < expiry, Refusal::TicketExpired)?;
        require(expiry <= unix_time + MAX_LIFETIME + CLOCK_SLACK, Refusal::TicketLifetime)?;
        if claims.get("nbf").is_some() {
            require(time("nbf")? <= unix_time + CLOCK_SLACK, Refusal::TicketEarly)?;
        }
        let holder = claims.get("cnf");
        require(holder.is_none_or(|holder| confirms(holder, player)), Refusal::TicketOtherPlayer)?;

        let hash = digest(&SHA256, format!("{subject:?}{id:?}").as_bytes());
        let id = hash.as_ref().first_chunk().copied().filter(|_| holder.is_none());
        Ok(Self { subject: subject.to_owned(), claims: claims.to_string(), expiry, id })
    }
}

fn names(text: &Value, key: PublicKey) -> bool {
    text.as_str().is_some_and(|text| text.parse() == Ok(key))
}

/// `cnf` has the key as a JWK (RFC 7800), or its thumbprint (RFC 7638) as `jkt`.
fn confirms(holder: &Value, player: PublicKey) -> bool {
    let jwk = format!(r#"{{"crv":"X25519","kty":"OKP","x":"{player}"}}"#);
    names(&holder["jwk"]["x"], player)
        || holder["jkt"] == URL_SAFE_NO_PAD.encode(digest(&SHA256, jwk.as_bytes()))
}

/// The key that first used each ticket, until the ticket ends.
pub struct UsedTickets {
    users: HashMap<TicketId, (PublicKey, Duration)>,
    by_expiry: BTreeSet<(Duration, TicketId)>,
    capacity: usize,
}

impl UsedTickets {
    pub fn new(slots: usize) -> Self {
        let capacity = MIN_REMEMBERED + 4 * slots;
        Self { users: HashMap::new(), by_expiry: BTreeSet::new(), capacity }
    }

    /// Whether `player` may use `ticket` now. A full table refuses: to forget a ticket would be to
    /// let another player use it.
    pub fn check(
        &mut self,
        ticket: &Ticket,
        player: PublicKey,
        unix_time: Duration,
    ) -> Result<(), Refusal> {
        require(unix_time < ticket.expiry, Refusal::TicketExpired)?;
        while let Some(&(expiry, id)) = self.by_expiry.first()
            && expiry <= unix_time
        {
            self.by_expiry.pop_first();
            self.users.remove(&id);
        }
        match ticket.id.map(|id| self.users.get(&id)) {
            None => Ok(()),
            Some(Some(&(user, _))) => require(user == player, Refusal::TicketOtherPlayer),
            Some(None) => require(self.users.len() < self.capacity, Refusal::Overloaded),
        }
    }

    /// Call it only after [`check`](Self::check).
    pub fn bind(&mut self, ticket: &Ticket, player: PublicKey) {
        let Some(id) = ticket.id else { return };
        // An issuer may have given the same `jti` a later end.
        let (_, expiry) = self.users.entry(id).or_insert((player, ticket.expiry));
        self.by_expiry.remove(&(*expiry, id));
        *expiry = ticket.expiry.max(*expiry);
        self.by_expiry.insert((*expiry, id));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_refuses_new_tickets_and_forgets_none_before_its_end() {
        let (seconds, [ann, bob]) =
            (Duration::from_secs, [1, 2].map(|it| PublicKey::from_bytes([it; 32])));
        let ticket = |id, expiry| Ticket {
            subject: String::new(),
            claims: String::new(),
            expiry: seconds(expiry),
            id: Some([id; 16]),
        };
        let mut used = UsedTickets { capacity: 2, ..UsedTickets::new(0) };
        used.bind(&ticket(1, 10), ann);
        used.bind(&ticket(2, 20), ann);
        assert_eq!(used.check(&ticket(3, 30), bob, seconds(9)), Err(Refusal::Overloaded));
        assert_eq!(used.check(&ticket(1, 10), ann, seconds(9)), Ok(()));
        assert_eq!(used.check(&ticket(3, 30), bob, seconds(10)), Ok(()));
        assert_eq!(used.check(&ticket(2, 20), bob, seconds(19)), Err(Refusal::TicketOtherPlayer));
    }
}
