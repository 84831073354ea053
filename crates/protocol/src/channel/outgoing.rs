//! The sending half of the reliable stream.
//!
//! One transfer is under way at a time, so messages collect meanwhile and leave as the next one.
//! Each block holds a subchannel until the peer flips that subchannel's bit. If the peer
//! acknowledges the block's packet, or a later one, without the flip, the block was lost.

use std::collections::VecDeque;
use std::sync::Arc;

use super::KEPT_BUFFER_BYTES;
use super::block::{self, FRAGMENT_BYTES, MAX_TRANSFER_BYTES, SUBCHANNELS};
use super::header::Sequence;
use crate::wire::bits::{BitBuffer, BitWriter};
use crate::wire::compression::Compressor;

const MAX_WAITING_TRANSFERS: usize = 16;
/// Below this, compression saves too little to pay for itself.
const MIN_COMPRESSED_BYTES: usize = FRAGMENT_BYTES;

/// The peer is too far behind to be sent more reliable data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("too much reliable data is waiting to be sent")]
pub struct BacklogFull;

/// Reliable messages, built and compressed once for any number of channels.
#[derive(Debug, Default)]
pub struct Transfer {
    bytes: Vec<u8>,
    plain_size: Option<usize>,
}

impl Transfer {
    /// Takes whole messages, padded with zeros to a byte, and compresses them if that pays.
    pub fn new(messages: &[u8]) -> Self {
        let mut transfer = Self::default();
        transfer.fill(messages, Some(&mut Compressor::default()));
        transfer.bytes.shrink_to_fit();
        transfer
    }

    /// Its size on the wire.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    fn fill(&mut self, messages: &[u8], compressor: Option<&mut Compressor>) {
        self.bytes.clear();
        let compressed = messages.len() >= MIN_COMPRESSED_BYTES
            && compressor.is_some_and(|compressor| compressor.compress(messages, &mut self.bytes));
        self.plain_size = compressed.then_some(messages.len());
        if !compressed {
            self.bytes.extend_from_slice(messages);
        }
    }
}

/// The bytes of the current transfer that a subchannel has to deliver.
#[derive(Clone, Copy, Debug, Default)]
struct Subchannel {
    start: u32,
    end: u32,
    /// The end of the block in flight. A resend into a fuller packet may stop short of `end`.
    sent_end: u32,
    sent_in: Sequence,
}

#[derive(Debug, Default)]
pub struct Outgoing {
    /// Oldest first, and all older than `messages`.
    waiting: VecDeque<Arc<Transfer>>,
    messages: BitBuffer,
    /// The current transfer is `shared` if there is one, else `own`, which is empty when idle.
    shared: Option<Arc<Transfer>>,
    own: Transfer,
    /// The first byte that no subchannel has taken.
    unassigned: usize,
    /// The peer refuses later blocks, and the rest of their packets, until it has the first.
    peer_has_start: bool,
    subchannels: [Subchannel; SUBCHANNELS],
    /// One bit for each subchannel: it has bytes to deliver; they are in flight; the peer's bit.
    busy: u8,
    in_flight: u8,
    peer_bits: u8,
}

