//! What the gateway costs, and what it adds to a datagram's way.
//!
//! `cargo bench -p headwater-gateway -- [SESSIONS [ROUNDS]]`. This process has the last CPU, and
//! plays the server and the browsers. The gateway has the first. Each round runs plain UDP and
//! then both transports.
//!
//! Real browsers wait neither for each other nor for the server's machine. So only every tenth
//! session is timed, on a real-time thread. The server and the gateway rank below that, and the
//! other sessions below everything. A nice value is not enough: the scheduler still makes a thread
//! wait for 3 ms now and then. So this needs root.
//!
//! Over loopback a sender pays for waking its receiver, which is dear in a virtual machine. A real
//! gateway wakes neither browsers nor a busy server. So the untimed sessions' thread never sleeps,
//! and the server reads once a tick, with the kernel's times of arrival.

mod client;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/gateway/rig.rs"]
mod rig;
mod scheduling;
mod server;
mod traffic;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use headwater_udp::cpus::{CpuList, pin};
use tokio::runtime::{Builder, Handle};
use tokio::task::{JoinSet, yield_now};
use tokio::time::sleep;

use crate::client::{Link, Places, play};
use crate::rig::{Gateway, TRANSPORTS};
use crate::scheduling::{chrt, schedule};
use crate::server::{Pace, open_socket, serve};
use crate::traffic::{Delays, TICK};

const WARM_UP: Duration = Duration::from_secs(1);
const MEASURED: Duration = Duration::from_secs(3);

fn cpu_seconds(process: u32) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten();
    let stats = threads.filter_map(|it| std::fs::read_to_string(it.path().join("schedstat")).ok());
    stats.map(|stat| stat.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e9).sum()
}

fn quantile(values: &mut [f64], share: f64) -> f64 {
    *values.select_nth_unstable_by((values.len() as f64 * share) as usize, f64::total_cmp).1
}

async fn stay_awake() {
    loop {
        yield_now().await;
    }
}

const COLUMNS: [&str; 6] = ["up p50", "up p99", "down p50", "down p99", "CPU", "delivered %"];

async fn measure(
    transport: Option<&'static str>,
    pace: Pace,
    sessions: usize,
    cpus: &[usize],
) -> [f64; 6] {
    let socket = open_socket();
    let (server, mut tasks) = (socket.local_addr().unwrap(), JoinSet::new());
    pin(cpus[0]).unwrap();
    let limits = format!("--max-sessions {sessions} --max-sessions-per-address {sessions}");
    let gateway = Gateway::start(server, &limits);
    chrt(&format!("--fifo --all-tasks --pid 1 {}", gateway.process.id()));
    pin(cpus[cpus.len() - 1]).unwrap();
    let mut builder = Builder::new_multi_thread();
    let yielding = builder.on_thread_start(|| schedule("--idle", 0)).enable_all().build().unwrap();
    let (timed, untimed, is_over) =
        (Delays::default(), Delays::default(), Arc::new(AtomicBool::new(false)));
    let serving = {
        let (delays, is_over) = ([untimed.clone(), timed.clone()], Arc::clone(&is_over));
        thread::spawn(move || serve(&socket, pace, &delays, &is_over))
    };
    tasks.spawn_on(stay_awake(), yielding.handle());
    let (description, start) = (gateway.description(), Instant::now());
    let places = Arc::new(Places { server, gateway: gateway.address, description });
    for session in 0..sessions {
        let (first_tick, is_timed) =
            (start + TICK * session as u32 / sessions as u32, session % 10 == 0);
        let (runtime, delays) = match is_timed {
            true => (Handle::current(), timed.clone()),
            false => (yielding.handle().clone(), untimed.clone()),
        };
        let places = Arc::clone(&places);
        let client = async move {
            play(Link::open(transport, &places).await, first_tick, is_timed, delays).await;
        };
        tasks.spawn_on(client, &runtime);
        sleep(Duration::from_millis(2)).await;
    }
    sleep(WARM_UP).await;
    let (cpu_before, ..) = (cpu_seconds(gateway.process.id()), timed.take(), untimed.take());
    sleep(MEASURED).await;
    let cpu = cpu_seconds(gateway.process.id()) - cpu_before;
    let ([mut up, mut down], others) = (timed.take(), untimed.take());
    tasks.shutdown().await;
    yielding.shutdown_background();
    is_over.store(true, Ordering::Relaxed);
    serving.join().unwrap();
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
    let cpus = CpuList::allowed().unwrap();
    schedule("--fifo", 2);
    let transports = [None, Some(TRANSPORTS[0]), Some(TRANSPORTS[1])];
    let cases = [Pace::Spread, Pace::Burst].map(|pace| transports.map(|it| (it, pace, Vec::new())));
    let mut cases = cases.concat();
    for _ in 0..rounds {
        for (transport, pace, rows) in &mut cases {
            rows.push(measure(*transport, *pace, sessions, cpus.as_slice()).await);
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
