//! What the gates, the handshaker and a shard share of one sealed connection. None of it has a lock.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};

use arc_swap::ArcSwapOption;
use headwater_protocol::seal::envelope::{self, CONTROL_BIT, Control, TAG_BYTES};
use headwater_protocol::seal::handshake::SessionKeys;
use headwater_protocol::seal::{Cipher, ReplayWindow};
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};

use crate::cache::{prefetch, prefetch_page};
use crate::server::gate::peer::Peer;
use crate::server::gate::routes::Budget;
use crate::server::link::ConnectionId;
use crate::server::stats::{Dropped, Refusal};

/// From `ring`, which takes half the time of pure Rust.
struct Aes(LessSafeKey);

impl Aes {
    fn new(key: &[u8; 32]) -> Self {
        Self(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).expect("it has 256 bits")))
    }
}

impl Cipher for Aes {
    #[inline]
    fn encrypt(&self, nonce: [u8; 12], header: &[u8], text: &mut [u8]) -> [u8; TAG_BYTES] {
        let nonce = Nonce::assume_unique_for_key(nonce);
        let tag = self.0.seal_in_place_separate_tag(nonce, Aad::from(header), text);
        let tag = tag.expect("a datagram is far below AES-GCM's limit");
        tag.as_ref().try_into().expect("AES-GCM's tag has 16 bytes")
    }

    #[inline]
    fn decrypt(
        &self,
        nonce: [u8; 12],
        header: &[u8],
        text: &mut [u8],
        tag: [u8; TAG_BYTES],
    ) -> bool {
        let nonce = Nonce::assume_unique_for_key(nonce);
        self.0.open_in_place_separate_tag(nonce, Aad::from(header), tag.into(), text, 0..).is_ok()
    }
}

/// What the handshaker has made of a connection.
#[derive(Clone, Copy, Debug)]
pub(super) enum Outcome {
    Admitted { shard: u16, connection: ConnectionId },
    Refused(Refusal),
}

/// The gates write its first half for each datagram. The shard reads the second.
#[repr(C, align(64))]
pub struct SealedLink {
    pub(super) inbound: Inbound,
    outbound: Outbound,
    control_counter: AtomicU64,
    /// Moves so far. A path challenge is good for one.
    pub(super) moves: AtomicU64,
    /// A new address that has echoed its challenge, and its fingerprint.
    pub(super) destination: ArcSwapOption<(Peer, u64)>,
    /// The handshaker has been told of the first datagram.
    pub(super) is_confirmed: AtomicBool,
}

#[repr(C)]
pub(super) struct Inbound {
    window: AtomicU64,
    /// The fingerprint of the address that snapshots go to.
    pub address: AtomicU64,
    budget: [AtomicU64; 2],
    pub outcome: OnceLock<Outcome>,
    is_evicted: AtomicBool,
    cipher: Aes,
}

#[repr(C, align(64))]
struct Outbound {
    id: u32,
    cipher: Aes,
}

impl SealedLink {
    pub(super) fn new(id: u32, keys: &SessionKeys, address: u64) -> Self {
        let inbound = Inbound {
            window: AtomicU64::default(),
            address: address.into(),
            budget: Default::default(),
            outcome: OnceLock::new(),
            is_evicted: AtomicBool::default(),
            cipher: Aes::new(&keys.to_server),
        };
        Self {
            inbound,
            outbound: Outbound { id, cipher: Aes::new(&keys.to_client) },
            control_counter: AtomicU64::default(),
            moves: AtomicU64::default(),
            destination: ArcSwapOption::empty(),
            is_confirmed: AtomicBool::default(),
        }
    }

    pub(super) fn id(&self) -> u32 {
        self.outbound.id
    }

    /// The contents of a datagram that the client has sealed, the first time that it comes.
    #[inline]
    pub(super) fn open<'a>(
        &self,
        datagram: &[u8],
        buffer: &'a mut [u8],
    ) -> Result<&'a [u8], Dropped> {
        let Inbound { cipher, window, .. } = &self.inbound;
        let (counter, contents) =
            envelope::open(cipher, datagram, buffer).ok_or(Dropped::Forged)?;
        let advance = |bits| Some(ReplayWindow(bits).after(counter)?.0);
        window.try_update(Relaxed, Relaxed, advance).map_err(|_| Dropped::Replayed)?;
        Ok(contents)
    }

    /// Two gates that race may miss one charge, which is harmless.
    #[inline]
    pub(super) fn with_budget<R>(&self, charge: impl FnOnce(&mut Budget) -> R) -> R {
        let words = &self.inbound.budget;
        let mut budget = Budget::from_words(words.each_ref().map(|word| word.load(Relaxed)));
        let result = charge(&mut budget);
        words.iter().zip(budget.to_words()).for_each(|(word, bits)| word.store(bits, Relaxed));
        result
    }

    /// Stops the routing. Returns true the first time, for whoever is then to tell the shard.
    pub(super) fn evict(&self) -> bool {
        !self.inbound.is_evicted.swap(true, AcqRel)
    }

    #[inline]
    pub(super) fn is_evicted(&self) -> bool {
        self.inbound.is_evicted.load(Relaxed)
    }

    /// Replaces the contents of `out` with a sealed `message`. Any thread may.
    pub(super) fn seal_control(&self, message: Control<'_>, out: &mut Vec<u8>) {
        let counter = CONTROL_BIT | self.control_counter.fetch_add(1, Relaxed);
        message.seal(&self.outbound.cipher, (self.id(), counter), out);
    }

    /// As [`envelope::seal`]. Only the shard may, since it alone counts.
    #[inline]
    pub(crate) fn seal<'a>(&self, counter: u64, buffer: &'a mut [u8], len: usize) -> &'a [u8] {
        envelope::seal(&self.outbound.cipher, (self.id(), counter), buffer, len)
    }

    #[inline]
    pub(super) fn prefetch_inbound(&self) {
        prefetch(&self.inbound);
    }

    #[inline]
    pub(crate) fn prefetch_outbound_page(&self) {
        prefetch_page(&self.outbound);
    }

    #[inline]
    pub(crate) fn prefetch_outbound(&self) {
        prefetch(&self.outbound);
    }

    /// For the shard: where to send from now on. Until it has asked, gates go on challenging there.
    pub(crate) fn take_destination(&self) -> Option<Peer> {
        let (peer, fingerprint) = *self.destination.swap(None)?;
        self.moves.fetch_add(1, Relaxed);
        self.inbound.address.store(fingerprint, Relaxed);
        Some(peer)
    }
}

impl fmt::Debug for SealedLink {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("SealedLink").field("id", &self.id()).finish_non_exhaustive()
    }
}

/// Every sealed connection, by its id. Only the handshaker writes it.
pub struct LinkTable(Box<[ArcSwapOption<SealedLink>]>);

impl LinkTable {
    pub(super) fn new(capacity: usize) -> Self {
        Self((0..capacity).map(|_| ArcSwapOption::empty()).collect())
    }

    /// The ids that it has a place for, the lowest last.
    pub(super) fn ids(&self) -> Vec<u32> {
        (0..self.0.len() as u32).rev().map(|index| index | envelope::ID_BIT).collect()
    }

    #[inline]
    pub(super) fn place(&self, id: u32) -> Option<&ArcSwapOption<SealedLink>> {
        self.0.get((id & !envelope::ID_BIT) as usize)
    }
}
