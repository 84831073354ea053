//! One run: start the workers, lead them through joining, warming up and measuring, and write up.

mod conductor;
pub mod describe;
mod worker;

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use conductor::Conductor;
use headwater_udp::clock::Clock;
use headwater_udp::cpus::CpuList;
use signal_hook::consts::{SIGINT, SIGTERM};
use worker::Worker;

use crate::display::{say, warn};
use crate::net::{
    Layout, Sockets, Transport, {self},
};
use crate::options::{RunOptions, Scenario};
use crate::report::Report;
use crate::swarm::{Part, Positions, Swarm};

/// What one worker drives with room to spare.
const CLIENTS_PER_WORKER: u32 = 1500;
/// The sources of a query flood: enough to stay under a server's per-address limits.
const STRANGERS: usize = 4096;
/// The same where each takes a socket.
const STRANGERS_WITH_SOCKETS: usize = 16;

/// Raised by Ctrl-C or SIGTERM. A second signal ends the process at once.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn on_signals() -> Result<Self> {
        let raised = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, raised.clone())?;
            signal_hook::flag::register(signal, raised.clone())?;
        }
        Ok(Self(raised))
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// An error means that no client was started. Whatever happens after that is in the report.
pub fn run(options: &RunOptions, interrupt: &Interrupt) -> Result<Report> {
    let load = &options.load;
    let server = net::resolve(&load.server)?;
    let cpus = choose_cpus(load.cpus.as_ref(), options.clients)?;
    let clients = options.clients as usize;

    let layout = Layout::new(server, load.source_range, load.socket_per_client);
    let strangers = match load.scenario {
        Scenario::QueryFlood if layout.can_share_sockets(clients + STRANGERS) => STRANGERS,
        Scenario::QueryFlood => STRANGERS_WITH_SOCKETS,
        _ => 0,
    };
    let parts = Part::divide(clients, strangers, cpus.len());
    let sockets = layout.open(&parts.iter().map(Part::endpoints).collect::<Vec<_>>())?;
    let host = describe::host(&cpus, sockets.iter().map(Sockets::count).sum());

    if let Some(start) = options.start_at {
        wait_until(start, interrupt)?;
    }
    net::await_answer(&layout)?;
    let positions = Arc::new(Positions::new(clients));
    let create = |path: &PathBuf| {
        File::create(path).with_context(|| format!("cannot write {}", path.display()))
    };
    let mut demo = options.record.as_ref().map(create).transpose()?;
    let swarms: Vec<_> = parts
        .iter()
        .map(|part| Swarm::new(options, part, positions.clone(), demo.take()))
        .collect();

    let clock = Clock::start();
    let mut conductor =
        Conductor::new(options, clock, interrupt, !layout.has_addresses_for(clients));
    conductor.announce(&format!("Joining {server} with {clients} clients"));
    let mut report = std::thread::scope(|scope| {
        for ((swarm, sockets), &cpu) in swarms.into_iter().zip(sockets).zip(&cpus) {
            let link = conductor.connect();
            scope.spawn(move || {
                Worker { swarm, transport: Transport::new(sockets), clock, link }.run(cpu)
            });
        }
        conductor.lead()
    });
    report.server.address = server.to_string();
    report.hosts.push(host);
    Ok(report)
}

/// A CPU for each worker, or `None` for one that is not pinned.
fn choose_cpus(wish: Option<&CpuList>, clients: u32) -> Result<Vec<Option<usize>>> {
    let Some(wish) = wish else {
        // Half the machine is left to a server that may be on it.
        let spare = std::thread::available_parallelism().map_or(1, |cpus| (cpus.get() / 2).max(1));
        return Ok(vec![None; spare.min(clients.div_ceil(CLIENTS_PER_WORKER) as usize)]);
    };
    // Asking the kernel also finds CPUs that lie outside the affinity that was inherited.
    wish.confine().ok();
    let granted = CpuList::allowed().context("cannot list this process's CPUs")?;
    if let Some(cpu) = wish.as_slice().iter().find(|cpu| !granted.as_slice().contains(cpu)) {
        bail!("--cpus names CPU {cpu}, which this process may not use. `lscpu` lists the CPUs");
    }
    Ok(wish.as_slice().iter().take(clients as usize).copied().map(Some).collect())
}

fn wait_until(start: SystemTime, interrupt: &Interrupt) -> Result<()> {
    match start.duration_since(SystemTime::now()) {
        Ok(_) => say(&format!("Waiting until {}", humantime::format_rfc3339_millis(start))),
        Err(past) => warn(&format!("--start-at was {:.1?} ago; starting now", past.duration())),
    }
    while let Ok(left) = start.duration_since(SystemTime::now()) {
        ensure!(!interrupt.is_raised(), "interrupted before the start");
        std::thread::sleep(left.min(Duration::from_millis(50)));
    }
    Ok(())
}
