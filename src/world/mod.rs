//! The world: entities, frames, effects and movement.
