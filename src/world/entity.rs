//! The two kinds of thing in a world: what the server knows of each, around the game's own data.

use glam::Vec3;
use headwater_physics::map::Collider;
use headwater_physics::movement::MoveState;

use super::groups::EVERYONE;

/// A player, with the game's data `D`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Player<D> {
    /// Where it is and how it moves. The server moves it for each command, while it is alive.
    pub body: MoveState,
    /// Pitch, yaw and roll of its last command, in degrees.
    pub eye_angles: Vec3,
    /// Starts at 100. At 0 or less the player neither moves nor stops shots.
    pub health: i32,
    /// What server browsers list.
    pub score: i32,
    /// The teams, squads and roles that it is in, a bit for each. It starts in none.
    pub groups: u64,
    /// The groups whose clients are told of it, besides its own client. It starts as [`EVERYONE`].
    /// From the tick in which it is hidden from a client, nothing sent to that one has it.
    pub seen_by: u64,
    /// All that clients learn of it from afar, besides its place and yaw: a team, a class, whether
    /// it lives. It starts as 0, and small values take fewer bits.
    pub tag: u8,
    /// The game's own state.
    pub data: D,
    pub(crate) last_command: u32,
    pub(crate) packets_lost: u16,
}

impl<D> Player<D> {
    pub(crate) fn new(data: D) -> Self {
        Self {
            body: MoveState::default(),
            eye_angles: Vec3::ZERO,
            health: 100,
            score: 0,
            groups: 0,
            seen_by: EVERYONE,
            tag: 0,
            data,
            last_command: 0,
            packets_lost: 0,
        }
    }

    /// Whether it has health left.
    pub fn is_alive(&self) -> bool {
        self.health > 0
    }

    /// The unit vector along which it looks.
    pub fn aim(&self) -> Vec3 {
        let (sin_pitch, cos_pitch) = self.eye_angles.x.to_radians().sin_cos();
        let (sin_yaw, cos_yaw) = self.eye_angles.y.to_radians().sin_cos();
        Vec3::new(cos_pitch * cos_yaw, cos_pitch * sin_yaw, -sin_pitch)
    }
}

/// Any entity that is not a player, with the game's data `D`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entity<D> {
    /// Where it is.
    pub origin: Vec3,
    /// Pitch, yaw and roll, in degrees. Clients get them if its class is
    /// [`with_angles`](super::class::Props::with_angles).
    pub angles: Vec3,
    /// Its shape, if it stops traces, shots and players. They meet it where the last tick left it.
    /// Clients predict that if its class is [`with_solid`](super::class::Props::with_solid).
    pub solid: Option<Collider>,
    /// The groups whose clients are told of it, as with [`Player::seen_by`].
    pub seen_by: u64,
    /// The game's own state.
    pub data: D,
}

impl<D> Entity<D> {
    /// One that is not turned, is not solid, and is seen by everyone.
    pub fn new(origin: Vec3, data: D) -> Self {
        Self { origin, angles: Vec3::ZERO, solid: None, seen_by: EVERYONE, data }
    }
}
