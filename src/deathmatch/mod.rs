//! The built-in game.
