//! The names of the props that every game's player class has, so that any client can join, draw
//! and predict any game.

/// Where an entity is, to 1/32 unit: x and y. Every class but the world's has it.
pub const ORIGIN: &str = "m_vecOrigin";
/// The z of [`ORIGIN`].
pub const HEIGHT: &str = "m_vecOrigin[2]";
/// How far up or down a player looks, in degrees.
pub const PITCH: &str = "m_angEyeAngles[0]";
/// Which way a player looks, in degrees.
pub const YAW: &str = "m_angEyeAngles[1]";
/// Whether a player is on the ground, and whether it is ducking.
pub const FLAGS: &str = "m_fFlags";
/// A player's health.
pub const HEALTH: &str = "m_iHealth";

// These are on the classes that ask for them.

/// An entity's pitch, yaw and roll, in degrees.
pub const ROTATION: &str = "m_angRotation";
/// What a solid entity stops: 0 nothing, 1 shots, 2 shots and players.
pub const SOLID_TYPE: &str = "m_nSolidType";
/// The submodel that is its shape, or 0 for a box.
pub const SOLID_MODEL: &str = "m_nSolidModel";
/// The lowest corner of that box.
pub const MINS: &str = "m_vecMins";
/// Its highest corner.
pub const MAXS: &str = "m_vecMaxs";

// The rest go to the player's own client only.

/// The number of the last command that the server ran.
pub const LAST_COMMAND: &str = "m_nLastCommand";
/// The origin to the bit, for prediction.
pub const EXACT_ORIGIN: &str = "m_vecExactOrigin";
/// The z of [`EXACT_ORIGIN`].
pub const EXACT_HEIGHT: &str = "m_vecExactOrigin[2]";
/// The velocity to the bit.
pub const VELOCITY: &str = "m_vecVelocity";
/// The buttons of the last command.
pub const OLD_BUTTONS: &str = "m_nOldButtons";
/// How far a duck has come, in seconds.
pub const DUCK_TIME: &str = "m_flDuckTime";
/// The client's packets that the server missed. It wraps at 16 bits.
pub const PACKETS_LOST: &str = "m_nPacketsLost";
/// The factor on a player's running speed, in a game that asks for it.
pub const SPEED_SCALE: &str = "m_flSpeedScale";
/// The factor on its gravity, likewise.
pub const GRAVITY_SCALE: &str = "m_flGravityScale";
/// Whether commands leave it where it is, likewise.
pub const FROZEN: &str = "m_bFrozen";

/// The cvars by which a server tells a spectator what its camera does. A game's players may have
/// all the props that a class has room for, so these are none.
pub mod spectating {
    /// One of the three below.
    pub const MODE: &str = "spec_mode";
    /// It is above the crowd, and has not been moved.
    pub const OVERVIEW: &str = "overview";
    /// Commands move it.
    pub const FLYING: &str = "flying";
    /// It goes with a player.
    pub const FOLLOWING: &str = "following";
    /// That player's user id, or 0.
    pub const TARGET: &str = "spec_target";
}
