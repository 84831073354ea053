//! The public keys of those who sign tickets.

use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;

/// A ticket without a `kid` is tried against each.
const MAX_KEYS: usize = 16;

struct IssuerKey {
    id: Option<String>,
    algorithm: Algorithm,
    key: DecodingKey,
}

/// The keys of a JWKS file. The default has none.
#[derive(Default)]
pub struct IssuerKeys(Vec<IssuerKey>);

impl IssuerKeys {
    /// Reads a JWKS, or a single JWK. Also returns why any of its keys is left out.
    pub fn parse(text: &str) -> Result<(Self, Vec<String>), String> {
        let file: Value =
            serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
        let entries = match file.get("keys") {
            Some(Value::Array(entries)) => entries.as_slice(),
            None if file.get("kty").is_some() => std::slice::from_ref(&file),
            _ => return Err("it has no list \"keys\"".to_owned()),
        };
        let (mut keys, mut left_out) = (Vec::new(), Vec::new());
        for (number, entry) in (1..).zip(entries) {
            match IssuerKey::parse(entry) {
                Ok(key) => keys.push(key),
                Err(cause) => left_out.push(format!("key {number} is left out: {cause}")),
            }
        }
        if keys.len() > MAX_KEYS {
            return Err(format!("it has more than {MAX_KEYS} keys"));
        }
        Ok((Self(keys), left_out))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The claims of a token that one of the keys has signed. It checks none of them.
    pub(super) fn claims_of(&self, token: &str) -> Option<Value> {
        let header = jsonwebtoken::decode_header(token).ok()?;
        let mut validation = Validation::new(header.alg);
        validation.required_spec_claims.clear();
        (validation.validate_exp, validation.validate_aud) = (false, false);
        let fits = |key: &&IssuerKey| {
            key.algorithm == header.alg
                && (key.id.is_none() || header.kid.is_none() || key.id == header.kid)
        };
        let decode = |key: &IssuerKey| jsonwebtoken::decode(token, &key.key, &validation).ok();
        Some(self.0.iter().filter(fits).find_map(decode)?.claims)
    }
}

impl IssuerKey {
    fn parse(entry: &Value) -> Result<Self, &'static str> {
        const WRONG_KIND: &str = "only Ed25519 and P-256 keys are taken";
        if entry.get("d").is_some() {
            return Err("it has its secret half, \"d\", which a server must not hold");
        }
        let jwk: Jwk = serde_json::from_value(entry.clone()).map_err(|_| WRONG_KIND)?;
        let algorithm = match &jwk.algorithm {
            AlgorithmParameters::OctetKeyPair(it) if it.curve == EllipticCurve::Ed25519 => {
                Algorithm::EdDSA
            }
            AlgorithmParameters::EllipticCurve(it) if it.curve == EllipticCurve::P256 => {
                Algorithm::ES256
            }
            _ => return Err(WRONG_KIND),
        };
        let key = DecodingKey::from_jwk(&jwk)
            .map_err(|_| "its numbers are not base64url without padding")?;
        Ok(Self { id: jwk.common.key_id, algorithm, key })
    }
}

impl std::fmt::Debug for IssuerKeys {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} issuer keys", self.count())
    }
}
