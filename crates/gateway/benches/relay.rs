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
//! Over loopback in a virtual machine, waking a receiver is dearer than the datagram. A gateway
//! wakes neither browsers nor a busy server. So the untimed sessions' thread never sleeps, and the
//! server reads once a tick, with the kernel's times of arrival.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/gateway/rig.rs"]
mod rig;

use std::collections::BTreeSet;
use std::io::IoSliceMut;
use std::net::{SocketAddr, SocketAddrV4, UdpSocket};
use std::os::fd::AsRawFd;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

use bytes::Bytes;
use nix::sys::socket::{ControlMessageOwned, MsgFlags, SockaddrIn, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;
use rig::{Browser, Gateway, TRANSPORTS};

use rustix::thread::{CpuSet, gettid, sched_getaffinity, sched_setaffinity};
use serde_json::Value;

use tokio::runtime::{Builder, Handle};
use tokio::task::{JoinSet, yield_now};
use tokio::time::{interval_at, sleep};
use web_transport_quinn::{ClientBuilder, Session};

/// A client among 1,000 players with the distant layer, at 66.67 ticks a second.
const TICK: Duration = Duration::from_millis(15);
const COMMAND_BYTES: usize = 62;
const SNAPSHOT_BYTES: usize = 1062;
const WARM_UP: Duration = Duration::from_secs(1);
const MEASURED: Duration = Duration::from_secs(3);

/// Microseconds on the way, to the server and to the browsers.
#[derive(Clone, Default)]
struct Delays(Arc<[Mutex<Vec<f64>>; 2]>);

impl Delays {
    /// `arrived` is by [`now`].
    fn note(&self, direction: usize, datagram: &[u8], arrived: Duration) {
        let sent = Duration::from_nanos(u64::from_le_bytes(*datagram.last_chunk().unwrap()));
        self.0[direction].lock().unwrap().push(arrived.saturating_sub(sent).as_secs_f64() * 1e6);
    }

    fn take(&self) -> [Vec<f64>; 2] {
        self.0.each_ref().map(|delays| std::mem::take(&mut *delays.lock().unwrap()))
    }
}

/// The clock that the kernel stamps datagrams with.
fn now() -> Duration {
    UNIX_EPOCH.elapsed().unwrap()
}

fn stamped<const N: usize>(is_timed: bool) -> [u8; N] {
    let mut datagram = [is_timed.into(); N];
    *datagram.last_chunk_mut().unwrap() = (now().as_nanos() as u64).to_le_bytes();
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

/// Notes the commands that wait, and who sent them.
fn read_commands(socket: &UdpSocket, peers: &mut BTreeSet<SocketAddrV4>, delays: &[Delays; 2]) {
    let (mut buffer, mut control) = ([0; 2048], nix::cmsg_space!(TimeSpec));
    loop {
        let parts = &mut [IoSliceMut::new(&mut buffer)];
        let (descriptor, flags) = (socket.as_raw_fd(), MsgFlags::MSG_DONTWAIT);
        let Ok(message) = recvmsg::<SockaddrIn>(descriptor, parts, Some(&mut control), flags)
        else {
            return;
        };
        let Some(ControlMessageOwned::ScmTimestampns(arrived)) = message.cmsgs().unwrap().next()
        else {
            panic!("a datagram has no time of arrival");
        };
        let (from, length) = (message.address.unwrap(), message.bytes);
        // The gateway's own queries are shorter.
        if let Some(command) = buffer[..length].last_chunk::<COMMAND_BYTES>() {
            delays[usize::from(command[0])].note(0, command, arrived.into());
            peers.insert(from.into());
        }
    }
}

/// `delays` are those of the untimed sessions, and of the timed.
fn serve(socket: &UdpSocket, pace: Pace, delays: &[Delays; 2], is_over: &AtomicBool) {
    schedule("--fifo", 1);
    let wait_for = |due: Instant| thread::sleep(due.saturating_duration_since(Instant::now()));
    let (mut peers, mut tick) = (BTreeSet::new(), Instant::now());
    while !is_over.load(Ordering::Relaxed) {
        read_commands(socket, &mut peers, delays);
        for (number, peer) in peers.iter().enumerate() {
            if pace == Pace::Spread {
                wait_for(tick + TICK * number as u32 / peers.len() as u32);
            }
            socket.send_to(&stamped::<SNAPSHOT_BYTES>(true), peer).unwrap();
        }
        tick += TICK;
        wait_for(tick);
    }
}

/// A client's end of its way to the server.
enum Link {
    Udp(tokio::net::UdpSocket),
    WebSocket(Browser),
    /// The tests' own client takes too much CPU for 200 to share a core.
    WebTransport(Session),
}

impl Link {
    async fn open(transport: Option<&str>, places: &Places) -> Self {
        let Places { server, gateway, description } = places;
        match transport {
            None => {
                let socket = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
                socket.connect(server).await.unwrap();
                Self::Udp(socket)
            }
            Some(name @ "websocket") => {
                Self::WebSocket(Browser::connect(*gateway, name, description).await.unwrap())
            }
            Some(_) => {
                let url = format!("https://{gateway}{}", description["path"].as_str().unwrap());
                let hash = serde_json::from_value(description["certificateHash"].clone()).unwrap();
                let client =
                    ClientBuilder::new().with_server_certificate_hashes(vec![hash]).unwrap();
                Self::WebTransport(client.connect(url::Url::parse(&url).unwrap()).await.unwrap())
            }
        }
    }

    async fn send(&mut self, datagram: &[u8]) {
        match self {
            Self::Udp(socket) => drop(socket.try_send(datagram)),
            Self::WebSocket(browser) => browser.send(datagram).await,
            Self::WebTransport(session) => session.send_datagram(datagram.to_vec().into()).unwrap(),
        }
    }

    async fn receive(&mut self) -> Bytes {
        match self {
            Self::Udp(socket) => {
                let mut datagram = [0; SNAPSHOT_BYTES];
                socket.recv(&mut datagram).await.unwrap();
                Bytes::copy_from_slice(&datagram)
            }
            Self::WebSocket(browser) => browser.receive().await.unwrap().into(),
            Self::WebTransport(session) => session.read_datagram().await.unwrap(),
        }
    }
}

/// Where clients connect to.
struct Places {
    server: SocketAddr,
    gateway: SocketAddr,
    /// Its `gateway.json`.
    description: Value,
}

async fn play(mut link: Link, first_tick: Instant, is_timed: bool, delays: Delays) {
    let mut ticks = interval_at(first_tick.into(), TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    loop {
        tokio::select! {
            snapshot = link.receive() => delays.note(1, &snapshot, now()),
            _ = ticks.tick() => link.send(&stamped::<COMMAND_BYTES>(is_timed)).await,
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

fn chrt(words: &str) {
    assert!(
        Command::new("chrt").args(words.split(' ')).status().unwrap().success(),
        "this needs root"
    );
}

/// For this thread alone. What it starts has the usual policy.
fn schedule(policy: &str, priority: u8) {
    chrt(&format!("{policy} --reset-on-fork --pid {priority} {}", gettid().as_raw_nonzero()));
}

const COLUMNS: [&str; 6] = ["up p50", "up p99", "down p50", "down p99", "CPU", "delivered %"];

async fn measure(
    transport: Option<&'static str>,
    pace: Pace,
    sessions: usize,
    cpus: &[usize],
) -> [f64; 6] {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    setsockopt(&socket, sockopt::ReceiveTimestampns, &true).unwrap();
    socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20).unwrap();
    let (server, mut tasks) = (socket.local_addr().unwrap(), JoinSet::new());
    pin(cpus[0]);
    let limits = format!("--max-sessions {sessions} --max-sessions-per-address {sessions}");
    let gateway = Gateway::start(server, &limits);
    chrt(&format!("--fifo --all-tasks --pid 1 {}", gateway.process.id()));
    pin(cpus[cpus.len() - 1]);
    let mut builder = Builder::new_multi_thread();
    let yielding = builder.on_thread_start(|| schedule("--idle", 0)).enable_all().build().unwrap();
    let (timed, untimed, is_over) =
        (Delays::default(), Delays::default(), Arc::new(AtomicBool::new(false)));
    let serving = {
        let (delays, is_over) = ([untimed.clone(), timed.clone()], Arc::clone(&is_over));
        thread::spawn(move || serve(&socket, pace, &delays, &is_over))
    };
    tasks.spawn_on(
        async {
            loop {
                yield_now().await
            }
        },
        yielding.handle(),
    );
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
