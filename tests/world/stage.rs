//! Short ways to set up a scene with a few clients.

use std::time::Duration;

use glam::Vec3;
use headwater::client::{Event, GameEvent, UserCommand};
use headwater::deathmatch::Deathmatch;
use headwater::game::Game;
use headwater::unstable::server::rules_of;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::VirtualMatch;
use headwater_testkit::virtual_server::VirtualServer;

/// On `arena`, with cheats on.
pub fn server(game: impl Game, shards: usize, max_players: usize) -> VirtualServer {
    VirtualServer::start(rules_of(game), (1, shards), max_players, &["sv_cheats 1", "map arena"])
}

/// With a player on each of the `places`, and no events waiting.
pub fn deathmatch(places: &[[f32; 2]]) -> VirtualMatch {
    let mut game =
        VirtualMatch::new(server(Deathmatch::default(), 3, 128), 1, LinkConditions::PERFECT);
    game.fill(places.len());
    game.place(places);
    game
}

pub trait Direction {
    fn place(&mut self, places: &[[f32; 2]]);
    fn wait(&mut self, seconds: f32);
    /// Lets a tick pass in which client `n` sends this command.
    fn press(&mut self, n: usize, buttons: u32, yaw: f32);
    fn type_in(&mut self, n: usize, command: &str);
    fn own(&mut self, n: usize, prop: &str) -> i64;
    fn origin(&mut self, n: usize) -> Vec3;
    fn events(&mut self, n: usize) -> Vec<Event>;
    fn game_events(&mut self, n: usize, name: &str) -> Vec<GameEvent>;
}

impl Direction for VirtualMatch {
    fn place(&mut self, places: &[[f32; 2]]) {
        for (n, [x, y]) in places.iter().enumerate() {
            self.type_in(n, &format!("setpos {x} {y} 0.03125"));
        }
        self.wait(1.5);
        (0..places.len()).for_each(|n| drop(self.events(n)));
    }

    fn wait(&mut self, seconds: f32) {
        self.run_for(Duration::from_secs_f32(seconds));
    }

    fn press(&mut self, n: usize, buttons: u32, yaw: f32) {
        let (now, angles) = (self.server.now, Vec3::Y * yaw);
        self.client(n)
            .queue_command(now, UserCommand { buttons, angles, ..UserCommand::default() });
        self.tick();
    }

    fn type_in(&mut self, n: usize, command: &str) {
        self.client(n).send_command(command).unwrap();
    }

    fn own(&mut self, n: usize, prop: &str) -> i64 {
        self.client(n).world().viewer().unwrap().int(prop).unwrap()
    }

    fn origin(&mut self, n: usize) -> Vec3 {
        self.client(n).world().viewer().unwrap().origin().unwrap()
    }

    fn events(&mut self, n: usize) -> Vec<Event> {
        std::iter::from_fn(|| self.client(n).poll_event()).collect()
    }

    fn game_events(&mut self, n: usize, name: &str) -> Vec<GameEvent> {
        let named = |event| match event {
            Event::Game(event) if event.name() == name => Some(event),
            _ => None,
        };
        self.events(n).into_iter().filter_map(named).collect()
    }
}
