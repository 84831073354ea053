//! The world: entities, frames, effects and movement.

pub mod movement;
pub mod profile;
pub mod settings;
