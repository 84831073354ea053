//! Test a game's rules without a socket, a thread or a sleep.
//!
//! A [`Match`] is the real server and real clients on a virtual clock. What a test finds in a
//! client is what a player would be sent, and the same seed gives the same match.
//!
//! ```
//! use std::time::Duration;
//!
//! use headwater::deathmatch::Deathmatch;
//! use headwater::testing::Match;
//!
//! let mut game = Match::builder(Deathmatch::default()).shards(4).start();
//! let ann = game.join("Ann");
//! game.client(ann).send_command("kill").unwrap();
//! game.run_for(Duration::from_millis(100));
//! assert_eq!(game.player(ann).score, -1);
//! assert_eq!(game.client(ann).world().viewer().unwrap().int("m_iHealth"), Some(0));
//! ```

mod builder;
mod network;
mod world;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use headwater_client::{Client, Config, Event, KeyPair, MAX_DATAGRAM_BYTES, Time, UserCommand};
use headwater_udp::Path;
use siphasher::sip128::SipHasher13;

pub use self::builder::MatchBuilder;
use self::network::{Link, address_of};
use crate::server::ServerParts;
use crate::world::game::Game;
use crate::world::level::Ruleset;

/// How long [`Match::run_until`] waits, on the virtual clock.
const MAX_WAIT: Duration = Duration::from_secs(300);
/// The events that one client keeps for [`Match::events`]. Beyond it the oldest is dropped.
const MAX_EVENTS: usize = 1 << 16;

/// Names one of a [`Match`]'s clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClientId(usize);

/// A server with the game `G`, and its clients.
///
/// # Panics
///
/// Its methods fail the test: when what they wait for does not happen within five virtual minutes,
/// when a client that they ask about has no player, and when the game panics. In that last case the
/// game's lifecycle has run to its end first.
pub struct Match<G: Game> {
    rules: Arc<Ruleset<G>>,
    server: ServerParts,
    seed: u64,
    now: Time,
    clients: Vec<TestClient>,
    uplink: Link,
    downlink: Link,
    output: String,
    is_over: bool,
}

struct TestClient {
    client: Client,
    input: UserCommand,
    events: VecDeque<Event>,
}

impl<G: Game> Match<G> {
    /// Sets up a match on `arena` with 1 shard, 256 slots, no latency and the seed 0.
    pub fn builder(game: G) -> MatchBuilder<G> {
        MatchBuilder::new(game)
    }

    /// The rules.
    pub fn game(&self) -> &G {
        &self.rules.game
    }

    /// The virtual clock, as the clients are told it.
    pub fn now(&self) -> Time {
        self.now
    }

    /// Connects a client, and runs until it is in the game. The same name has the same key.
    #[track_caller]
    pub fn join(&mut self, name: &str) -> ClientId {
        let id = self.connect(Config::new(name));
        self.run_until(|game| {
            let reason = game.client(id).disconnect_reason();
            assert!(reason.is_none(), "{name} did not get in: {reason:?}");
            game.client(id).is_in_game()
        });
        id
    }

    /// Starts a client, which connects as the match runs. It predicts with the game's movement.
    /// Without a key pair, it gets the one that goes with its name.
    pub fn connect(&mut self, mut config: Config) -> ClientId {
        let half = |key| SipHasher13::new_with_keys(key, 0).hash(config.name.as_bytes()).as_bytes();
        let secret = bytemuck::cast([half(0), half(1)]);
        config.key_pair.get_or_insert_with(|| KeyPair::from_secret(secret));
        config.seed = Some(self.seed.wrapping_add(self.clients.len() as u64));
        config.movements.extend(self.rules.setup.movement.as_ref().map(|movement| movement.code));
        let (input, events) = Default::default();
        self.clients.push(TestClient { client: Client::new(config), input, events });
        ClientId(self.clients.len() - 1)
    }

    /// A client, to read its view and prediction, and to send commands and requests.
    pub fn client(&mut self, id: ClientId) -> &mut Client {
        &mut self.clients[id.0].client
    }

    /// The command that a client sends in every tick from now on. At first it stands still.
    pub fn set_input(&mut self, id: ClientId, input: UserCommand) {
        self.clients[id.0].input = input;
    }

    /// What has happened to a client since the last call.
    pub fn events(&mut self, id: ClientId) -> Vec<Event> {
        std::mem::take(&mut self.clients[id.0].events).into()
    }

    /// Runs `text` at the server's console, and returns all that the console has printed since the
    /// last call. Commands that need sockets or files, such as `status` and bans, are not there.
    #[track_caller]
    pub fn console(&mut self, text: &str) -> String {
        let job = self.server.control.submit(text).expect("the console has room");
        self.run_until(|game| game.is_over || game.server.control.console().has_settled(job));
        // A changed cvar takes this long to reach the shards.
        (0..2).for_each(|_| self.tick());
        std::mem::take(&mut self.output)
    }

    /// Lets that much time pass, in whole ticks.
    pub fn run_for(&mut self, span: Duration) {
        let end = self.now + span;
        while self.now < end {
            self.tick();
        }
    }

    /// Ticks until `done`.
    #[track_caller]
    pub fn run_until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let deadline = self.now + MAX_WAIT;
        while !done(self) {
            assert!(self.now < deadline, "it never happened. The console says:\n{}", self.output);
            self.tick();
        }
    }

    /// Ends the server as `quit` does, and runs until the game has had its last call.
    #[track_caller]
    pub fn quit(&mut self) {
        self.server.control.quit();
        self.run_until(|game| game.is_over);
    }

    /// The clients send, the server runs one tick, and the clients receive.
    pub fn tick(&mut self) {
        let mut datagram = [0; MAX_DATAGRAM_BYTES];
        for (number, TestClient { client, input, .. }) in self.clients.iter_mut().enumerate() {
            client.queue_command(self.now, *input);
            if let Some(len) = client.poll_transmit(self.now, &mut datagram) {
                self.uplink.push(address_of(number), &datagram[..len]);
            }
        }
        self.now += self.server.shared.tick_interval;
        if !self.is_over {
            self.tick_server();
        }
        for (number, datagram) in self.downlink.advance() {
            self.clients[number].client.handle_datagram(self.now, &datagram);
        }
        for TestClient { client, events, .. } in &mut self.clients {
            while let Some(event) = client.poll_event() {
                if let (Event::LevelLoading(_), Some(map)) =
                    (&event, self.server.control.server().map())
                {
                    client.predict_on(Arc::clone(map));
                }
                if events.len() == MAX_EVENTS {
                    events.pop_front();
                }
                events.push_back(event);
            }
        }
    }

    fn tick_server(&mut self) {
        let (ServerParts { control, gates, handshaker, shards, shared }, now) =
            (&mut self.server, self.now);
        for (number, datagram) in self.uplink.advance() {
            gates[0].receive(now, &Path::to(address_of(number)), &datagram);
        }
        shared.failure.catch(|| control.frame(now));
        handshaker.settle(now, now - Time::ZERO);
        while handshaker.shake_hands(now, now - Time::ZERO).is_some() {}
        while gates[0].flush(now, &mut self.downlink) {}
        for shard in shards.iter_mut() {
            shard.receive(now);
            shard.simulate();
        }
        for shard in shards.iter_mut() {
            shard.index();
            shard.send(now, &mut self.downlink);
        }
        self.is_over = shards[0].stopped();
        if self.is_over {
            control.finish(now);
        }
        self.output += &control.take_output();
        if let Some(panic) = shared.failure.get().filter(|_| self.is_over) {
            panic!("the game panicked: {}", panic.message);
        }
    }
}
