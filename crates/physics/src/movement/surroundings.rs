//! What movement can know and do.

use glam::Vec3;
use headwater_protocol::wire::usercmd::UserCommand;

use super::{MoveSettings, MoveState, Neighbourhood};
use crate::map::Trace;
use crate::map::collision::{FromInside, Hull, Scenery};

/// The map and the solid entities around a player, during one command.
pub struct Surroundings<'a> {
    pub(super) scenery: Scenery<'a>,
    pub(super) settings: &'a MoveSettings,
    pub(super) interval: f32,
    pub(super) nearby: &'a mut Neighbourhood,
}

impl<'a> Surroundings<'a> {
    #[doc(hidden)]
    #[inline]
    pub fn new(
        scenery: Scenery<'a>,
        settings: &'a MoveSettings,
        interval: f32,
        nearby: &'a mut Neighbourhood,
    ) -> Self {
        Self { scenery, settings, interval, nearby }
    }

    /// The seconds that a command lasts.
    pub fn interval(&self) -> f32 {
        self.interval
    }

    /// Moves `body` by one command with the built-in movement: running, jumping and ducking.
    #[inline]
    pub fn walk(&mut self, body: &mut MoveState, command: &UserCommand) {
        super::walk(body, command, self);
    }

    /// Sweeps a box, given by two corners relative to its origin, against all that stops a player.
    pub fn trace_box(&self, start: Vec3, end: Vec3, (mins, maxs): (Vec3, Vec3)) -> Trace {
        let sweep = Hull::new(mins, maxs).sweep(start.into(), (end - start).into());
        self.scenery.trace(&sweep, FromInside::Stops).0
    }
}
