//! The net channel: a sequenced stream of packets with reliable transfers riding along. The same
//! code serves both ends.
//!
//! A packet is a header, an optional reliable region, then unreliable messages
//! to the end of the datagram. Nothing is resent on a timer: loss shows when a later packet is
//! acknowledged, so both ends must keep sending ([`Channel::needs_packet`]).

mod block;
mod header;
mod incoming;
mod outgoing;
mod pacer;
mod quality;

use std::sync::Arc;
use std::time::Duration;

pub use block::FRAGMENT_BYTES;
pub use header::{Sequence, challenge_of};
pub use outgoing::{BacklogFull, Transfer};

use self::header::Header;
use self::incoming::Incoming;
use self::outgoing::Outgoing;
use self::pacer::Pacer;
use self::quality::Quality;
use crate::seal::envelope::OVERHEAD_BYTES;
use crate::time::Time;
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::compression::{self, Compressor};
use crate::wire::datagram::{
    self, COMPRESSED_HEADER, DEFAULT_ROUTABLE, Kind, MAX_ROUTABLE, MIN_ROUTABLE, Reassembler,
    SplitError,
};

/// The longest that a channel should go without sending.
pub const KEEP_ALIVE: Duration = Duration::from_millis(100);
/// As many fragments as the routable limit allows, for [`Channel::begin_packet`].
pub const ALL_FRAGMENTS: usize = block::MAX_FRAGMENTS;

/// A buffer that has grown beyond this is freed after use, so sign-on leaves nothing behind.
const KEPT_BUFFER_BYTES: usize = 4096;

/// What one peer may make a channel hold, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// An incoming reliable transfer, before and after decompression.
    pub transfer: usize,
    /// An incoming datagram, after joining and after decompression.
    pub datagram: usize,
    /// Unfinished split datagrams (a count).
    pub split_groups: usize,
    /// Reliable messages that wait for the current transfer to end.
    pub backlog: usize,
}

impl Limits {
    /// For the server's end. Clients have little to say, and there are thousands of them.
    pub const SERVER: Self =
        Self { transfer: 16 << 10, datagram: 4 << 10, split_groups: 1, backlog: 256 << 10 };
    /// For the client's end, which has to take a whole sign-on.
    pub const CLIENT: Self = Self {
        transfer: 32 << 20,
        datagram: 256 << 10,
        split_groups: 4,
        backlog: Self::SERVER.transfer,
    };
}

/// Why a datagram yielded no packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DropReason {
    /// Not a fault: the datagram was kept as a part of one that is still incomplete.
    #[error("waiting for more parts")]
    Incomplete,
    /// Cut short, wrongly nested, over a size limit, or with a block that fits no transfer.
    #[error("malformed packet")]
    Malformed,
    /// Damaged.
    #[error("wrong checksum")]
    Checksum,
    /// Not from this connection's peer.
    #[error("wrong or missing challenge")]
    Challenge,
    /// A duplicate, or overtaken by a later packet.
    #[error("out of order")]
    OutOfOrder,
    /// Fatal: a reliable transfer is over [`Limits::transfer`].
    #[error("reliable data is too large")]
    TransferTooLarge,
    /// Fatal: a reliable transfer does not decompress.
    #[error("reliable data is corrupt")]
    TransferCorrupt,
}

impl DropReason {
    /// Whether the reliable stream is broken, so that the connection has to end.
    pub fn is_fatal(self) -> bool {
        matches!(self, Self::TransferTooLarge | Self::TransferCorrupt)
    }
}

/// An accepted packet. Run `reliable` first.
#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    /// Packets that the peer sent since the last accepted one, and that never came.
    pub lost: u32,
    /// The messages of the transfer that this packet completed.
    pub reliable: Option<&'a [u8]>,
    /// The messages that follow the reliable region.
    pub unreliable: BitReader<'a>,
    /// Its length before it was split, if it came in parts.
    pub joined_bytes: Option<usize>,
}

/// Working memory that all the channels of one thread share.
#[derive(Debug, Default)]
pub struct Scratch {
    joined: Vec<u8>,
    inflated: Vec<u8>,
    packed: Vec<u8>,
    transfer: Vec<u8>,
    compressor: Compressor,
}

