//! Headwater's C library with the conquest game's movement, so that its clients predict.
//!
//! `scripts/build-web conquest-client` builds the page on it.

#[path = "../movement.rs"]
mod movement;

headwater_c::export_movement!(movement::Soldiering);
