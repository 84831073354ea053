//! Signs tickets without the library that checks them.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::signature::{Ed25519KeyPair, KeyPair};

pub struct Issuer(Ed25519KeyPair);

impl Issuer {
    pub fn new(seed: u8) -> Self {
        Self(Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap())
    }

    pub fn jwks(&self) -> String {
        let x = URL_SAFE_NO_PAD.encode(self.0.public_key());
        format!(r#"{{"keys": [{{"kty": "OKP", "crv": "Ed25519", "x": "{x}"}}]}}"#)
    }

    pub fn sign(&self, claims: impl AsRef<[u8]>) -> String {
        self.sign_as(r#"{"alg":"EdDSA"}"#, claims)
    }

    pub fn sign_as(&self, header: &str, claims: impl AsRef<[u8]>) -> String {
        let message =
            [header.as_bytes(), claims.as_ref()].map(|it| URL_SAFE_NO_PAD.encode(it)).join(".");
        format!("{message}.{}", URL_SAFE_NO_PAD.encode(self.0.sign(message.as_bytes())))
    }
}
