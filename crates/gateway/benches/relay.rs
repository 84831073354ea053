//! What the gateway costs, and what it adds to a datagram's way.
//!
//! `cargo bench -p headwater-gateway -- [SESSIONS [ROUNDS]]`. This process has the last CPU, and
//! plays the server and the browsers. The gateway has the first. Each round runs plain UDP and
//! then both transports.
//!
//! Real browsers wait neither for each other nor for the server's machine. So only every tenth
//! session is timed, on a real-time thread. The server's thread ranks below that, and the other
//! sessions below everything. A nice value is not enough for the first two: the scheduler still
//! makes them wait for 3 ms now and then. So this needs root.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/gateway/rig.rs"]
mod rig;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use rig::{Browser, Gateway, TRANSPORTS};

use rustix::thread::{CpuSet, gettid, sched_getaffinity, sched_setaffinity};
use serde_json::Value;
use tokio::net::UdpSocket;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;
use tokio::time::{interval, interval_at, sleep};

/// A client among 1,000 players with the distant layer, at 66.67 ticks a second.
const TICK: Duration = Duration::from_millis(15);
const COMMAND_BYTES: usize = 62;
const SNAPSHOT_BYTES: usize = 1062;
const WARM_UP: Duration = Duration::from_secs(1);
const MEASURED: Duration = Duration::from_secs(3);

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Microseconds on the way, to the server and to the browsers.
#[derive(Clone, Default)]
struct Delays(Arc<[Mutex<Vec<f64>>; 2]>);

impl Delays {
    fn note(&self, direction: usize, datagram: &[u8]) {
        let sent = f64::from_le_bytes(*datagram.last_chunk().unwrap());
        let delay = (START.elapsed().as_secs_f64() - sent) * 1e6;
        self.0[direction].lock().unwrap().push(delay);
    }

    fn take(&self) -> [Vec<f64>; 2] {
        self.0.each_ref().map(|delays| std::mem::take(&mut *delays.lock().unwrap()))
    }
}

fn stamped<const N: usize>(is_timed: bool) -> [u8; N] {
    let mut datagram = [is_timed.into(); N];
    *datagram.last_chunk_mut().unwrap() = START.elapsed().as_secs_f64().to_le_bytes();
    datagram
}

/// When the server sends a client its snapshot.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Pace {
    /// With all others in one burst, as a server does whose players all come by the gateway.
    Burst,
    /// At a moment of its own in the tick, as a busy server does with 200 among its thousands.
    Spread,
}

async fn serve(socket: std::net::UdpSocket, pace: Pace, [timed, untimed]: [Delays; 2]) {
    let socket = UdpSocket::from_std(socket).unwrap();
    let (mut ticks, mut peers, mut buffer) = (interval(TICK), BTreeSet::new(), [0; 2048]);
    loop {
        tokio::select! {
            Ok((length, from)) = socket.recv_from(&mut buffer) => if length >= COMMAND_BYTES {
                let is_timed = buffer[length - COMMAND_BYTES] == 1;
                (if is_timed { &timed } else { &untimed }).note(0, &buffer[..length]);
                match pace {
                    Pace::Burst => drop(peers.insert(from)),
                    Pace::Spread => drop(socket.try_send_to(&stamped::<SNAPSHOT_BYTES>(true), from)),
                }
            },
            _ = ticks.tick() => for &peer in &peers {
                let _ = socket.try_send_to(&stamped::<SNAPSHOT_BYTES>(true), peer);
            },
        }
    }
}

/// Without a transport, it is a client on plain UDP.
async fn play(
    gateway: Arc<(SocketAddr, Value)>,
    transport: Option<&str>,
    server: SocketAddr,
    (phase, is_timed): (f64, bool),
    delays: Delays,
) {
    let mut browser = match transport {
        Some(transport) => Some(Browser::connect(gateway.0, transport, &gateway.1).await.unwrap()),
        None => None,
    };
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let mut ticks = interval_at((*START + TICK.mul_f64(phase)).into(), TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    let mut buffer = [0; 2048];
    loop {
        match &mut browser {
            Some(browser) => tokio::select! {
                datagram = browser.receive() => delays.note(1, &datagram.unwrap()),
                _ = ticks.tick() => browser.send(&stamped::<COMMAND_BYTES>(is_timed)).await,
            },
            None => tokio::select! {
                Ok(length) = socket.recv(&mut buffer) => delays.note(1, &buffer[..length]),
                _ = ticks.tick() => drop(socket.try_send_to(&stamped::<COMMAND_BYTES>(is_timed), server)),
            },
        }
    }
}

fn cpu_seconds(process: u32) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten();
    let stats = threads.filter_map(|it| std::fs::read_to_string(it.path().join("schedstat")).ok());
    stats.map(|stat| stat.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e9).sum()
}

