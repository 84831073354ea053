//! A whole server on one thread and a virtual clock: gates, shards and control.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use headwater::unstable::server::{
    Bottleneck, ControlEvent, Counter, Extension, FixedSettings, GateSettings, Order, Outbox,
    Registrar, Report, RosterEntry, Rules, Server, ServerConsole, ServerParts, ShardStats,
    assemble,
};
use headwater_protocol::time::Time;
use headwater_udp::Path;

pub const TICK: Duration = Duration::from_millis(15);
const NOWHERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/no-game-directory");

/// Bytes, and the client that they come from or go to.
pub type Datagram = (SocketAddr, Vec<u8>);

pub struct VirtualServer {
    pub parts: ServerParts,
    pub now: Time,
    /// What the console has printed.
    pub output: String,
    /// For each shard, the datagrams after which its time for sending runs out.
    pub send_budgets: Vec<usize>,
    outbox: Collector,
}

impl VirtualServer {
    /// Runs the launch `commands`, and ticks until the server takes players.
    pub fn start(
        rules: Arc<dyn Rules>,
        settings: (usize, usize),
        max_players: usize,
        commands: &[&str],
    ) -> Self {
        Self::start_in(NOWHERE, rules, settings, max_players, commands)
    }

    /// On a built-in map, with ticks of another length.
    pub fn start_paced(
        rules: Arc<dyn Rules>,
        (map, shards): (&str, usize),
        max_players: usize,
        tick_interval: Duration,
    ) -> Self {
        let settings = fixed_settings(NOWHERE, (1, shards), max_players);
        Self::launch(rules, FixedSettings { tick_interval, ..settings }, &[&format!("map {map}")])
    }

    /// As [`start`](Self::start), with configs and maps.
    pub fn start_in(
        game_dir: &str,
        rules: Arc<dyn Rules>,
        layout: (usize, usize),
        max_players: usize,
        commands: &[&str],
    ) -> Self {
        Self::launch(rules, fixed_settings(game_dir, layout, max_players), commands)
    }

    fn launch(rules: Arc<dyn Rules>, settings: FixedSettings, commands: &[&str]) -> Self {
        let mut parts = assemble(rules, settings);
        parts.control.extend(Operator::default());
        parts.control.start(commands.iter().map(|&command| command.to_owned()).collect());
        let outbox = Collector { sent: Vec::new(), overdue_at: usize::MAX };
        let send_budgets = vec![usize::MAX; parts.shards.len()];
        let mut server =
            Self { parts, now: Time::ZERO, output: String::new(), send_budgets, outbox };
        while !server.parts.control.is_serving() {
            assert!(
                server.now < Time::ZERO + 100 * server.interval(),
                "no level started: {}",
                server.output
            );
            server.tick();
        }
        server
    }

    pub fn interval(&self) -> Duration {
        self.parts.shared.tick_interval
    }

    /// Hands a datagram to the gate that always gets this peer's, as the kernel would.
    pub fn receive(&mut self, peer: SocketAddr, datagram: &[u8]) {
        let gate = usize::from(peer.port()) % self.parts.gates.len();
        self.parts.gates[gate].receive(self.now, &Path::to(peer), datagram);
    }

    /// Lets one tick pass, and returns all that the server sent.
    pub fn tick(&mut self) -> Vec<Datagram> {
        self.run_gates_and_control();
        for shard in &mut self.parts.shards {
            shard.receive(self.now);
            shard.simulate();
        }
        for (shard, budget) in self.parts.shards.iter_mut().zip(&self.send_budgets) {
            shard.index();
            self.outbox.overdue_at = self.outbox.sent.len().saturating_add(*budget);
            shard.send(self.now, &mut self.outbox);
        }
        // The server catches a panic, in order to end well.
        assert!(self.parts.shared.failure.get().is_none(), "the server has panicked");
        std::mem::take(&mut self.outbox.sent)
    }

    /// As [`tick`](Self::tick), while one shard is stuck and the others wait for it.
    pub fn stall(&mut self) -> Vec<Datagram> {
        self.run_gates_and_control();
        std::mem::take(&mut self.outbox.sent)
    }

    fn run_gates_and_control(&mut self) {
        self.now += self.interval();
        self.parts.control.frame(self.now);
        self.output += &self.parts.control.take_output();
        crate::gate_rig::run_handshaker(&mut self.parts.handshaker, self.now);
        for gate in &mut self.parts.gates {
            while gate.flush(self.now, &mut self.outbox) {}
        }
    }

    /// Types at the console. It runs in the next tick.
    pub fn command(&mut self, text: &str) {
        self.parts.control.submit(text).expect("the console has room");
    }

    pub fn operator(&mut self) -> &mut Operator {
        self.parts.control.extension()
    }

    pub fn roster_entries(&self) -> Vec<Arc<RosterEntry>> {
        self.parts.shared.roster.rows().map(|(entry, _)| entry).collect()
    }

    /// A counter's sum over all shards.
    pub fn total(&self, counter: impl Fn(&ShardStats) -> &Counter) -> u64 {
        self.parts.shared.stats.shards.iter().map(|shard| counter(shard).get()).sum()
    }
}

fn fixed_settings(
    game_dir: &str,
    (gates, shards): (usize, usize),
    max_players: usize,
) -> FixedSettings {
    FixedSettings {
        game_dir: game_dir.into(),
        max_players,
        tick_interval: TICK,
        dedicated: true,
        gates,
        shards,
        secret: [7; 16],
        key: crate::gate_rig::server_key(),
    }
}

type GateChange = Box<dyn FnOnce(&mut GateSettings) + Send>;

/// Stands where the administration would, without its sockets.
#[derive(Default)]
pub struct Operator {
    /// To be given in the next tick.
    pub orders: Vec<Order>,
    /// To be made in the next tick.
    pub gate_changes: Vec<GateChange>,
    /// The name of each client that has left, and the reason that the log is given.
    pub departures: Vec<(String, String)>,
}

impl Extension for Operator {
    fn register(_: &mut Registrar<'_, Self>) {}

    fn handle(&mut self, event: &ControlEvent<'_>, _: &mut Server, _: &mut ServerConsole) {
        if let ControlEvent::Report(Report::Disconnected { who, reason }) = event {
            self.departures.push((who.name.clone(), reason.clone()));
        }
    }

    fn poll(&mut self, server: &mut Server, _: &mut ServerConsole) {
        self.orders.drain(..).for_each(|order| server.order(order));
        self.gate_changes.drain(..).for_each(|change| change(server.gate_mut()));
    }
}

struct Collector {
    sent: Vec<Datagram>,
    overdue_at: usize,
}

impl Outbox for Collector {
    fn send(&mut self, path: &Path, datagram: &[u8]) {
        self.sent.push((path.peer(), datagram.to_vec()));
    }

    fn bottleneck(&self) -> Option<Bottleneck> {
        (self.sent.len() >= self.overdue_at).then_some(Bottleneck::Cpu)
    }
}
