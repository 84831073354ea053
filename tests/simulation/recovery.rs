//! One seeded run in which each client's line goes bad in one way after another, always for less
//! than the timeout. Nobody may be lost, and after each spell play must resume in good time.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use fastrand::Rng;
use headwater::client::{Client, Config, Event, UserCommand};
use headwater::game::Vec3;
use headwater::unstable::server::rules_of;
use headwater_protocol::time::Time;
use headwater_testkit::virtual_link::{AccessLine, LinkConditions};
use headwater_testkit::virtual_match::{VirtualMatch, address};
use headwater_testkit::virtual_server::{TICK, VirtualServer};

use crate::invariants::{self, Evidence};
use crate::member::Member;
use crate::witness::Witness;

const CLIENTS: usize = 40;
const RUN: Duration = Duration::from_secs(90);
/// With the deepest queue, still short of a client's 30 s timeout.
const MAX_SPELL_MS: u64 = 22_000;
const DEEPEST_QUEUE: Duration = Duration::from_secs(6);
/// From when the line is clear until a command is confirmed by a current snapshot: a keep-alive and
/// its ack, a full update and its ack, and the first delta.
const ROUND_TRIPS: u32 = 3;
/// Beside those: the waits for keep-alives, the longest of which follows several lost full updates.
const SLACK: Duration = Duration::from_millis(400);
const SLACK_AFTER_LOSS: Duration = Duration::from_millis(2000);
/// A sign-on takes this many round trips, at two for some of its steps.
const SIGN_ON_ROUND_TRIPS: u32 = 12;

#[derive(Clone, Copy, Debug)]
pub enum Spell {
    Outage,
    Loss,
    DeepQueue,
    LongDelay,
}

/// Each kind, and whether it strikes the uplink and the downlink.
pub const SPELLS: [(Spell, bool, bool); 11] = [
    (Spell::Outage, true, false),
    (Spell::Outage, false, true),
    (Spell::Outage, true, true),
    (Spell::Loss, true, false),
    (Spell::Loss, false, true),
    (Spell::Loss, true, true),
    (Spell::DeepQueue, true, false),
    (Spell::DeepQueue, false, true),
    (Spell::DeepQueue, true, true),
    (Spell::LongDelay, true, false),
    (Spell::LongDelay, true, true),
];

/// The spells that somebody recovered from, and the rare branches that were reached.
pub type Seen = BTreeSet<String>;

#[derive(Clone, Copy)]
enum Phase {
    Clear { until: Time },
    Bad { spell: usize, until: Time },
    Recovering { spell: usize, since: Time },
}

struct Player {
    member: Member,
    /// One way, on a good day.
    delay: Duration,
    snapshot_interval: Duration,
    phase: Phase,
    /// The numbers of its unconfirmed commands, and when each was given.
    commands: VecDeque<(u32, Time)>,
    /// When the newest command that the server has confirmed was given.
    confirmed: Time,
    /// It has been outside the game since the spell ended, for a level change.
    signs_on: bool,
}

pub fn run(seed: u64) -> Seen {
    let mut rng = Rng::with_seed(seed);
    let layout = (1, rng.usize(1..=2));
    let server = VirtualServer::start(rules_of(Witness), layout, CLIENTS, &["sv_viewsize 24"]);
    let mut game = VirtualMatch::new(server, seed, LinkConditions::PERFECT);
    let mut players = Vec::from_iter((0..CLIENTS).map(|n| Player::join(n, &mut game, &mut rng)));
    game.run_until(|game| game.clients.values().all(Client::is_in_game));

    let (mut seen, mut evidence, start) = (Seen::new(), Evidence::default(), game.server.now);
    let mut level_change = Some(start + RUN / 2);
    while game.server.now < start + RUN {
        if level_change.take_if(|at| *at <= game.server.now).is_some() {
            game.server.command("changelevel arena");
        }
        for (n, player) in players.iter_mut().enumerate() {
            player.play(game.server.now, game.client(n), &mut rng);
        }
        game.tick();
        for (n, player) in players.iter_mut().enumerate() {
            player.check(seed, game.client(n), &mut evidence);
            player.advance(seed, n, &mut game, &mut rng, &mut seen);
        }
    }
    let rare = [
        ("withheld snapshot", game.server.total(|it| &it.snapshots_withheld) > 0),
        ("new full update", game.server.total(|it| &it.snapshots_full) > 2 * CLIENTS as u64),
    ];
    seen.extend(rare.into_iter().filter(|it| it.1).map(|it| it.0.to_owned()));
    seen
}

