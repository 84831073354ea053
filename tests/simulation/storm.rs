//! One seeded run: a storm of faults, a calm in which all must settle, and everybody's leaving.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use headwater::client::{Client, DisconnectReason, Encryption, KeyPair, NetStats, SignonState};
use headwater::deathmatch::Deathmatch;
use headwater::unstable::server::{Dropped, Refusal, rules_of};
use headwater_protocol::time::Time;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address};
use headwater_testkit::virtual_server::VirtualServer;

use crate::faults::{Fault, Repair};
use crate::invariants::{self, Evidence, Names};
use crate::member::{Member, TIMEOUT};
use crate::witness::Witness;

const STORM_TICKS: u32 = 1200;
/// More than the network can hold back.
const REMEMBERED_VIEWS: usize = 256;

/// Faults that come at random, each with its mean interval in ticks.
const FREQUENT: [(Fault, u32); 8] = [
    (Fault::Note, 1),
    (Fault::Forgery, 10),
    (Fault::Reconnect, 8),
    (Fault::BriefPartition, 12),
    (Fault::Leave, 15),
    (Fault::Kick, 25),
    (Fault::LastingPartition, 30),
    (Fault::Cvars, 150),
];
/// Faults that come once in a storm. A level change is followed by another before it is over.
const RARE: [Fault; 5] =
    [Fault::ChangeLevel, Fault::Pause, Fault::SlowShard, Fault::StuckShard, Fault::OrderBurst];

pub struct Storm {
    pub game: VirtualMatch,
    pub rng: Rng,
    /// By address.
    pub members: Vec<Member>,
    pub repairs: Vec<(Time, Repair)>,
    pub gravity: u32,
    seed: u64,
    plays_witness: bool,
    slots: usize,
    connections: u32,
    schedule: Vec<(u32, Fault)>,
    names: Names,
    evidence: Evidence,
    marks: BTreeMap<&'static str, u64>,
}

/// Returns the rare branches that the run did not reach.
pub fn run(seed: u64) -> Vec<&'static str> {
    let mut storm = Storm::new(seed);
    (0..STORM_TICKS).for_each(|tick| storm.rage(tick));
    storm.settle();
    storm.disperse();
    storm.missed_branches()
}

/// The world's hash and the server's traffic after a storm's first moments.
pub fn opening(seed: u64) -> (u64, u64) {
    let mut storm = Storm::new(seed);
    (0..80).for_each(|tick| storm.rage(tick));
    let bytes = storm.game.clients.values().map(|client| client.stats().bytes_received).sum();
    (storm.game.server.parts.shards[0].world_hash(), bytes)
}

impl Drop for Storm {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let (seed, time) = (self.seed, self.game.server.now - Time::ZERO);
            eprintln!("Seed {seed} failed at {time:?}. Replay it: scripts/simulate --seed {seed}");
        }
    }
}

impl Storm {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let plays_witness = !seed.is_multiple_of(3);
        let rules = if plays_witness { rules_of(Witness) } else { rules_of(Deathmatch::default()) };
        // More clients than slots, and in some runs more than a client has indices for.
        let slots = rng.usize(180..300);
        let timeout = format!("sv_timeout {}", TIMEOUT.as_secs());
        let commands =
            [&timeout, "sv_viewsize 24", "sv_namechange_cooldown_seconds 1", "map arena"];
        let server =
            VirtualServer::start(rules, (rng.usize(1..=2), rng.usize(1..=4)), slots, &commands);
        let shortest = rng.u64(0..40);
        let delay_ms = shortest..=shortest + rng.u64(20..60);
        let conditions =
            LinkConditions { loss: 0.05 + rng.f32() * 0.15, duplication: 0.05, delay_ms };
        let mut game = VirtualMatch::new(server, rng.u64(..), conditions);
        (game.uplink.stragglers, game.downlink.stragglers) = (0.01, 0.01);

