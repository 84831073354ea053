//! The account that a credential stands for.

use headwater_protocol::seal::PublicKey;
use md5::{Digest, Md5};

/// The `n` of `[U:1:n]` for a hashed CD key; `None` unless that is 32 hex characters.
///
/// It is hashed again because ids are public, and has 31 bits because tools read it as signed.
pub fn account_of(cd_key: &[u8]) -> Option<u32> {
    let key: [u8; 32] = cd_key.try_into().ok()?;
    let digest = Md5::digest(key.map(|digit| digit.to_ascii_lowercase()));
    let account = u32::from_le_bytes(*digest.first_chunk()?) >> 1;
    key.iter().all(u8::is_ascii_hexdigit).then_some(account.max(1))
}

/// The account of a player who gives no CD key beside its own key.
pub fn account_of_key(key: PublicKey) -> u32 {
    account_of(format!("{:032x}", key.cd_key()).as_bytes()).expect("that is 32 hex characters")
}