impl Player {
    fn join(n: usize, game: &mut VirtualMatch, rng: &mut Rng) -> Self {
        let mut config = Config::new(format!("r{n}"));
        config.update_rate = rng.choice([20.0, 66.0, 66.0]).unwrap();
        config.datagram_bytes = rng.choice([576, 1232]).unwrap();
        let player = Self {
            member: Member { stem: config.name.clone(), ..Member::default() },
            delay: Duration::from_millis(rng.choice([0, 10, 40, 150, 400, 1200]).unwrap()),
            snapshot_interval: Duration::from_secs_f32(config.update_rate.recip()),
            phase: Phase::Clear { until: Time::ZERO },
            commands: VecDeque::new(),
            confirmed: Time::ZERO,
            signs_on: false,
        };
        player.set_lines(n, game, [player.clear_line(); 2]);
        game.connect(address(n), config);
        player
    }

    fn clear_line(&self) -> AccessLine {
        AccessLine { delay: self.delay, max_bytes: Some(1232), ..AccessLine::default() }
    }

    fn set_lines(&self, n: usize, game: &mut VirtualMatch, [up, down]: [AccessLine; 2]) {
        game.uplink.lines.insert(address(n), up);
        game.downlink.lines.insert(address(n), down);
    }

    /// It runs about, and types some ten commands a second, which pile up during a spell.
    fn play(&mut self, now: Time, client: &mut Client, rng: &mut Rng) {
        let yaw = (now - Time::ZERO).as_secs_f32() * 40.0 + self.delay.as_millis() as f32;
        let command =
            UserCommand { angles: Vec3::Y * yaw, movement: Vec3::X * 400.0, ..Default::default() };
        self.commands.extend(client.queue_command(now, command).map(|number| (number, now)));
        if client.is_in_game() && rng.u8(..7) == 0 {
            client.set_user_info("rate", "1000000").unwrap();
        }
    }

    fn check(&mut self, seed: u64, client: &mut Client, evidence: &mut Evidence) {
        while let Some(event) = client.poll_event() {
            if let Event::Disconnected(reason) = event {
                panic!("seed {seed}: {}: {reason}", self.member.stem);
            }
        }
        assert_eq!(client.stats().unusable_snapshots, 0, "seed {seed}: {}", self.member.stem);
        if client.is_in_game() {
            invariants::check_witness(client.world(), &self.member, evidence);
            let last = client.world().viewer().unwrap().int("m_nLastCommand").unwrap() as u32;
            while let Some((_, given)) = self.commands.pop_front_if(|it| it.0 <= last) {
                self.confirmed = given;
            }
        }
    }

    fn advance(
        &mut self,
        seed: u64,
        n: usize,
        game: &mut VirtualMatch,
        rng: &mut Rng,
        seen: &mut Seen,
    ) {
        let (now, clear) = (game.server.now, self.clear_line());
        match self.phase {
            Phase::Clear { until } if now >= until => {
                let spell = rng.usize(..SPELLS.len());
                let (kind, up, down) = SPELLS[spell];
                let bad = match kind {
                    Spell::Outage => AccessLine { loss: 1.0, ..clear },
                    Spell::Loss => AccessLine { loss: 0.3 + rng.f32() * 0.65, ..clear },
                    Spell::DeepQueue => {
                        let bottleneck = Some((rng.u32(16_000..64_000), DEEPEST_QUEUE));
                        AccessLine { bottleneck, ..clear }
                    }
                    Spell::LongDelay => {
                        let delay = self.delay + Duration::from_millis(rng.u64(1000..4000));
                        AccessLine { delay, ..clear }
                    }
                };
                self.set_lines(n, game, [up, down].map(|hit| if hit { bad } else { clear }));
                let until = now + Duration::from_millis(rng.u64(200..MAX_SPELL_MS));
                self.phase = Phase::Bad { spell, until };
            }
            Phase::Bad { spell, until } if now >= until => {
                self.set_lines(n, game, [clear; 2]);
                (self.phase, self.signs_on) = (Phase::Recovering { spell, since: now }, false);
            }
            Phase::Recovering { spell, since } if self.confirmed >= since => {
                seen.insert(format!("{:?}", SPELLS[spell]));
                self.phase = Phase::Clear { until: now + Duration::from_millis(rng.u64(0..3000)) };
            }
            Phase::Recovering { spell, since } => {
                let round_trip = 2 * self.delay + TICK;
                let slack = match SPELLS[spell].0 {
                    Spell::Outage | Spell::LongDelay => SLACK,
                    Spell::Loss | Spell::DeepQueue => SLACK_AFTER_LOSS,
                };
                let mut allowed = ROUND_TRIPS * round_trip + self.snapshot_interval + slack;
                self.signs_on |= !game.client(n).is_in_game();
                if self.signs_on {
                    allowed += SIGN_ON_ROUND_TRIPS * round_trip;
                }
                let (who, spell) = (&self.member.stem, SPELLS[spell]);
                assert!(now - since <= allowed, "seed {seed}: {who} is slow after {spell:?}");
            }
            _ => {}
        }
    }
}
