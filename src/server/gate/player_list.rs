//! The players of a whitelist, or those for whom slots are kept.

use std::collections::HashSet;
use std::net::IpAddr;

use headwater_protocol::seal::PublicKey;

use super::addresses::AddressSet;

/// It holds no ids, since a client can claim any.
#[derive(Debug, Default)]
pub struct PlayerList {
    pub addresses: AddressSet,
    pub keys: HashSet<PublicKey>,
    pub subjects: HashSet<String>,
    /// Of all three kinds.
    pub entries: usize,
}

/// What a connect has proved beside its address. A plain one has proved nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Proofs<'a> {
    pub key: Option<PublicKey>,
    pub subject: Option<&'a str>,
}

impl PlayerList {
    pub(super) fn contains(&self, address: IpAddr, proofs: Proofs<'_>) -> bool {
        self.addresses.contains(address)
            || proofs.key.is_some_and(|key| self.keys.contains(&key))
            || proofs.subject.is_some_and(|subject| self.subjects.contains(subject))
    }
}
