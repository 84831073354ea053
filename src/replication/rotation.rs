//! Which blocks of the distant layer one client gets next.
//!
//! A *lap* goes through the frame's blocks in order, a few in each snapshot, and sends those that
//! touch a circle around the viewer. An outer lap covers all the players that the client should
//! know. If there is time, an inner lap follows it and covers the nearest quarter again. Nothing is
//! acknowledged: the next lap repairs a loss.

use glam::{Vec2, Vec3Swizzles};
use headwater_protocol::wire::bits::BitWriter;

use super::search::Viewpoint;
use crate::world::distant::{Block, DistantBlocks, Key};
use crate::world::groups::admits;

/// What a client gets for each player that it should know: four records of six bytes a second.
const BITS_PER_PLAYER_SECOND: f32 = 4.0 * 6.0 * 8.0;
/// Blocks are sent whole, so even a small circle takes about this many players.
const MIN_PLAYERS: f32 = 128.0;
/// Outer laps begin at least this many seconds apart. An inner one begins halfway or later.
const LAP_SECONDS: f32 = 0.25;
/// After an outer lap that took longer, the far players are too old to wait for an inner one.
const SLOW_LAP_SECONDS: f32 = 0.4;
/// Where snapshots have little room, the circle shrinks until a lap takes this long. Fewer players
/// who move are worth more than many who fade.
const LONGEST_LAP_SECONDS: f32 = 1.0;
/// A lap that is still going on after this long gets its smaller circle at once.
const OVERDUE_SECONDS: f32 = 1.4;
/// A viewer that is this far from where its lap was planned starts another, unless its circle takes
/// in everybody anyway.
const TELEPORT_DISTANCE: f32 = 1024.0;

/// What one snapshot's blocks are chosen from.
pub struct Supply<'a> {
    pub all: &'a DistantBlocks,
    pub from: &'a Viewpoint<'a>,
    /// The players that the client should know, in both layers.
    pub wanted: f32,
    /// Since the client's last snapshot, and at most one.
    pub seconds: f32,
    /// The length that blocks may bring the datagram to.
    pub limit_bits: usize,
}

impl Supply<'_> {
    #[inline]
    fn shows(&self, block: &Block) -> bool {
        admits(block.seen_by, self.from.groups) && self.from.sees(block.cluster)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    BeforeOuter,
    Outer,
    BeforeInner,
    Inner,
}

pub struct Rotation {
    phase: Phase,
    cursor: Key,
    /// Since the outer lap began.
    seconds: f32,
    /// Bits that may be sent. The last block may overdraw it.
    credit: f32,
    planned_at: Vec2,
    /// The squares of the two circles' radii.
    outer: f32,
    inner: f32,
    /// The players in the outer circle, and those whom this lap has sent.
    planned: f32,
    sent: f32,
    /// The players that a lap has room for, going by the last one.
    capacity: f32,
}

impl Rotation {
    pub fn new() -> Self {
        Self {
            phase: Phase::BeforeOuter,
            cursor: 0,
            seconds: LAP_SECONDS,
            credit: 0.0,
            planned_at: Vec2::ZERO,
            outer: 0.0,
            inner: 0.0,
            planned: 0.0,
            sent: 0.0,
            capacity: f32::INFINITY,
        }
    }

    /// Appends the next blocks, as far as the credit and the room go. Returns how many.
    pub fn write(&mut self, supply: &Supply<'_>, out: &mut BitWriter<'_>) -> u32 {
        let earned = supply.wanted.max(MIN_PLAYERS) * BITS_PER_PLAYER_SECOND * supply.seconds;
        self.credit = (self.credit + earned).min(2.0 * earned);
        self.seconds += supply.seconds;
        self.begin_what_is_due(supply);
        let mut blocks = self.go_on(supply, out);
        if matches!(self.phase, Phase::BeforeOuter | Phase::BeforeInner) {
            self.begin_what_is_due(supply);
            blocks += self.go_on(supply, out);
        }
        blocks
    }

