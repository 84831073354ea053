//! A value for each peer. Peers choose their addresses, so the hash is the standard, keyed one.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::net::SocketAddr;

use super::peer::PeerKey;
use crate::cache::prefetch;

/// Proxies' clients have a table of their own, so that their long keys cost the others nothing.
pub struct PeerMap<T> {
    direct: HashMap<DirectKey, T>,
    proxied: HashMap<PeerKey, T>,
}

#[derive(PartialEq, Eq)]
struct DirectKey(SocketAddr);

impl Hash for DirectKey {
    /// The derived hash feeds an address in three pieces, which takes twice as long.
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self.0 {
            SocketAddr::V4(it) => {
                hasher.write_u64(u64::from(it.ip().to_bits()) << 16 | u64::from(it.port()));
            }
            SocketAddr::V6(it) => (it.ip().to_bits(), it.port()).hash(hasher),
        }
    }
}

impl<T> PeerMap<T> {
    pub fn new() -> Self {
        Self { direct: HashMap::new(), proxied: HashMap::new() }
    }

    pub fn get(&self, peer: PeerKey) -> Option<&T> {
        match peer.claimed {
            None => self.direct.get(&DirectKey(peer.socket)),
            Some(_) => self.proxied.get(&peer),
        }
    }

    #[inline]
    pub fn get_mut(&mut self, peer: PeerKey) -> Option<&mut T> {
        match peer.claimed {
            None => self.direct.get_mut(&DirectKey(peer.socket)),
            Some(_) => self.proxied.get_mut(&peer),
        }
    }

    pub fn insert(&mut self, peer: PeerKey, value: T) {
        match peer.claimed {
            None => self.direct.insert(DirectKey(peer.socket), value),
            Some(_) => self.proxied.insert(peer, value),
        };
    }

    pub fn remove(&mut self, peer: PeerKey) -> Option<T> {
        match peer.claimed {
            None => self.direct.remove(&DirectKey(peer.socket)),
            Some(_) => self.proxied.remove(&peer),
        }
    }

    pub fn len(&self) -> usize {
        self.direct.len() + self.proxied.len()
    }

    /// Starts loading the entries of those who connect directly.
    pub fn prefetch(&self) {
        for (key, value) in &self.direct {
            prefetch(key);
            prefetch(value);
        }
    }
}
