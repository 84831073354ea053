//! All players as blocks of the distant layer, encoded once a tick for every client that asks.
//!
//! Players are sorted by who may see them, then by visibility cluster, then along a Z-order curve.
//! That order is halved until each part fits a block. So a block is sent or withheld whole, and its
//! players are close together, which keeps their offsets short. The blocks are other ones in every
//! tick, so a reader keeps its place as a [`Key`].

use glam::Vec2;
use headwater_protocol::wire::bits::BitWriter;
use headwater_protocol::wire::distant::{self, MAX_MESSAGE_BYTES, MAX_RECORDS, Record, STEP_BITS};

use super::encoding::{Arena, Encoding};

/// Enough for a full server, unless the game's masks part its players into very small sets. Those
/// beyond it are left out.
pub const MAX_BLOCKS: usize = 8192;

/// A place in the order of players. From the highest bits down: the groups that may not see the
/// player, its cluster, its place on the curve, and its user id.
pub type Key = u128;

const CURVE_SHIFT: u32 = u16::BITS;
const CLUSTER_SHIFT: u32 = CURVE_SHIFT + 2 * STEP_BITS;
const MASK_SHIFT: u32 = CLUSTER_SHIFT + u16::BITS;

pub struct Block {
    /// The keys from the end of the block before it up to this one are its own.
    pub end: Key,
    /// The corners of the rectangle around its players.
    pub low: Vec2,
    pub high: Vec2,
    pub seen_by: u64,
    pub cluster: u16,
    pub players: u16,
    message: Encoding,
}

impl Block {
    #[inline]
    pub fn bit_len(&self) -> usize {
        self.message.bit_len as usize
    }
}

/// Empty while no client needs them.
#[derive(Default)]
pub struct DistantBlocks {
    /// By rising key.
    pub blocks: Vec<Block>,
    /// Players beyond [`MAX_BLOCKS`].
    pub left_out: usize,
    arena: Arena,
    players: Vec<(Key, Record)>,
}

impl DistantBlocks {
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.arena.clear();
        self.left_out = 0;
    }

    #[inline]
    pub fn push(&mut self, record: Record, seen_by: u64, cluster: u16) {
        let curve = spread(record.steps[0]) | spread(record.steps[1]) << 1;
        let key = Key::from(!seen_by) << MASK_SHIFT
            | Key::from(cluster) << CLUSTER_SHIFT
            | Key::from(curve) << CURVE_SHIFT
            | Key::from(record.user_id);
        self.players.push((key, record));
    }

    /// Makes blocks of the players pushed since the last call.
    pub fn build(&mut self) {
        let mut players = std::mem::take(&mut self.players);
        players.sort_unstable_by_key(|&(key, _)| key);
        // With room for the worst case, no later crowding makes a tick allocate.
        self.blocks.reserve(players.len().min(MAX_BLOCKS));
        self.divide(&players, Key::MAX);
        players.clear();
        self.players = players;
    }

    /// The blocks that have keys from `start` on.
    #[inline]
    pub fn starting_at(&self, start: Key) -> &[Block] {
        &self.blocks[self.blocks.partition_point(|block| block.end <= start)..]
    }

    #[inline]
    pub fn write_to(&self, block: &Block, out: &mut BitWriter<'_>) {
        self.arena.write_to(block.message, out);
    }

    /// Parts `players` at the highest bit in which their keys differ, so it nests at most as deep
    /// as a key has bits.
    fn divide(&mut self, players: &[(Key, Record)], end: Key) {
        let (Some(&(first, _)), Some(&(last, _))) = (players.first(), players.last()) else {
            return;
        };
        if players.len() <= MAX_RECORDS && (first ^ last) >> CLUSTER_SHIFT == 0 {
            return self.add_block(players, end);
        }
        let Some(bit) = (first ^ last).checked_ilog2() else {
            return self.left_out += players.len();
        };
        let middle = last >> bit << bit;
        let (lower, upper) = players.split_at(players.partition_point(|&(key, _)| key < middle));
        self.divide(lower, middle);
        self.divide(upper, end);
    }

    fn add_block(&mut self, players: &[(Key, Record)], end: Key) {
        if self.blocks.len() == MAX_BLOCKS {
            return self.left_out += players.len();
        }
        let (key, records) = (players[0].0, players.iter().map(|&(_, record)| record));
        let places = records.clone().map(|record| record.origin().truncate());
        let (low, high) =
            places.fold((Vec2::MAX, Vec2::MIN), |(low, high), it| (low.min(it), high.max(it)));
        let message = self.arena.append(MAX_MESSAGE_BYTES, |out| {
            distant::write_block(out, records);
            0
        });
        let (seen_by, cluster) = (!(key >> MASK_SHIFT) as u64, (key >> CLUSTER_SHIFT) as u16);
        let players = players.len() as u16;
        self.blocks.push(Block { end, low, high, seen_by, cluster, players, message });
    }
}

