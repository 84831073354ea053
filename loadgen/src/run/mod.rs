//! One run: start the workers, take them through joining, warming up and measuring, and make the
//! report.

mod coordinator;
mod describe;
mod interrupt;
mod tally;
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
pub use tally::Tally;
use worker::Worker;

use crate::display::{say, warn};
use crate::metrics::Page;
use crate::net::{self, AddressPlan, Sockets, Transport};
use crate::options::{Io, RunOptions};
use crate::plan::Plan;
use crate::report::Report;
use crate::swarm::{Positions, Swarms, WorkerShare};

/// What one worker drives with room to spare.
const CLIENTS_PER_WORKER: u32 = 1500;
/// The sources of a query flood: enough to stay under a server's per-address limits.
const STRANGERS: usize = 4096;
/// The same where each takes a socket.
const STRANGERS_WITH_SOCKETS: usize = 16;

/// Between two runs, for the server to free the slots.
pub const PAUSE: Duration = Duration::from_secs(1);

/// An error means that no client was started. Whatever happens after that is in the report, to which
/// no threshold has been applied.
pub fn run(options: &RunOptions, interrupt: &Interrupt) -> Result<Report> {
    let plan = Plan::new(options)?;
    let (options, load) = (&plan.options, &plan.options.load);
    let server = net::resolve(&load.server)?;
    let cpus = choose_cpus(load.cpus.as_ref(), options.clients)?;
    let clients = options.clients as usize;

    let mut addresses = AddressPlan::new(server, load.source_range, load.socket_per_client);
    match (load.io, load.interface.as_deref()) {
        (Io::Xdp, interface) => addresses = addresses.with_xdp(interface)?,
        (Io::Mmsg, Some(_)) => warn("--interface is only for --io xdp, so is ignored"),
        (Io::Mmsg, None) => {}
    }
    let floods = plan.populations.iter().filter(|it| it.scenario.has_strangers()).count();
    let has_addresses = addresses.can_share_sockets(clients + floods * STRANGERS);
    let strangers = if has_addresses { STRANGERS } else { STRANGERS_WITH_SOCKETS };
    let shares = WorkerShare::divide(&plan, strangers, cpus.len());
    let (sockets, device) =
        addresses.open(&shares.iter().map(WorkerShare::endpoints).collect::<Vec<_>>())?;
    let io = device.as_ref().map_or("mmsg".to_owned(), |device| format!("AF_XDP ({device})"));

    if let Some(start) = options.start_at {
        wait_until(start, interrupt)?;
    }
    let round_trip = net::await_answer(&addresses)?;
    load.metrics.as_ref().map(Page::fetch).transpose()?;
    let host = describe::host(&cpus, sockets.iter().map(Sockets::count).sum(), &io, round_trip);
    let positions = Arc::new(Positions::new(clients));
    let create = |path: &PathBuf| {
        File::create(path).with_context(|| format!("cannot write {}", path.display()))
    };
    let mut demo = options.record.as_ref().map(create).transpose()?;
    let swarms =
        Vec::from_iter(shares.iter().map(|share| Swarms::new(&plan, share, &positions, &mut demo)));

    let clock = Clock::start();
    let mut coordinator =
        Coordinator::new(&plan, clock, interrupt, !addresses.has_addresses_for(clients));
    coordinator.announce(&format!("Joining {server} with {clients} clients, by {io}"));
    let mut report = std::thread::scope(|scope| {
        for ((swarms, sockets), &cpu) in swarms.into_iter().zip(sockets).zip(&cpus) {
            let channels = coordinator.connect();
            scope.spawn(move || {
                Worker { swarms, transport: Transport::new(sockets), clock, channels }.run(cpu)
            });
        }
        coordinator.run()
    });
    report.server.address = server.to_string();
    report.hosts.push(host);
    report.explain();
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
