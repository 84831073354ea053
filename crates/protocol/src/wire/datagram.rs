//! The kinds of datagram, and the splitting of one that is too large to route.
//!
//! ```text
//! s32 -1  connectionless packet
//! s32 -2  u32 group, u8 part count, u8 part index, u16 size of a full part, payload
//! s32 -3  a compressed block that holds one whole datagram
//! s32 <-3 a sealed datagram, which holds any of the others; the value is its connection id
//! other   net channel packet; the value is its sequence number
//! ```
//!
//! A sender builds, compresses, then splits. Parts are never resent.

use std::time::Duration;

use crate::time::Time;

/// The largest datagram that is sent in one piece.
pub const MAX_ROUTABLE: usize = 1260;
/// The routable limit unless a setting says otherwise. With the headers of UDP and IPv6 it makes
/// 1,280 bytes, which every IPv6 path and nearly every tunnel carries without fragments.
pub const DEFAULT_ROUTABLE: usize = 1232;
/// The lowest routable limit that a peer may ask for.
pub const MIN_ROUTABLE: usize = 576;
/// What that leaves inside an envelope.
pub const MIN_SEALED_ROUTABLE: usize = MIN_ROUTABLE - crate::seal::envelope::OVERHEAD_BYTES;
/// Other implementations refuse a datagram in more parts.
pub const MAX_PARTS: usize = 128;
/// Opens a connectionless packet.
pub const CONNECTIONLESS_HEADER: [u8; 4] = (-1i32).to_le_bytes();
/// Opens a compressed datagram.
pub const COMPRESSED_HEADER: [u8; 4] = (-3i32).to_le_bytes();

const SPLIT_MARKER: [u8; 4] = (-2i32).to_le_bytes();
const SPLIT_HEADER_BYTES: usize = 12;
/// Bit 31 of a group id means bzip2 to old query clients, and python-a2s reads bit 15 so.
const GROUP_MASK: u16 = 0x7FFF;
const GROUP_LIFETIME: Duration = Duration::from_secs(5);

const _: () = assert!(MAX_PARTS <= u128::BITS as usize);

/// What the first four bytes make of a datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A handshake or query packet.
    Connectionless,
    /// One part of a larger datagram.
    Split,
    /// A whole datagram, compressed.
    Compressed,
    /// Another datagram in an envelope.
    Sealed,
    /// A net channel packet.
    Channel,
}

impl Kind {
    /// Classifies a datagram; `None` if it is too short to be any.
    #[inline]
    pub fn of(datagram: &[u8]) -> Option<Self> {
        Some(match *datagram.first_chunk()? {
            CONNECTIONLESS_HEADER => Self::Connectionless,
            SPLIT_MARKER => Self::Split,
            COMPRESSED_HEADER => Self::Compressed,
            [.., 0x80..=0xFF] => Self::Sealed,
            _ => Self::Channel,
        })
    }
}

/// Why a datagram could not be split, or a part not used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SplitError {
    /// The part's header disagrees with its payload, or with the earlier parts of its group.
    #[error("malformed part of a split datagram")]
    Malformed,
    /// The whole datagram is over the limit in parts or in bytes.
    #[error("split datagram is too large")]
    TooLarge,
}

/// Hands `datagram` to `send`: whole if it fits in `routable` bytes, else as the parts of `group`.
pub fn split(
    datagram: &[u8],
    group: u16,
    routable: usize,
    mut send: impl FnMut(&[u8]),
) -> Result<(), SplitError> {
    let routable = routable.clamp(MIN_SEALED_ROUTABLE, MAX_ROUTABLE);
    if datagram.len() <= routable {
        send(datagram);
        return Ok(());
    }
    let part_size = routable - SPLIT_HEADER_BYTES;
    let payloads = datagram.chunks(part_size);
    if payloads.len() > MAX_PARTS {
        return Err(SplitError::TooLarge);
    }
    let mut part = [0; MAX_ROUTABLE];
    part[..4].copy_from_slice(&SPLIT_MARKER);
    part[4..6].copy_from_slice(&(group & GROUP_MASK).to_le_bytes());
    part[8] = payloads.len() as u8;
    part[10..12].copy_from_slice(&(part_size as u16).to_le_bytes());
    for (index, payload) in payloads.enumerate() {
        let end = SPLIT_HEADER_BYTES + payload.len();
        part[9] = index as u8;
        part[SPLIT_HEADER_BYTES..end].copy_from_slice(payload);
        send(&part[..end]);
    }
    Ok(())
}