    fn begin_what_is_due(&mut self, supply: &Supply<'_>) {
        let moved = supply.from.origin.xy().distance_squared(self.planned_at);
        match self.phase {
            _ if moved > TELEPORT_DISTANCE.powi(2) && self.outer.is_finite() => self.plan(supply),
            Phase::BeforeOuter if self.seconds >= LAP_SECONDS => self.plan(supply),
            Phase::BeforeInner if self.seconds >= LAP_SECONDS / 2.0 => self.phase = Phase::Inner,
            Phase::Outer if self.seconds > OVERDUE_SECONDS => {
                // It goes on from where it is, or the last blocks might never have a turn.
                let cursor = self.cursor;
                self.measure_capacity(supply);
                self.plan(supply);
                self.cursor = cursor;
            }
            Phase::Inner if self.seconds > OVERDUE_SECONDS => self.plan(supply),
            _ => {}
        }
    }

    /// Begins an outer lap.
    #[inline(never)]
    fn plan(&mut self, supply: &Supply<'_>) {
        let (centre, mut rings) = (supply.from.origin.xy(), Rings::new());
        for block in supply.all.blocks.iter().filter(|block| supply.shows(block)) {
            rings.add(block.low.midpoint(block.high).distance_squared(centre), block.players);
        }
        (self.outer, self.planned) = rings.circle_of(supply.wanted.min(self.capacity));
        self.inner = rings.circle_of(self.planned / 4.0).0;
        (self.phase, self.cursor, self.planned_at) = (Phase::Outer, 0, centre);
        (self.seconds, self.sent) = (0.0, 0.0);
    }

    #[inline]
    fn go_on(&mut self, supply: &Supply<'_>, out: &mut BitWriter<'_>) -> u32 {
        let radius_squared = match self.phase {
            Phase::Outer => self.outer,
            Phase::Inner => self.inner,
            Phase::BeforeOuter | Phase::BeforeInner => return 0,
        };
        let (centre, mut blocks) = (supply.from.origin.xy(), 0);
        for block in supply.all.starting_at(self.cursor) {
            let nearest = centre.max(block.low).min(block.high);
            if nearest.distance_squared(centre) <= radius_squared && supply.shows(block) {
                if self.credit <= 0.0 || out.bit_len() + block.bit_len() > supply.limit_bits {
                    return blocks;
                }
                supply.all.write_to(block, out);
                self.credit -= block.bit_len() as f32;
                self.sent += f32::from(block.players);
                blocks += 1;
            }
            self.cursor = block.end;
        }
        self.end_lap(supply);
        blocks
    }

    fn measure_capacity(&mut self, supply: &Supply<'_>) {
        let seconds = self.seconds.max(supply.seconds);
        self.capacity = self.sent.min(self.planned) * LONGEST_LAP_SECONDS / seconds;
    }

    fn end_lap(&mut self, supply: &Supply<'_>) {
        let was_outer = self.phase == Phase::Outer;
        if was_outer {
            self.measure_capacity(supply);
        }
        let has_time = was_outer && self.seconds < SLOW_LAP_SECONDS;
        (self.phase, self.cursor) =
            (if has_time { Phase::BeforeInner } else { Phase::BeforeOuter }, 0);
    }
}

/// Players by their distance. Each ring ends at most 6% farther out than it begins.
struct Rings([u16; Self::COUNT]);

impl Rings {
    const COUNT: usize = 160;
    /// The bits of a float above these are its logarithm, to an eighth.
    const SHIFT: u32 = f32::MANTISSA_DIGITS - 1 - 3;
    /// The first ring takes in all that is nearer than 64 units, and the last ends at 65,536.
    const FIRST: u32 = (64.0f32 * 64.0).to_bits() >> Self::SHIFT;

    fn new() -> Self {
        Self([0; _])
    }

    #[inline]
    fn add(&mut self, distance_squared: f32, players: u16) {
        let ring = (distance_squared.to_bits() >> Self::SHIFT).saturating_sub(Self::FIRST);
        self.0[(ring as usize).min(Self::COUNT - 1)] += players;
    }

    /// The square of the least radius that takes in `count` players and at least one, and how many
    /// it does take in.
    fn circle_of(&self, count: f32) -> (f32, f32) {
        let mut within = 0.0;
        for (&players, next) in self.0.iter().zip(Self::FIRST + 1..) {
            within += f32::from(players);
            if within >= count.max(1.0) {
                return (f32::from_bits(next << Self::SHIFT), within);
            }
        }
        (f32::INFINITY, within)
    }
}