impl Outgoing {
    pub fn queue(
        &mut self,
        write: impl Fn(&mut BitWriter<'_>),
        max_bytes: usize,
    ) -> Result<(), BacklogFull> {
        self.messages.append(|writer| {
            let before = writer.mark();
            write(writer);
            if writer.bit_len() > max_bytes * 8 {
                writer.rewind(before);
                return Err(BacklogFull);
            }
            Ok(())
        })
    }

    pub fn queue_transfer(&mut self, transfer: Arc<Transfer>) -> Result<(), BacklogFull> {
        let plain_size = transfer.plain_size.unwrap_or(transfer.size());
        if self.waiting.len() + 2 > MAX_WAITING_TRANSFERS || plain_size > MAX_TRANSFER_BYTES {
            return Err(BacklogFull);
        }
        if !self.messages.is_empty() {
            let bytes = std::mem::take(&mut self.messages).into_bytes();
            self.waiting.push_back(Arc::new(Transfer { bytes, plain_size: None }));
        }
        if plain_size > 0 {
            self.waiting.push_back(transfer);
        }
        Ok(())
    }

    fn current(&self) -> &Transfer {
        self.shared.as_deref().unwrap_or(&self.own)
    }

    pub fn backlog(&self) -> usize {
        let waiting: usize = self.waiting.iter().map(|transfer| transfer.size()).sum();
        self.current().size() + waiting + self.messages.as_bytes().len()
    }

    pub fn is_in_flight(&self) -> bool {
        self.in_flight != 0
    }

    /// Whether [`write`](Self::write) has a block to write.
    pub fn is_ready(&self) -> bool {
        match self.current().size() {
            0 => !self.waiting.is_empty() || !self.messages.is_empty(),
            _ if self.busy != self.in_flight => true,
            _ if self.unassigned == 0 => true,
            size => self.peer_has_start && self.unassigned < size && self.busy != u8::MAX,
        }
    }

    /// Makes the oldest queued data the current transfer, unless one is under way.
    pub fn begin_transfer(&mut self, compressor: Option<&mut Compressor>) {
        if self.current().size() > 0 {
            return;
        }
        self.shared = self.waiting.pop_front();
        if self.shared.is_none() {
            self.own.fill(self.messages.as_bytes(), compressor);
            if self.messages.as_bytes().len() > KEPT_BUFFER_BYTES {
                self.messages = BitBuffer::new();
            }
            self.messages.clear();
        }
    }

    /// Writes the reliable region of the packet `sequence`. What was lost goes first.
    pub fn write(&mut self, writer: &mut BitWriter<'_>, sequence: Sequence, max_fragments: usize) {
        self.begin_transfer(None);
        let max_bytes = max_fragments * FRAGMENT_BYTES;
        if self.busy == self.in_flight {
            let free = self.busy.trailing_ones();
            let start = self.unassigned as u32;
            self.unassigned = self.current().size().min(self.unassigned + max_bytes);
            self.subchannels[free as usize] =
                Subchannel { start, end: self.unassigned as u32, ..Subchannel::default() };
            self.busy |= 1 << free;
        }
        let index = (self.busy & !self.in_flight).trailing_zeros() as usize;
        let subchannel = &mut self.subchannels[index];
        subchannel.sent_end = subchannel.end.min(subchannel.start + max_bytes as u32);
        subchannel.sent_in = sequence;
        self.in_flight |= 1 << index;

        let range = subchannel.start as usize..subchannel.sent_end as usize;
        let Transfer { bytes, plain_size } = self.current();
        block::write_region(writer, index, bytes, *plain_size, range);
    }

    /// Settles each block whose packet the peer has accepted or passed over.
    pub fn note_ack(&mut self, ack: Sequence, peer_bits: u8) {
        for (index, subchannel) in self.subchannels.iter_mut().enumerate() {
            let bit = 1 << index;
            if self.in_flight & bit == 0 || ack.since(subchannel.sent_in).is_none() {
                continue;
            }
            self.in_flight &= !bit;
            if (peer_bits ^ self.peer_bits) & bit != 0 {
                self.peer_bits ^= bit;
                self.peer_has_start = true;
                subchannel.start = subchannel.sent_end;
                if subchannel.start == subchannel.end {
                    self.busy &= !bit;
                }
            }
        }
        if self.busy == 0 && self.unassigned == self.current().size() {
            self.end_transfer();
        }
    }

    fn end_transfer(&mut self) {
        (self.shared, self.unassigned, self.peer_has_start) = (None, 0, false);
        self.own.bytes.clear();
        if self.own.bytes.capacity() > KEPT_BUFFER_BYTES {
            self.own.bytes = Vec::new();
        }
    }
}