/// One end of a connection.
///
/// To send: [`begin_packet`](Self::begin_packet), append unreliable messages to the same writer,
/// then [`end_packet`](Self::end_packet). A packet that is begun and abandoned counts as lost.
///
/// A packet without reliable data touches nothing behind the box.
#[derive(Debug)]
pub struct Channel {
    challenge: u32,
    /// One third-party client never sends the challenge, so it is demanded only once it was seen.
    challenge_seen: bool,
    sent: Sequence,
    received: Sequence,
    acked: Sequence,
    choked: u8,
    receive_bits: u8,
    owes_ack: bool,
    /// Mirrors of `outgoing`.
    reliable_ready: bool,
    reliable_in_flight: bool,
    is_sealed: bool,
    /// Less the envelope, if there is one.
    routable: u16,
    last_heard: Time,
    last_sent: Time,
    pacer: Pacer,
    quality: Quality,
    cold: Box<Cold>,
}

const _: () = assert!(size_of::<Channel>() <= 96);

#[derive(Debug)]
struct Cold {
    limits: Limits,
    outgoing: Outgoing,
    incoming: Incoming,
    parts: Reassembler,
    next_split_group: u16,
}

impl Channel {
    /// A channel whose handshake ended at `now` with the server's `challenge`. Its rate is unlimited.
    pub fn new(now: Time, challenge: u32, limits: Limits) -> Self {
        Self {
            challenge,
            challenge_seen: false,
            sent: Sequence::default(),
            received: Sequence::default(),
            acked: Sequence::default(),
            choked: 0,
            receive_bits: 0,
            owes_ack: false,
            reliable_ready: false,
            reliable_in_flight: false,
            is_sealed: false,
            routable: DEFAULT_ROUTABLE as u16,
            last_heard: now,
            last_sent: now,
            pacer: Pacer::default(),
            quality: Quality::default(),
            cold: Box::new(Cold {
                limits,
                outgoing: Outgoing::default(),
                incoming: Incoming::default(),
                parts: Reassembler::new(limits.split_groups, limits.datagram),
                next_split_group: 0,
            }),
        }
    }

    /// The same for a sealed connection: its sizes and its rate leave room for the envelope. Its
    /// packets have no checksum, since the envelope's tag does that job better.
    pub fn sealed(now: Time, challenge: u32, limits: Limits) -> Self {
        let mut channel = Self { is_sealed: true, ..Self::new(now, challenge, limits) };
        channel.set_routable(DEFAULT_ROUTABLE);
        channel
    }

