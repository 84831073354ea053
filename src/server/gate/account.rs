//! The account that a credential stands for.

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
