//! The distant layer: coarse positions of the players beyond a view.
//!
//! It travels as svc_EntityMessage for entity 0 and class 0, which other decoders skip.
//!
//! ```text
//! body     u4 kind, and by that:
//! 1 NearIds  u16 limit, (u8 entity index, u16 user id)*
//! 2 Block    3 × u12 corner, 3 × u4 offset width, u5 id width, u4 tag width, record*
//! record   user id, 3 offsets from the corner, u6 yaw, tag
//! ```
//!
//! Both lists run to the end of the body.

use glam::Vec3;

use super::WireError;
use super::bits::{BitReader, BitWriter};
use super::message::{ServerMessage, id, write_sized};

const KIND_BITS: u32 = 4;
const NEAR_IDS: u64 = 1;
const BLOCK: u64 = 2;
/// The message id, the entity and the class.
const HEAD_BITS: u32 = id::BITS + 11 + 9;
/// Those and the length.
const FRAMING_BITS: usize = HEAD_BITS as usize + 11;

/// Positions are whole steps of this many units.
pub const STEP: f32 = 8.0;
/// Of one axis of a position.
pub const STEP_BITS: u32 = 12;
const STEPS_TO_ORIGIN: f32 = (1 << (STEP_BITS - 1)) as f32;
const YAW_BITS: u32 = 6;
const DEGREES_PER_YAW: f32 = 360.0 / (1 << YAW_BITS) as f32;

/// So many of the widest records fit one message.
pub const MAX_RECORDS: usize = 28;
/// The longest message, with its id.
pub const MAX_MESSAGE_BYTES: usize = FRAMING_BITS.div_ceil(8) + super::user_message::MAX_BYTES;
/// A NearIds message that lists nobody.
pub const NEAR_IDS_BITS: usize = FRAMING_BITS + KIND_BITS as usize + 16;
/// Each player that it lists.
pub const NEAR_ID_BITS: usize = 8 + 16;
const MAX_NEAR_IDS: usize = 80;

/// One player in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// Never 0.
    pub user_id: u16,
    /// From the world's lowest corner, along each axis.
    pub steps: [u16; 3],
    /// In 64ths of a turn.
    pub yaw: u8,
    /// What the game says of the player.
    pub tag: u8,
}

impl Record {
    /// Rounds `origin`, and `yaw` in degrees.
    #[inline]
    pub fn new(user_id: u16, origin: Vec3, yaw: f32, tag: u8) -> Self {
        let steps = (origin / STEP + (STEPS_TO_ORIGIN + 0.5)).to_array();
        let steps = steps.map(|steps| (steps as u16).min((1 << STEP_BITS) - 1));
        let yaw = ((yaw / DEGREES_PER_YAW).round() as i32).rem_euclid(1 << YAW_BITS) as u8;
        Self { user_id, steps, yaw, tag }
    }

    /// Within half a [`STEP`] of the truth, along each axis.
    #[inline]
    pub fn origin(&self) -> Vec3 {
        (Vec3::from(self.steps.map(f32::from)) - STEPS_TO_ORIGIN) * STEP
    }

    /// From 0 up to 360.
    pub fn yaw_degrees(&self) -> f32 {
        f32::from(self.yaw) * DEGREES_PER_YAW
    }
}

/// A message of the distant layer.
#[derive(Clone, Debug)]
pub enum DistantMessage<'a> {
    /// Who has the entity indices of the near view, since a name may come much later.
    NearIds {
        /// The most distant players to show. 0 ends the layer.
        limit: u16,
        /// User id 0 says that the holder has left the game or is hidden.
        ids: NearIds<'a>,
    },
    /// Players who are close to each other.
    Block(Block<'a>),
}

impl<'a> DistantMessage<'a> {
    /// `None` if `message` is not of this layer, or of a kind that a later version has added.
    #[inline]
    pub fn read(message: &ServerMessage<'a>) -> Result<Option<Self>, WireError> {
        let &ServerMessage::EntityMessage { entity: 0, class: 0, mut body } = message else {
            return Ok(None);
        };
        Ok(match body.read_bits(KIND_BITS)? {
            NEAR_IDS => Some(Self::NearIds { limit: body.read_u16()?, ids: NearIds(body) }),
            BLOCK => Some(Self::Block(Block { layout: Layout::read(&mut body)?, body })),
            _ => None,
        })
    }
}

/// Yields entity indices with their user ids.
#[derive(Clone, Debug)]
pub struct NearIds<'a>(BitReader<'a>);

impl Iterator for NearIds<'_> {
    type Item = (u8, u16);

    fn next(&mut self) -> Option<Self::Item> {
        Some((self.0.read_u8().ok()?, self.0.read_u16().ok()?))
    }
}