    /// Takes any datagram from the peer but a connectionless one.
    #[inline]
    pub fn receive<'a>(
        &mut self,
        now: Time,
        mut datagram: &'a [u8],
        scratch: &'a mut Scratch,
    ) -> Result<Packet<'a>, DropReason> {
        let Scratch { joined, inflated, packed, transfer, .. } = scratch;
        let mut joined_bytes = None;
        if Kind::of(datagram) != Some(Kind::Channel) {
            (datagram, joined_bytes) =
                self.cold.unwrap_datagram(now, datagram, joined, inflated)?;
        }
        let (header, body) = Header::parse(datagram).ok_or(DropReason::Malformed)?;
        if !self.is_sealed && !header::is_intact(datagram) {
            return Err(DropReason::Checksum);
        }
        let lost = self.accept(now, &header)?;
        let mut unreliable = BitReader::new(body);
        let mut reliable = None;
        if header.has_reliable {
            self.owes_ack = true;
            let Cold { incoming, limits, .. } = &mut *self.cold;
            let region = incoming.read(&mut unreliable, limits.transfer, packed, transfer)?;
            self.receive_bits ^= 1 << region.subchannel;
            reliable = region.completed;
        }
        Ok(Packet { lost, reliable, unreliable, joined_bytes })
    }

    /// Applies a header, or refuses it and changes nothing. Returns the number of lost packets.
    #[inline]
    fn accept(&mut self, now: Time, header: &Header) -> Result<u32, DropReason> {
        if header.challenge.map_or(self.challenge_seen, |challenge| challenge != self.challenge) {
            return Err(DropReason::Challenge);
        }
        let gap = header.sequence.since(self.received.next()).ok_or(DropReason::OutOfOrder)?;
        let lost = gap.saturating_sub(header.choked.into());
        self.challenge_seen = header.challenge.is_some();
        self.received = header.sequence;
        self.last_heard = now;
        self.quality.note_arrival(lost);

        // An ack of what was never sent, or one that goes backwards, says nothing.
        if header.ack.since(self.acked).is_some() && self.sent.since(header.ack).is_some() {
            self.acked = header.ack;
            self.quality.note_ack(now, header.ack, self.sent, self.last_sent);
            if self.reliable_in_flight {
                self.with_outgoing(|outgoing| outgoing.note_ack(header.ack, header.receive_bits));
            }
        }
        Ok(lost)
    }

    /// Queues the messages that `write` produces, to arrive once and in order. It may run twice.
    /// Over [`Limits::backlog`] nothing is queued.
    pub fn queue_reliable(
        &mut self,
        write: impl Fn(&mut BitWriter<'_>),
    ) -> Result<(), BacklogFull> {
        let limit = self.cold.limits.backlog;
        self.with_outgoing(|outgoing| outgoing.queue(write, limit))
    }

    /// Queues a transfer that many channels may share, in order with the other reliable data.
    pub fn queue_transfer(&mut self, transfer: Arc<Transfer>) -> Result<(), BacklogFull> {
        self.with_outgoing(|outgoing| outgoing.queue_transfer(transfer))
    }

    /// If the next packet would begin a transfer of queued messages, compresses it. Optional.
    #[inline]
    pub fn compress_reliable(&mut self, scratch: &mut Scratch) {
        if self.reliable_ready {
            self.cold.outgoing.begin_transfer(Some(&mut scratch.compressor));
        }
    }

    /// The state behind its pointer that the next packet will read, if any, for a caller that loads
    /// memory ahead of its use.
    #[inline]
    pub fn busy_part(&self) -> Option<&impl Sized> {
        (self.reliable_ready || self.reliable_in_flight).then_some(&self.cold.outgoing)
    }

    fn with_outgoing<R>(&mut self, change: impl FnOnce(&mut Outgoing) -> R) -> R {
        let outgoing = &mut self.cold.outgoing;
        let result = change(outgoing);
        self.reliable_ready = outgoing.is_ready();
        self.reliable_in_flight = outgoing.is_in_flight();
        result
    }

    /// Writes the header into an empty `writer`, then a block of reliable data if one is ready: at
    /// most `max_fragments` of [`FRAGMENT_BYTES`], and never so many that the packet must be split.
    #[inline]
    pub fn begin_packet(&mut self, now: Time, writer: &mut BitWriter<'_>, max_fragments: usize) {
        self.sent = self.sent.next();
        let header = Header {
            sequence: self.sent,
            ack: self.received,
            has_reliable: self.reliable_ready && max_fragments > 0,
            receive_bits: self.receive_bits,
            choked: std::mem::take(&mut self.choked),
            challenge: Some(self.challenge),
        };
        header.write(writer);
        if header.has_reliable {
            let room = self.routable() - header::MAX_BYTES - block::MAX_OVERHEAD_BYTES;
            let fragments = max_fragments.min(room / FRAGMENT_BYTES);
            self.with_outgoing(|outgoing| outgoing.write(writer, header.sequence, fragments));
        }
        self.owes_ack = false;
        self.last_sent = now;
        self.quality.note_departure(now, self.sent);
    }

    /// Gives the finished `packet` its checksum and charges it to the rate. It is then ready
    /// to send, if it is no longer than [`routable`](Self::routable).
    #[inline]
    pub fn end_packet(&mut self, packet: &mut [u8]) {
        self.write_checksum(packet);
        self.pacer.charge(self.last_sent, packet.len() + self.overhead());
    }

    #[inline]
    fn write_checksum(&self, packet: &mut [u8]) {
        if !self.is_sealed {
            header::write_checksum(packet);
        }
    }

    /// What a datagram grows by after it has left the channel.
    #[inline]
    fn overhead(&self) -> usize {
        if self.is_sealed { OVERHEAD_BYTES } else { 0 }
    }

    /// As [`end_packet`](Self::end_packet), for any length: compresses and splits `packet` as far
    /// as it has to, and hands each datagram to `send`.
    pub fn end_packet_split(
        &mut self,
        packet: &mut [u8],
        scratch: &mut Scratch,
        mut send: impl FnMut(&[u8]),
    ) -> Result<(), SplitError> {
        self.write_checksum(packet);
        let (routable, group) = (self.routable(), self.cold.next_split_group);
        let mut whole = &*packet;
        if whole.len() > routable {
            self.cold.next_split_group = group.wrapping_add(1);
            let Scratch { packed, compressor, .. } = scratch;
            COMPRESSED_HEADER[..].clone_into(packed);
            if compressor.compress(whole, packed) && packed.len() < whole.len() {
                whole = packed;
            }
        }
        datagram::split(whole, group, routable, |datagram| {
            self.pacer.charge(self.last_sent, datagram.len() + self.overhead());
            send(datagram);
        })
    }

    /// Whether the rate allows a packet.
    #[inline]
    pub fn can_send(&self, now: Time) -> bool {
        self.pacer.is_clear(now)
    }

    /// The bytes of a packet, sent `now`, that the rate will have drained within `seconds`.
    #[inline]
    pub fn allowance(&self, now: Time, seconds: f32) -> usize {
        self.pacer.allowance(now, seconds).saturating_sub(self.overhead())
    }

    /// Notes a packet that was due and is held back, so that the peer does not count it as lost.
    #[inline]
    pub fn choke(&mut self) {
        if self.choked < u8::MAX {
            self.choked += 1;
            self.sent = self.sent.next();
        }
    }

    /// Whether the next packet could carry reliable data.
    #[inline]
    pub fn reliable_ready(&self) -> bool {
        self.reliable_ready
    }

    /// Whether to send even with nothing else to say: for reliable data, its ack or a keep-alive.
    #[inline]
    pub fn needs_packet(&self, now: Time) -> bool {
        self.reliable_ready || self.owes_ack || now >= self.last_sent + KEEP_ALIVE
    }

    /// Reliable bytes that are queued, or belong to a transfer not yet acknowledged in full.
    #[inline]
    pub fn backlog(&self) -> usize {
        if self.reliable_ready || self.reliable_in_flight {
            self.cold.outgoing.backlog()
        } else {
            0
        }
    }

    /// Limits sending, UDP and IP headers included. Infinity lifts the limit.
    pub fn set_rate(&mut self, bytes_per_second: f32) {
        self.pacer.set_rate(bytes_per_second);
    }

    /// Sets the longest datagram to send, within the protocol's range.
    pub fn set_routable(&mut self, bytes: usize) {
        self.routable = (bytes.clamp(MIN_ROUTABLE, MAX_ROUTABLE) - self.overhead()) as u16;
    }

    /// The longest datagram that is sent, without its envelope.
    #[inline]
    pub fn routable(&self) -> usize {
        self.routable.into()
    }

    /// When a packet was last accepted, or the channel made. Timeouts count from here.
    #[inline]
    pub fn last_heard(&self) -> Time {
        self.last_heard
    }

    /// When a packet was last begun, or the channel made.
    #[inline]
    pub fn last_sent(&self) -> Time {
        self.last_sent
    }

    /// The number of the last packet that was begun.
    #[inline]
    pub fn last_sequence(&self) -> Sequence {
        self.sent
    }

    /// How many packets after `sequence` is the latest one that the peer has accepted. `None`
    /// while that is an earlier one.
    #[inline]
    pub fn acked_after(&self, sequence: Sequence) -> Option<u32> {
        self.acked.since(sequence)
    }

    /// The highest of our sequence numbers that the peer has accepted.
    pub fn acked_sequence(&self) -> u32 {
        self.acked.into()
    }

    /// The smoothed time from sending a packet to hearing its ack. Zero before the first.
    pub fn ping(&self) -> Duration {
        self.quality.ping()
    }

    /// The share of the peer's recent packets that were lost, 0 to 1.
    pub fn loss(&self) -> f32 {
        self.quality.loss()
    }
}

impl Cold {
    /// Joins, then decompresses. Any other nesting is refused.
    fn unwrap_datagram<'a>(
        &mut self,
        now: Time,
        mut datagram: &'a [u8],
        joined: &'a mut Vec<u8>,
        inflated: &'a mut Vec<u8>,
    ) -> Result<(&'a [u8], Option<usize>), DropReason> {
        let mut joined_bytes = None;
        if Kind::of(datagram) == Some(Kind::Split) {
            let whole = self.parts.insert(now, datagram).map_err(|_| DropReason::Malformed)?;
            whole.ok_or(DropReason::Incomplete)?.clone_into(joined);
            (joined_bytes, datagram) = (Some(joined.len()), joined);
        }
        if let Some(block) = datagram.strip_prefix(&COMPRESSED_HEADER) {
            let result = compression::decompress(block, self.limits.datagram, inflated);
            result.map_err(|_| DropReason::Malformed)?;
            datagram = inflated;
        }
        let is_packet = Kind::of(datagram) == Some(Kind::Channel);
        is_packet.then_some((datagram, joined_bytes)).ok_or(DropReason::Malformed)
    }
}