/// What all the parts of one datagram agree on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Shape {
    id: u32,
    count: usize,
    part_size: usize,
}

#[derive(Debug, Default)]
struct Group {
    shape: Shape,
    /// One bit for each part that has arrived. Zero marks a free group.
    arrived: u128,
    started: Time,
    bytes: Vec<u8>,
}

/// Joins the parts that one peer sends, in any order.
#[derive(Debug)]
pub struct Reassembler {
    groups: Vec<Group>,
    max_groups: usize,
    max_bytes: usize,
}

impl Reassembler {
    /// Holds up to `max_groups` unfinished datagrams of `max_bytes` each; one more pushes the
    /// oldest out. Allocates nothing until a part arrives.
    pub fn new(max_groups: usize, max_bytes: usize) -> Self {
        Self { groups: Vec::new(), max_groups: max_groups.max(1), max_bytes }
    }

    /// Takes one part, and returns the whole datagram if no other is missing.
    pub fn insert(&mut self, now: Time, part: &[u8]) -> Result<Option<&[u8]>, SplitError> {
        let (shape, index, payload) = parse_part(part).ok_or(SplitError::Malformed)?;
        let (start, end) = (index * shape.part_size, index * shape.part_size + payload.len());
        let least_size = end.max((shape.count - 1) * shape.part_size + 1);
        if shape.count > MAX_PARTS || least_size > self.max_bytes {
            return Err(SplitError::TooLarge);
        }
        let group = self.group_for(now, shape);
        if group.shape != shape {
            return Err(SplitError::Malformed);
        }
        if group.arrived & 1 << index == 0 {
            group.arrived |= 1 << index;
            if group.bytes.len() < end {
                group.bytes.reserve_exact(end - group.bytes.len());
                group.bytes.resize(end, 0);
            }
            group.bytes[start..end].copy_from_slice(payload);
        }
        if (group.arrived.count_ones() as usize) < shape.count {
            return Ok(None);
        }
        group.arrived = 0;
        Ok(Some(&group.bytes))
    }

    fn group_for(&mut self, now: Time, shape: Shape) -> &mut Group {
        let is_open = |group: &Group| group.arrived != 0 && now - group.started < GROUP_LIFETIME;
        if let Some(at) = self.groups.iter().position(|g| is_open(g) && g.shape.id == shape.id) {
            return &mut self.groups[at];
        }
        if self.groups.len() < self.max_groups && self.groups.iter().all(is_open) {
            self.groups.push(Group::default());
        }
        let stalest = self.groups.iter_mut().min_by_key(|group| (is_open(group), group.started));
        let group = stalest.expect("there is room for at least one group");
        group.bytes.clear();
        (group.shape, group.arrived, group.started) = (shape, 0, now);
        group
    }
}

/// What a datagram of `whole` bytes took on the wire, if `part` is one of its parts and each had an
/// envelope of that size.
pub fn split_bytes(part: &[u8], whole: usize, envelope: usize) -> Option<usize> {
    parse_part(part).map(|(shape, ..)| whole + shape.count * (SPLIT_HEADER_BYTES + envelope))
}

fn parse_part(part: &[u8]) -> Option<(Shape, usize, &[u8])> {
    let (header, payload) = part.strip_prefix(&SPLIT_MARKER)?.split_first_chunk()?;
    let [id @ .., count, index, size_low, size_high]: [u8; 8] = *header;
    let (count, index) = (usize::from(count), usize::from(index));
    let part_size = usize::from(u16::from_le_bytes([size_low, size_high]));
    let shortest = if index + 1 == count { 1 } else { part_size.max(1) };
    let shape = Shape { id: u32::from_le_bytes(id), count, part_size };
    (index < count && (shortest..=part_size).contains(&payload.len()))
        .then_some((shape, index, payload))
}