        let mut schedule = RARE.map(|fault| (rng.u32(150..STORM_TICKS - 200), fault)).to_vec();
        schedule.push((schedule[0].0 + rng.u32(25..60), Fault::ChangeLevel));
        let mut storm = Self {
            game,
            rng,
            members: Vec::from_iter(std::iter::repeat_with(Member::default).take(slots + 20)),
            repairs: Vec::new(),
            gravity: 0,
            seed,
            plays_witness,
            slots,
            connections: 0,
            schedule,
            names: Names::new(),
            evidence: Evidence::default(),
            marks: BTreeMap::new(),
        };
        (0..storm.members.len()).for_each(|n| storm.connect(n));
        storm.inflict(Fault::Cvars);
        storm
    }

    pub fn connect(&mut self, n: usize) {
        self.connections += 1;
        let (member, mut config) = Member::new(self.connections, &mut self.rng);
        // A plain connection replaces that of its address, and a sealed one that of its key.
        match n % 2 {
            0 => config.encryption = Encryption::Off,
            _ => {
                config.key_pair =
                    Some(KeyPair::from_secret(std::array::from_fn(|at| (n >> (at % 2 * 8)) as u8)))
            }
        }
        self.members[n] = member;
        self.game.connect(address(n), config);
    }

    pub fn mark(&mut self, branch: &'static str, times: u64) {
        *self.marks.entry(branch).or_default() += times;
    }

    fn rage(&mut self, tick: u32) {
        let mut faults = Vec::from_iter(self.schedule.extract_if(.., |(due, _)| *due == tick));
        faults.extend(
            FREQUENT
                .map(|(fault, odds)| (self.rng.u32(..odds), fault))
                .iter()
                .filter(|it| it.0 == 0),
        );
        faults.into_iter().for_each(|(_, fault)| self.inflict(fault));
        for n in 0..self.members.len() {
            let is_over = self.game.client(n).due().is_none();
            if is_over
                && self.game.server.now >= self.members[n].troubled_until
                && self.rng.u8(..50) == 0
            {
                self.connect(n);
            }
        }
        for (member, client) in self.members.iter_mut().zip(self.game.clients.values_mut()) {
            member.play(client, self.game.server.now, &mut self.rng);
        }
        self.step();
    }

    /// One tick, with all that must hold after it.
    fn step(&mut self) {
        let now = self.game.server.now;
        for (_, repair) in Vec::from_iter(self.repairs.extract_if(.., |(due, _)| *due <= now)) {
            self.repair(repair);
        }
        self.game.tick();
        self.note_what_was_sent();
        assert!(self.game.server.parts.gates[0].slots_taken() <= self.slots);

        let mut timeouts = 0;
        for (member, client) in self.members.iter_mut().zip(self.game.clients.values_mut()) {
            timeouts += u64::from(member.take_events(client) == Some(DisconnectReason::TimedOut));
            let NetStats { snapshots, unusable_snapshots, .. } = client.stats();
            assert_eq!(
                unusable_snapshots, 0,
                "{} got a delta that it has no base for",
                member.stem
            );
            if std::mem::replace(&mut member.snapshots_seen, snapshots) < snapshots
                && client.is_in_game()
            {
                invariants::check_view(client.world(), member, &self.names, &mut self.evidence);
                if self.plays_witness {
                    invariants::check_witness(client.world(), member, &mut self.evidence);
                }
            }
        }
        self.mark("client timed out", timeouts);
    }

    fn note_what_was_sent(&mut self) {
        let server = &self.game.server;
        for entry in server.roster_entries() {
            let (profile, slot) = (&entry.profile, entry.connection.slot);
            self.names.entry(profile.user_id).or_default().clone_from(&profile.name);
            let member = &mut self.members[usize::from(profile.address.port() - address(0).port())];
            if member.account != profile.account {
                continue;
            }
            member.connection = Some(entry.connection);
            if let Some(view) = server.parts.shards.iter().find_map(|shard| shard.view_of(slot)) {
                member.views.push_back(view);
                member.views.drain(..member.views.len().saturating_sub(REMEMBERED_VIEWS));
            }
        }
    }

    fn settle(&mut self) {
        for link in [&mut self.game.uplink, &mut self.game.downlink] {
            (link.conditions, link.stragglers) = (LinkConditions::PERFECT, 0.0);
        }
        // Everybody stands still, so that views stop changing and every name can catch up.
        let calm_at = self.game.server.now + TIMEOUT + Duration::from_secs(3);
        while self.game.server.now < calm_at {
            self.step();
        }
        let mut playing = 0;
        for (member, client) in self.members.iter().zip(self.game.clients.values()) {
            if client.state() == SignonState::None || member.doomed {
                continue;
            }
            assert!(client.is_in_game(), "{} is stuck at {:?}", member.stem, client.state());
            assert_eq!(client.world().cvar("sv_gravity"), Some(&*self.gravity.to_string()));
            invariants::check_settled(client.world(), member, &self.names);
            playing += 1;
        }
        assert!(playing > self.slots / 2, "only {playing} are left");
    }

    /// Most say goodbye, and the others just vanish.
    fn disperse(&mut self) {
        self.game.clients.retain(|_, _| self.rng.u8(..20) > 0);
        self.game.clients.values_mut().for_each(Client::disconnect);
        self.game.server.command(&format!("sv_signon_timeout {}", TIMEOUT.as_secs()));
        self.game.run_for(TIMEOUT + Duration::from_secs(2));
        let server = &self.game.server;
        let routes: u64 =
            server.parts.shared.stats.gates.iter().map(|gate| gate.routes.get()).sum();
        assert_eq!(
            (server.parts.gates[0].slots_taken(), routes, server.roster_entries().len()),
            (0, 0, 0)
        );
        assert_eq!((server.total(|it| &it.clients), server.total(|it| &it.players)), (0, 0));
        assert!(!self.plays_witness || server.total(|it| &it.entities) == 0);
    }

    fn missed_branches(&mut self) -> Vec<&'static str> {
        let departures = std::mem::take(&mut self.game.server.operator().departures);
        let departed =
            |why: &str| departures.iter().filter(|(_, reason)| reason == why).count() as u64;
        let server = &self.game.server;
        let gates = || server.parts.shared.stats.gates.iter();
        let dropped = |reason| gates().map(|gate| gate.dropped.get(reason)).sum();
        let branches = [
            ("server full", gates().map(|gate| gate.rejected.get(Refusal::ServerFull)).sum()),
            ("reconnect waited for its slot", dropped(Dropped::EarlyConnect)),
            ("late connect of an old connection", dropped(Dropped::StaleConnect)),
            ("forgery", dropped(Dropped::Forged)),
            ("full shard queue", dropped(Dropped::ShardBusy)),
            ("replaced", departed("Reconnected")),
            ("kicked", departed(crate::member::KICK_REASON)),
            ("server timed a client out", departed("Timed out")),
            ("out of order", server.total(|it| &it.dropped.out_of_order)),
            ("shed snapshot", server.total(|it| &it.snapshots_shed)),
            ("choked snapshot", server.total(|it| &it.snapshots_choked)),
            ("name checked", self.evidence.named),
            ("name trailed its entity", self.evidence.unnamed),
        ];
        self.marks.extend(branches);
        if self.plays_witness {
            self.mark("handle checked", self.evidence.handles);
        }
        println!("seed {}: {:?}", self.seed, self.marks);
        self.marks.iter().filter(|(_, times)| **times == 0).map(|(branch, _)| *branch).collect()
    }
}
