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

// The rest go to the player's own client only.

/// The number of the last command that the server ran.
pub const LAST_COMMAND: &str = "m_nLastCommand";
/// The origin to the bit, for prediction.
pub const EXACT_ORIGIN: &str = "m_vecExactOrigin";
/// The velocity to the bit.
pub const VELOCITY: &str = "m_vecVelocity";
/// The buttons of the last command.
pub const OLD_BUTTONS: &str = "m_nOldButtons";
/// How far a duck has come, in seconds.
pub const DUCK_TIME: &str = "m_flDuckTime";
/// The client's packets that the server missed. It wraps at 16 bits.
pub const PACKETS_LOST: &str = "m_nPacketsLost";