/// Puts a zero before each bit.
#[inline]
fn spread(value: u16) -> u32 {
    let masks = [(8, 0x00FF_00FF), (4, 0x0F0F_0F0F), (2, 0x3333_3333), (1, 0x5555_5555)];
    masks.iter().fold(value.into(), |bits: u32, (shift, mask)| (bits | bits << shift) & mask)
}

#[cfg(test)]
mod tests {
    use glam::Vec3;
    use headwater_protocol::wire::bits::BitBuffer;
    use headwater_protocol::wire::distant::DistantMessage;
    use headwater_protocol::wire::message::ServerMessage;

    use super::*;

    fn records_of(all: &DistantBlocks, block: &Block) -> Vec<Record> {
        let bits = BitBuffer::build(|out| all.write_to(block, out));
        let message = ServerMessage::read(&mut bits.reader()).unwrap().unwrap();
        let Ok(Some(DistantMessage::Block(records))) = DistantMessage::read(&message) else {
            panic!("{message:?} is no block");
        };
        records.collect()
    }

    #[test]
    fn each_player_is_in_one_block_which_has_its_mask_and_cluster() {
        let (mut random, mut all) = (fastrand::Rng::with_seed(1), DistantBlocks::default());
        for _ in 0..100 {
            let extent = [40_000.0, 2000.0, 0.0][random.usize(..3)];
            let (count, kinds) = ([0, 1, 29, 3000][random.usize(..4)], random.u16(1..5));
            let player = |n: u16| {
                let origin = (Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5) * extent;
                let record = Record::new(1 + n * 21, origin, random.f32() * 720.0, random.u8(..));
                (record, u64::MAX << random.u16(..kinds), random.u16(..kinds))
            };
            let expected: Vec<_> = (0..count).map(player).collect();
            all.clear();
            expected.iter().for_each(|&(record, mask, cluster)| all.push(record, mask, cluster));
            all.build();

            let mut found = Vec::new();
            for block in &all.blocks {
                for record in records_of(&all, block) {
                    let place = record.origin().truncate();
                    assert_eq!(place.clamp(block.low, block.high), place);
                    found.push((record, block.seen_by, block.cluster));
                }
            }
            found.sort_by_key(|(record, ..)| record.user_id);
            assert_eq!((found, all.left_out), (expected, 0));
            assert!(all.blocks.is_sorted_by(|a, b| a.end < b.end));
        }
    }

    #[test]
    fn players_beyond_the_last_block_are_counted_and_are_the_most_hidden() {
        let mut all = DistantBlocks::default();
        for n in 0..10_000 {
            all.push(Record::new(n + 1, Vec3::ZERO, 0.0, 0), !u64::from(n), 0);
        }
        all.build();
        assert_eq!((all.blocks.len(), all.left_out), (MAX_BLOCKS, 10_000 - MAX_BLOCKS));
        assert_eq!(all.blocks[0].seen_by, u64::MAX);
    }
}
