//! One run: start the workers, take them through joining, warming up and measuring, and make the
//! report.

mod coordinator;
pub mod describe;
mod interrupt;
mod worker;

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use coordinator::Coordinator;
use headwater_udp::clock::Clock;
use headwater_udp::cpus::CpuList;
pub use interrupt::Interrupt;
use worker::Worker;

use crate::display::{say, warn};
use crate::net::{self, AddressPlan, Sockets, Transport};
use crate::options::{Io, RunOptions, Scenario};
use crate::report::Report;
use crate::swarm::{Positions, Swarm, WorkerShare};

/// What one worker drives with room to spare.
const CLIENTS_PER_WORKER: u32 = 1500;
/// The sources of a query flood: enough to stay under a server's per-address limits.
const STRANGERS: usize = 4096;
/// The same where each takes a socket.
const STRANGERS_WITH_SOCKETS: usize = 16;

/// An error means that no client was started. Whatever happens after that is in the report.
pub fn run(options: &RunOptions, interrupt: &Interrupt) -> Result<Report> {
    let load = &options.load;
    let server = net::resolve(&load.server)?;
    let cpus = choose_cpus(load.cpus.as_ref(), options.clients)?;
    let clients = options.clients as usize;

    let mut plan = AddressPlan::new(server, load.source_range, load.socket_per_client);
    match (load.io, load.interface.as_deref()) {
        (Io::Xdp, interface) => plan = plan.with_xdp(interface)?,
        (Io::Mmsg, Some(_)) => warn("--interface is only for --io xdp, so is ignored"),
        (Io::Mmsg, None) => {}
    }
    let strangers = match load.scenario {
        Scenario::QueryFlood | Scenario::HandshakeFlood
            if plan.can_share_sockets(clients + STRANGERS) =>
        {
            STRANGERS
        }
        Scenario::QueryFlood | Scenario::HandshakeFlood => STRANGERS_WITH_SOCKETS,
        _ => 0,
    };
    let shares = WorkerShare::divide(clients, strangers, cpus.len());
    let (sockets, device) =
        plan.open(&shares.iter().map(WorkerShare::endpoints).collect::<Vec<_>>())?;
    let io = device.as_ref().map_or("mmsg".to_owned(), |device| format!("AF_XDP ({device})"));
    let host = describe::host(&cpus, sockets.iter().map(Sockets::count).sum(), &io);

    if let Some(start) = options.start_at {
        wait_until(start, interrupt)?;
    }
    net::await_answer(&plan)?;
    let positions = Arc::new(Positions::new(clients));
    let create = |path: &PathBuf| {
        File::create(path).with_context(|| format!("cannot write {}", path.display()))
    };
    let mut demo = options.record.as_ref().map(create).transpose()?;
    let swarms: Vec<_> = shares
        .iter()
        .map(|share| Swarm::new(options, share, positions.clone(), demo.take()))
        .collect();

    let clock = Clock::start();
    let mut coordinator =
        Coordinator::new(options, clock, interrupt, !plan.has_addresses_for(clients));
    coordinator.announce(&format!("Joining {server} with {clients} clients, by {io}"));
    let mut report = std::thread::scope(|scope| {
        for ((swarm, sockets), &cpu) in swarms.into_iter().zip(sockets).zip(&cpus) {
            let channels = coordinator.connect();
            scope.spawn(move || {
                Worker { swarm, transport: Transport::new(sockets), clock, channels }.run(cpu)
            });
        }
        coordinator.run()
    });
    report.server.address = server.to_string();
    report.hosts.push(host);
    Ok(report)
}

/// A CPU for each worker, or `None` for one that is not pinned.
fn choose_cpus(requested: Option<&CpuList>, clients: u32) -> Result<Vec<Option<usize>>> {
    let Some(requested) = requested else {
        // Half the machine is left to a server that may be on it.
        let spare = std::thread::available_parallelism().map_or(1, |cpus| (cpus.get() / 2).max(1));
        return Ok(vec![None; spare.min(clients.div_ceil(CLIENTS_PER_WORKER) as usize)]);
    };
    // Asking the kernel also finds CPUs that lie outside the affinity that was inherited.
    requested.confine().ok();
    let granted = CpuList::allowed().context("cannot list this process's CPUs")?;
    if let Some(cpu) = requested.as_slice().iter().find(|cpu| !granted.as_slice().contains(cpu)) {
        bail!("--cpus names CPU {cpu}, which this process may not use. `lscpu` lists the CPUs");
    }
    Ok(requested.as_slice().iter().take(clients as usize).copied().map(Some).collect())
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
