//! Turns key presses into user commands.
//!
//! A terminal reports no key releases and repeats only the last key held, so holding keys cannot
//! steer. Instead running and ducking stay on until they are ended, and the rest act for a moment.

use std::time::{Duration, Instant};

use glam::Vec3;
use headwater_client::{UserCommand, buttons};

/// The server clamps it to `sv_maxspeed`.
const FULL_SPEED: f32 = 450.0;
const TURN_DEGREES: f32 = 7.5;
/// Bridges the gaps in a held key's repeats.
const SIDESTEP: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug)]
pub enum InputAction {
    Forward,
    Back,
    Halt,
    /// Positive is to the right.
    Sidestep(f32),
    /// In steps. Positive is to the left.
    Turn(f32),
    /// In steps. Positive is down.
    Tilt(f32),
    /// Buttons to hold if they are not held, and otherwise to let go of.
    Toggle(u32),
    /// Buttons for the next command.
    Press(u32),
    /// Buttons to hold, and to let go of.
    Hold(u32),
    Release(u32),
    /// For the next command.
    Impulse(u8),
}

#[derive(Debug, Default)]
pub struct Controls {
    pub angles: Vec3,
    /// −1, 0 or 1.
    run: f32,
    sidestep: Option<(f32, Instant)>,
    held: u32,
    pressed: u32,
    impulse: u8,
}

impl Controls {
    pub fn act(&mut self, action: InputAction) {
        match action {
            InputAction::Forward => self.run = (self.run + 1.0).min(1.0),
            InputAction::Back => self.run = (self.run - 1.0).max(-1.0),
            InputAction::Halt => (self.run, self.sidestep) = (0.0, None),
            InputAction::Sidestep(side) => self.sidestep = Some((side, Instant::now() + SIDESTEP)),
            InputAction::Turn(steps) => self.look(self.angles + Vec3::Y * steps * TURN_DEGREES),
            InputAction::Tilt(steps) => self.look(self.angles + Vec3::X * steps * TURN_DEGREES),
            InputAction::Toggle(buttons) => self.held ^= buttons,
            InputAction::Hold(buttons) => {
                (self.held, self.pressed) = (self.held | buttons, self.pressed | buttons)
            }
            InputAction::Release(buttons) => self.held &= !buttons,
            InputAction::Impulse(impulse) => self.impulse = impulse,
            InputAction::Press(buttons) => self.pressed |= buttons,
        }
    }

    pub fn look(&mut self, angles: Vec3) {
        let pitch = (angles.x + 180.0).rem_euclid(360.0) - 180.0;
        self.angles = Vec3::new(pitch.clamp(-89.0, 89.0), angles.y.rem_euclid(360.0), 0.0);
    }

    pub fn next_command(&mut self) -> UserCommand {
        let side = self.sidestep.filter(|&(_, until)| Instant::now() < until);
        let buttons = self.held | std::mem::take(&mut self.pressed);
        let axis = |plus, minus| f32::from(buttons & plus != 0) - f32::from(buttons & minus != 0);
        let run = self.run + axis(buttons::FORWARD, buttons::BACK);
        let side =
            side.map_or(0.0, |(side, _)| side) + axis(buttons::MOVE_RIGHT, buttons::MOVE_LEFT);
        UserCommand {
            angles: self.angles,
            movement: Vec3::new(run, side, 0.0).clamp(Vec3::NEG_ONE, Vec3::ONE) * FULL_SPEED,
            buttons,
            impulse: std::mem::take(&mut self.impulse),
            ..UserCommand::default()
        }
    }
}
