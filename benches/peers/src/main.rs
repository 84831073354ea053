//! Measures what another transport's server spends on moving a game's bytes, with no game.
//!
//! The process is the generator, and starts a copy of itself as the server. It prints one line:
//! server CPU in µs for each snapshot delivered, then the shares of the snapshots and of the
//! commands due that arrived.

mod native;
mod renet;
mod xdp_floor;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::Ipv4Addr;
use std::ops::Range;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum, value_parser};
use headwater_udp::cpus::pin;
use rustix::process::{Signal, set_parent_process_death_signal};
use rustix::thread::move_into_link_name_space;

const TICK: Duration = Duration::from_millis(15);
/// Clients are spread over the tick in this many groups.
const PHASES: u32 = 30;
const WARM_UP: Duration = Duration::from_millis(1500);

#[derive(Parser)]
struct Options {
    peer: Peer,
    #[command(flatten)]
    load: Load,
    /// Measured time.
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..=3600))]
    seconds: u32,
    #[arg(long, default_value_t = 0, value_parser = value_parser!(u16).range(..1024))]
    server_cpu: u16,
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u16).range(..1024))]
    generator_cpu: u16,
    /// The generator's network namespace, as a file such as /proc/PID/ns/net.
    #[arg(long)]
    generator_network: Option<PathBuf>,
    #[arg(long, hide = true)]
    serve: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Peer {
    Floor,
    XdpFloor,
    Enet,
    Renet,
}

#[derive(Clone, Copy, clap::Args)]
#[repr(C)]
struct Load {
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(1..))]
    clients: u32,
    /// Of a whole datagram, the peer's own header included.
    #[arg(long, default_value_t = 80, value_parser = value_parser!(u32).range(32..=1260))]
    command_bytes: u32,
    /// Of a whole datagram, the peer's own header included.
    #[arg(long, default_value_t = 900, value_parser = value_parser!(u32).range(40..=1260))]
    snapshot_bytes: u32,
    #[arg(long = "server-ip", default_value = "127.0.0.1", value_parser = octets)]
    server_octets: [u8; 4],
}

fn octets(text: &str) -> Result<[u8; 4]> {
    Ok(text.parse::<Ipv4Addr>()?.octets())
}

impl Load {
    fn server_ip(self) -> Ipv4Addr {
        self.server_octets.into()
    }
}

/// What has arrived so far. Each snapshot carries the server's count of commands.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Tally {
    commands: u64,
    snapshots: u64,
}

trait Server {
    /// Takes every waiting command, then sends each client a snapshot.
    fn tick(&mut self) -> Result<()>;
}

trait Generator {
    /// Takes waiting snapshots, then sends a command for each of `clients`.
    fn exchange(&mut self, clients: Range<u32>, tally: &mut Tally) -> Result<()>;
}

fn main() -> Result<()> {
    let options = Options::parse();
    let most = match options.peer {
        Peer::Floor | Peer::XdpFloor => 65_535,
        Peer::Enet => 4095,
        Peer::Renet => 1024,
    };
    ensure!(options.load.clients <= most, "this peer takes at most {most} clients");
    if options.serve { serve(&options) } else { measure(&options) }
}

/// Sleeps until `step` after `last`. Time that was lost is not made up for, beyond a tick.
fn pace(last: &mut Instant, step: Duration) {
    let now = Instant::now();
    *last = (*last + step).max(now - TICK);
    std::thread::sleep(last.saturating_duration_since(now));
}

fn serve(options: &Options) -> Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    pin(options.server_cpu.into())?;
    let (mut server, port) = match options.peer {
        Peer::Floor => native::FLOOR.listen(options.load),
        Peer::XdpFloor => xdp_floor::listen(options.load)?,
        Peer::Enet => native::ENET.listen(options.load),
        Peer::Renet => renet::listen(options.load)?,
    };
    println!("{port}");
    let mut last = Instant::now();
    loop {
        server.tick()?;
        pace(&mut last, TICK);
    }
}

/// User plus system time of a process of one thread.
fn cpu_time(process: u32) -> Result<Duration> {
    let text = std::fs::read_to_string(format!("/proc/{process}/schedstat"))?;
    Ok(Duration::from_nanos(text.split(' ').next().unwrap_or_default().parse()?))
}

fn measure(options: &Options) -> Result<()> {
    let mut server = Command::new(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .arg("--serve")
        .stdout(Stdio::piped())
        .spawn()?;
    let mut port = String::new();
    BufReader::new(server.stdout.take().context("no pipe")?).read_line(&mut port)?;
    let port = port.trim().parse().context("the server did not start")?;

    pin(options.generator_cpu.into())?;
    if let Some(path) = &options.generator_network {
        move_into_link_name_space(File::open(path)?.as_fd(), None)?;
    }
    let mut generator = match options.peer {
        Peer::Floor => native::FLOOR.connect(options.load, port),
        Peer::XdpFloor => xdp_floor::connect(options.load, port)?,
        Peer::Enet => native::ENET.connect(options.load, port),
        Peer::Renet => renet::connect(options.load, port)?,
    };
    let clients = options.load.clients;
    let (mut tally, mut last) = (Tally::default(), Instant::now());
    let mut play = |length: Duration| -> Result<_> {
        let end = Instant::now() + length;
        while Instant::now() < end {
            for phase in 0..PHASES {
                let group = clients * phase / PHASES..clients * (phase + 1) / PHASES;
                generator.exchange(group, &mut tally)?;
                pace(&mut last, TICK / PHASES);
            }
        }
        Ok((Instant::now(), cpu_time(server.id())?, tally))
    };
    let (start, cpu_before, before) = play(WARM_UP)?;
    let (end, cpu_after, after) = play(Duration::from_secs(options.seconds.into()))?;
    server.kill()?;
    server.wait()?;

    let due = f64::from(clients) * (end - start).div_duration_f64(TICK);
    let snapshots = (after.snapshots - before.snapshots) as f64;
    let commands = (after.commands - before.commands) as f64;
    ensure!(snapshots > 0.0, "no snapshot arrived");
    let cost = (cpu_after - cpu_before).as_secs_f64() * 1e6 / snapshots;
    println!("{cost:.3} {:.4} {:.4}", snapshots / due, commands / due);
    Ok(())
}
