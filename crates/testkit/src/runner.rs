//! A player that runs and turns for ever, without a server.

use headwater_physics::map::Map;
use headwater_physics::movement::{self, MoveSettings, MoveState, Neighbourhood};
use headwater_protocol::wire::usercmd::{UserCommand, buttons};

pub struct Runner {
    pub state: MoveState,
    pub command: UserCommand,
    nearby: Neighbourhood,
    random: fastrand::Rng,
    degrees_per_second: f32,
    seconds_to_change: f32,
}

impl Runner {
    /// `count` of them, shared out over the map's spawn points.
    pub fn crowd(map: &Map, count: u64) -> Vec<Self> {
        let at = |origin| {
            let mut state = MoveState::default();
            state.origin = origin;
            state
        };
        let spawn = |(seed, origin)| Self {
            state: at(origin),
            command: UserCommand { movement: glam::Vec3::X * 400.0, ..UserCommand::default() },
            nearby: Neighbourhood::default(),
            random: fastrand::Rng::with_seed(seed),
            degrees_per_second: 0.0,
            seconds_to_change: 0.0,
        };
        (0..count)
            .zip(map.spawn_points().iter().map(|point| point.origin).cycle())
            .map(spawn)
            .collect()
    }

    /// Every second or so it picks another curve, and perhaps jumps or ducks.
    pub fn step(&mut self, map: &Map, settings: &MoveSettings, dt: f32) {
        self.seconds_to_change -= dt;
        if self.seconds_to_change <= 0.0 {
            self.seconds_to_change = 0.5 + self.random.f32();
            self.degrees_per_second = 180.0 * self.random.f32() - 90.0;
            if self.state.velocity.length_squared() < 100.0 * 100.0 {
                self.command.angles.y = 360.0 * self.random.f32();
            }
            self.command.buttons = match self.random.u8(..20) {
                0 | 1 => buttons::JUMP,
                2 => buttons::DUCK,
                3 => buttons::JUMP | buttons::DUCK,
                _ => 0,
            };
        }
        self.command.angles.y += self.degrees_per_second * dt;
        movement::run(&mut self.state, &self.command, settings, dt, map, &mut self.nearby);
    }
}
