//! The X25519 keys by which players and servers are known.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_PAD_INDIFFERENT, URL_SAFE_NO_PAD};
use curve25519_dalek::MontgomeryPoint;
use sha2::{Digest, Sha256};

/// A text is no key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a key is 43 characters of base64url")]
#[non_exhaustive]
pub struct BadKey;

/// Who a player or a server is. As text it is 43 characters of base64url.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    /// The key with these bytes.
    pub const fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// Its bytes.
    pub const fn to_bytes(self) -> [u8; 32] {
        self.0
    }

    /// What stands in for the CD key of a player who gives none, and so decides its `[U:1:n]`.
    #[doc(hidden)]
    pub fn cd_key(self) -> u128 {
        u128::from_be_bytes(*Sha256::digest(self.0).first_chunk().expect("a digest has 32 bytes"))
    }
}

impl FromStr for PublicKey {
    type Err = BadKey;

    fn from_str(text: &str) -> Result<Self, BadKey> {
        decode(text).map(Self)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&URL_SAFE_NO_PAD.encode(self.0))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "PublicKey({self})")
    }
}

/// A secret key and its [`PublicKey`]. `Debug` shows only the public one.
#[derive(Clone)]
pub struct KeyPair {
    secret: [u8; 32],
    public: PublicKey,
}

impl KeyPair {
    /// A new pair, from the system's randomness.
    pub fn generate() -> std::io::Result<Self> {
        let mut secret = [0; _];
        getrandom::fill(&mut secret).map_err(|error| std::io::Error::other(error.to_string()))?;
        Ok(Self::from_secret(secret))
    }

    /// The pair whose [`secret`](Self::secret) was stored.
    pub fn from_secret(secret: [u8; 32]) -> Self {
        Self { secret, public: PublicKey(MontgomeryPoint::mul_base_clamped(secret).to_bytes()) }
    }

    /// What to store. Whoever has it is this player.
    pub fn secret(&self) -> [u8; 32] {
        self.secret
    }

    /// What others know it by.
    pub fn public(&self) -> PublicKey {
        self.public
    }

    /// The secret in base64url.
    #[doc(hidden)]
    pub fn secret_text(&self) -> String {
        URL_SAFE_NO_PAD.encode(self.secret)
    }

    #[doc(hidden)]
    pub fn from_secret_text(text: &str) -> Result<Self, BadKey> {
        decode(text).map(Self::from_secret)
    }
}

impl fmt::Debug for KeyPair {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("KeyPair").field("public", &self.public).finish_non_exhaustive()
    }
}

/// Takes both alphabets of base64, with or without padding, since other tools print either.
fn decode(text: &str) -> Result<[u8; 32], BadKey> {
    let bytes = STANDARD_PAD_INDIFFERENT.decode(text.trim().replace('-', "+").replace('_', "/"));
    bytes.ok().and_then(|bytes| bytes.try_into().ok()).ok_or(BadKey)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Alice's pair in RFC 7748, section 6.1.
    #[test]
    fn a_known_secret_gives_its_public_key_and_is_never_shown() {
        let pair =
            KeyPair::from_secret_text("dwdtCnMYpX08FsFyUbJmRd9ML4frwJkqsXf7pR25LCo").unwrap();
        let public = "hSDwCYkwp1R0i33ctD73Wg2_Og0mOBr066SpjqqbTmo";
        assert_eq!(format!("{pair:?}"), format!("KeyPair {{ public: PublicKey({public}), .. }}"));
        assert_eq!(format!(" {}=\r\n", public.replace('_', "/")).parse(), Ok(pair.public()));
        assert_eq!(public[1..].parse::<PublicKey>(), Err(BadKey));
    }
}
