//! What the gateway costs, and what it adds to a datagram's way.
//!
//! `cargo bench -p headwater-gateway -- [SESSIONS [ROUNDS]]`. The gateway has the first CPU. This
//! process has the last, and plays the server and the browsers. Each round runs plain UDP and then
//! both transports, so that the differences are taken side by side.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/gateway/rig.rs"]
mod rig;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use rig::{Browser, Gateway, TRANSPORTS};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use tokio::net::UdpSocket;
use tokio::task::JoinSet;
use tokio::time::{interval, interval_at, sleep};

/// A client among 1,000 players with the distant layer, at 66.67 ticks a second.
const TICK: Duration = Duration::from_millis(15);
const COMMAND_BYTES: usize = 62;
const SNAPSHOT_BYTES: usize = 1062;
const WARM_UP: Duration = Duration::from_secs(1);
const MEASURED: Duration = Duration::from_secs(4);

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Microseconds on the way, to the server and to the browsers.
#[derive(Clone, Default)]
struct Delays(Arc<Mutex<[Vec<f64>; 2]>>);

impl Delays {
    fn note(&self, direction: usize, datagram: &[u8]) {
        let sent = f64::from_le_bytes(*datagram.last_chunk().unwrap());
        self.0.lock().unwrap()[direction].push((START.elapsed().as_secs_f64() - sent) * 1e6);
    }

    fn take(&self) -> [Vec<f64>; 2] {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

fn stamped<const N: usize>() -> [u8; N] {
    let mut datagram = [0; N];
    *datagram.last_chunk_mut().unwrap() = START.elapsed().as_secs_f64().to_le_bytes();
    datagram
}

/// Like a shard, it sends all snapshots of a tick in one burst.
async fn serve(socket: Arc<UdpSocket>, delays: Delays) {
    let (mut ticks, mut peers, mut buffer) = (interval(TICK), BTreeSet::new(), [0; 2048]);
    loop {
        tokio::select! {
            Ok((length, from)) = socket.recv_from(&mut buffer) => if length >= COMMAND_BYTES {
                delays.note(0, &buffer[..length]);
                peers.insert(from);
            },
            _ = ticks.tick() => for &peer in &peers {
                let _ = socket.try_send_to(&stamped::<SNAPSHOT_BYTES>(), peer);
            },
        }
    }
}

/// Without a browser, it is a client on plain UDP.
async fn play(mut browser: Option<Browser>, server: SocketAddr, phase: f64, delays: Delays) {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let mut ticks = interval_at((*START + TICK.mul_f64(phase)).into(), TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    let mut buffer = [0; 2048];
    loop {
        match &mut browser {
            Some(browser) => tokio::select! {
                datagram = browser.receive() => delays.note(1, &datagram.unwrap()),
                _ = ticks.tick() => browser.send(&stamped::<COMMAND_BYTES>()).await,
            },
            None => tokio::select! {
                Ok(length) = socket.recv(&mut buffer) => delays.note(1, &buffer[..length]),
                _ = ticks.tick() => drop(socket.try_send_to(&stamped::<COMMAND_BYTES>(), server)),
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

const COLUMNS: [&str; 6] = ["up p50", "up p99", "down p50", "down p99", "CPU", "delivered %"];

async fn measure(transport: Option<&str>, sessions: usize, cpus: &[usize]) -> [f64; 6] {
    let socket = Arc::new(UdpSocket::bind("127.0.0.1:0").await.unwrap());
    socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20).unwrap();
    let (server, delays, mut tasks) =
        (socket.local_addr().unwrap(), Delays::default(), JoinSet::new());
    pin(cpus[0]);
    let limits = format!("--max-sessions {sessions} --max-sessions-per-address {sessions}");
    let gateway = Gateway::start(server, &limits);
    pin(cpus[cpus.len() - 1]);
    tasks.spawn(serve(socket, delays.clone()));
    for session in 0..sessions {
        let browser = match transport {
            Some(transport) => Some(gateway.connect(transport).await.unwrap()),
            None => None,
        };
        tasks.spawn(play(browser, server, session as f64 / sessions as f64, delays.clone()));
    }
    sleep(WARM_UP).await;
    let (cpu_before, _) = (cpu_seconds(gateway.process.id()), delays.take());
    sleep(MEASURED).await;
    let (cpu, [mut up, mut down]) = (cpu_seconds(gateway.process.id()) - cpu_before, delays.take());
    tasks.shutdown().await;
    let due = sessions as f64 * MEASURED.div_duration_f64(TICK);
    let [[up_p50, up_p99], [down_p50, down_p99]] =
        [&mut up, &mut down].map(|delays| [0.5, 0.99].map(|share| quantile(delays, share)));
    [
        up_p50,
        up_p99,
        down_p50,
        down_p99,
        cpu * 1e6 / due,
        50.0 * (up.len() + down.len()) as f64 / due,
    ]
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut numbers = std::env::args().filter_map(|word| word.parse().ok());
    let (sessions, rounds) = (numbers.next().unwrap_or(200), numbers.next().unwrap_or(5));
    let allowed = sched_getaffinity(None).unwrap();
    let cpus: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect();
    let mut results = [(); 3].map(|()| Vec::new());
    for _ in 0..rounds {
        let direct = measure(None, sessions, &cpus).await;
        results[0].push(direct);
        for (transport, results) in TRANSPORTS.into_iter().zip(&mut results[1..]) {
            let mut row = measure(Some(transport), sessions, &cpus).await;
            row.iter_mut().zip(direct).take(4).for_each(|(delay, direct)| *delay -= direct);
            results.push(row);
        }
    }
    println!(
        "{sessions} sessions. Medians of {rounds} rounds, in µs. CPU is the gateway's, for a session and tick."
    );
    println!("{:20}{}", "", COLUMNS.map(|name| format!("{name:>12}")).concat());
    for (name, rows) in ["plain UDP", "WebTransport adds", "WebSocket adds"].iter().zip(results) {
        let median =
            |column| quantile(&mut rows.iter().map(|it| it[column]).collect::<Vec<_>>(), 0.5);
        let cells: [f64; 6] = std::array::from_fn(median);
        println!("{name:20}{}", cells.map(|cell| format!("{cell:12.1}")).concat());
    }
}