/// Yields its records.
#[derive(Clone, Debug)]
pub struct Block<'a> {
    layout: Layout,
    body: BitReader<'a>,
}

impl Iterator for Block<'_> {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        let Self { layout: Layout { corner, offset_bits, id_bits, tag_bits }, body } = self;
        let mut read = |bits: u32| body.read_bits(bits).ok().map(|value| value as u16);
        let (user_id, mut steps) = (read(*id_bits)?, *corner);
        for (steps, bits) in steps.iter_mut().zip(offset_bits) {
            *steps += read(*bits)?;
        }
        Some(Record { user_id, steps, yaw: read(YAW_BITS)? as u8, tag: read(*tag_bits)? as u8 })
    }
}

/// How the records of one block are written: no field is wider than its largest value needs.
#[derive(Clone, Copy, Debug)]
struct Layout {
    corner: [u16; 3],
    offset_bits: [u32; 3],
    id_bits: u32,
    tag_bits: u32,
}

impl Layout {
    fn of(records: impl Iterator<Item = Record>) -> Self {
        let (mut low, mut high, mut ids, mut tags) = ([u16::MAX; 3], [0; 3], 0, 0);
        for Record { user_id, steps, tag, .. } in records {
            low = std::array::from_fn(|axis| low[axis].min(steps[axis]));
            high = std::array::from_fn(|axis| high[axis].max(steps[axis]));
            (ids, tags) = (ids | user_id, tags | tag);
        }
        let width = |value: u16| u16::BITS - value.leading_zeros();
        let offset_bits = std::array::from_fn(|axis| width(high[axis].saturating_sub(low[axis])));
        Self { corner: low, offset_bits, id_bits: width(ids), tag_bits: width(tags.into()) }
    }

    fn write(&self, out: &mut BitWriter<'_>) {
        self.corner.iter().for_each(|&steps| out.write_bits(steps.into(), STEP_BITS));
        self.offset_bits.iter().for_each(|&bits| out.write_bits(bits.into(), 4));
        out.write_bits(self.id_bits.into(), 5);
        out.write_bits(self.tag_bits.into(), 4);
    }

    fn read(body: &mut BitReader<'_>) -> Result<Self, WireError> {
        let mut read = |bits: u32, max: u32| match body.read_bits(bits)? as u32 {
            value if value <= max => Ok(value),
            _ => Err(WireError::Invalid("a field of a distant block is too wide")),
        };
        let (mut corner, mut offset_bits) = ([0; 3], [0; 3]);
        for steps in &mut corner {
            *steps = read(STEP_BITS, u32::MAX)? as u16;
        }
        for bits in &mut offset_bits {
            *bits = read(4, STEP_BITS)?;
        }
        Ok(Self { corner, offset_bits, id_bits: read(5, u16::BITS)?, tag_bits: read(4, u8::BITS)? })
    }
}

/// Writes from 1 to [`MAX_RECORDS`] records as one message.
pub fn write_block(out: &mut BitWriter<'_>, records: impl Iterator<Item = Record> + Clone) {
    let layout = Layout::of(records.clone());
    write_message(out, BLOCK, |out| {
        layout.write(out);
        for record in records {
            out.write_bits(record.user_id.into(), layout.id_bits);
            for (axis, bits) in layout.offset_bits.into_iter().enumerate() {
                out.write_bits((record.steps[axis] - layout.corner[axis]).into(), bits);
            }
            out.write_bits(record.yaw.into(), YAW_BITS);
            out.write_bits(record.tag.into(), layout.tag_bits);
        }
    });
}

/// Writes as many NearIds messages as `ids` need: none, if there are none.
pub fn write_near_ids(out: &mut BitWriter<'_>, limit: u16, ids: impl Iterator<Item = (u8, u16)>) {
    let mut ids = ids.peekable();
    while ids.peek().is_some() {
        write_message(out, NEAR_IDS, |out| {
            out.write_u16(limit);
            for (index, user_id) in ids.by_ref().take(MAX_NEAR_IDS) {
                out.write_u8(index);
                out.write_u16(user_id);
            }
        });
    }
}

fn write_message(out: &mut BitWriter<'_>, kind: u64, write: impl FnOnce(&mut BitWriter<'_>)) {
    let written = write_sized(out, (id::ENTITY_MESSAGE.into(), HEAD_BITS), |out| {
        out.write_bits(kind, KIND_BITS);
        write(out);
    });
    debug_assert!(written.is_ok(), "the lists are bounded so that they fit");
}