fn quantile(values: &mut [f64], share: f64) -> f64 {
    *values.select_nth_unstable_by((values.len() as f64 * share) as usize, f64::total_cmp).1
}

fn pin(cpu: usize) {
    let mut only = CpuSet::new();
    only.set(cpu);
    sched_setaffinity(None, &only).unwrap();
}

/// For this thread alone. What it starts has the usual policy.
fn schedule(policy: &str, priority: u8) {
    let (priority, thread) = (priority.to_string(), gettid().as_raw_nonzero().to_string());
    let words = [policy, "--reset-on-fork", "--pid", &priority, &thread];
    assert!(Command::new("chrt").args(words).status().unwrap().success(), "this needs root");
}

fn thread_with(policy: &'static str, priority: u8) -> Runtime {
    let mut builder = Builder::new_multi_thread();
    builder.on_thread_start(move || schedule(policy, priority)).enable_all().build().unwrap()
}

const COLUMNS: [&str; 6] = ["up p50", "up p99", "down p50", "down p99", "CPU", "delivered %"];

async fn measure(
    transport: Option<&'static str>,
    pace: Pace,
    sessions: usize,
    cpus: &[usize],
) -> [f64; 6] {
    let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20).unwrap();
    let (server, mut tasks) = (socket.local_addr().unwrap(), JoinSet::new());
    pin(cpus[0]);
    let limits = format!("--max-sessions {sessions} --max-sessions-per-address {sessions}");
    let gateway = Gateway::start(server, &limits);
    pin(cpus[cpus.len() - 1]);
    let (serving, yielding) = (thread_with("--fifo", 1), thread_with("--idle", 0));
    let (timed, untimed) = (Delays::default(), Delays::default());
    tasks.spawn_on(serve(socket, pace, [timed.clone(), untimed.clone()]), serving.handle());
    let description = Arc::new((gateway.address, gateway.description()));
    for session in 0..sessions {
        let (phase, is_timed) = (session as f64 / sessions as f64, session % 10 == 0);
        let client = |delays: &Delays| {
            play(Arc::clone(&description), transport, server, (phase, is_timed), delays.clone())
        };
        match is_timed {
            true => tasks.spawn(client(&timed)),
            false => tasks.spawn_on(client(&untimed), yielding.handle()),
        };
        sleep(Duration::from_millis(2)).await;
    }
    sleep(WARM_UP).await;
    let (cpu_before, ..) = (cpu_seconds(gateway.process.id()), timed.take(), untimed.take());
    sleep(MEASURED).await;
    let cpu = cpu_seconds(gateway.process.id()) - cpu_before;
    let ([mut up, mut down], others) = (timed.take(), untimed.take());
    tasks.shutdown().await;
    [serving, yielding].into_iter().for_each(Runtime::shutdown_background);
    let due = sessions as f64 * MEASURED.div_duration_f64(TICK);
    let delivered = 50.0 * (up.len() + down.len() + others.concat().len()) as f64 / due;
    let [[up_p50, up_p99], [down_p50, down_p99]] =
        [&mut up, &mut down].map(|delays| [0.5, 0.99].map(|share| quantile(delays, share)));
    [up_p50, up_p99, down_p50, down_p99, cpu * 1e6 / due, delivered]
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut numbers = std::env::args().filter_map(|word| word.parse().ok());
    let (sessions, rounds) = (numbers.next().unwrap_or(200), numbers.next().unwrap_or(5));
    let allowed = sched_getaffinity(None).unwrap();
    let cpus: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect();
    schedule("--fifo", 2);
    let transports = [None, Some(TRANSPORTS[0]), Some(TRANSPORTS[1])];
    let cases = [Pace::Spread, Pace::Burst].map(|pace| transports.map(|it| (it, pace, Vec::new())));
    let mut cases = cases.concat();
    for _ in 0..rounds {
        for (transport, pace, rows) in &mut cases {
            rows.push(measure(*transport, *pace, sessions, &cpus).await);
        }
    }
    println!("{sessions} sessions. Medians of {rounds} rounds, in µs one way.");
    println!("CPU is the gateway's, for one session and tick.");
    println!("{:22}{}", "", COLUMNS.map(|name| format!("{name:>12}")).concat());
    for (transport, pace, rows) in cases {
        let median =
            |column| quantile(&mut rows.iter().map(|it| it[column]).collect::<Vec<_>>(), 0.5);
        let cells = std::array::from_fn::<_, 6, _>(|column| format!("{:12.1}", median(column)));
        println!(
            "{:22}{}",
            format!("{pace:?}, {}", transport.unwrap_or("plain UDP")),
            cells.concat()
        );
    }
}
