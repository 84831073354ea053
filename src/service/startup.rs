//! From options to running threads. Whatever can be refused is refused before any thread starts.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::DEFAULT_PORT;
use headwater_udp::socket::{self, BUFFER_BYTES, BindError, Port};
use headwater_udp::xdp::Device;
use headwater_udp::{Backend, uring};

use super::control_loop::{ConsoleSink, ControlHandle, ControlLoop, OutputCallback};
use super::demos::Demos;
use super::server::Server;
use super::server_key;
use super::tv::outputs::Outputs;
use super::tv::{Tv, encoder};
use crate::admin::Admin;
use crate::admin::metrics::{self, Perf};
use crate::admin::service_managers::{agones, systemd};
use crate::admin::terminal::Terminal;
use crate::console::GameDir;
use crate::console::launch::Launch;
use crate::runtime::layout::{Machine, ThreadLayout};
use crate::runtime::threads::Threads;
use crate::runtime::{Error, Runtime, descriptors, handshakes, xdp};
use crate::server::rules::Rules;
use crate::server::{self, ServerParts};

const DEFAULT_MAX_PLAYERS: u16 = 4096;
const DEFAULT_TICK_INTERVAL: Duration = Duration::from_millis(15);
const NAP: Duration = Duration::from_millis(4);
/// On a shard's CPU, reading between ticks gains nothing and interrupts them. This nap is longer
/// than a tick.
const LONG_NAP: Duration = Duration::from_millis(20);
/// A receive buffer of the usual default size overflows during a longer nap.
const SHORT_NAP: Duration = Duration::from_millis(1);
const UNUSED_INTERFACE: &str = "-interface is only for -io xdp, so is ignored";

/// Without a `print`, the server owns the process: it takes the terminal, confines the
/// calling thread to its CPUs, and reports to the service managers that the environment names.
pub fn spawn(
    rules: Arc<dyn Rules>,
    options: Launch,
    print: Option<OutputCallback>,
) -> Result<Server, Error> {
    let max_players = match options.max_players.unwrap_or(DEFAULT_MAX_PLAYERS) {
        0 => return Err(Error::bad_option("maxplayers", 0, "give 1 to 65535")),
        slots => usize::from(slots),
    };
    let tick_interval = options.tick_rate.map_or(Ok(DEFAULT_TICK_INTERVAL), tick_interval)?;
    let nap = options.nap.as_deref().map(parse_nap).transpose()?;
    let (machine, cpus) = (Machine::inspect()?, options.cpus.as_deref());
    let layout = ThreadLayout::plan(&machine, options.reactors, options.shards, cpus, max_players)?;
    descriptors::check(&layout)?;
    let (backend, fallback) = choose_backend(options.io.as_deref().unwrap_or("auto"))?;
    let port = Port::bind(options.ip, options.port.unwrap_or(DEFAULT_PORT), layout.reactors);
    let port = port.map_err(|BindError { protocol, address, cause }| Error::Bind {
        protocol,
        address,
        cause,
    })?;
    let interface = options.interface.as_deref();
    let xdp =
        (backend == Backend::Xdp).then(|| xdp::open(&port, interface, &layout)).transpose()?;
    let (metrics_address, metrics_listener) =
        options.metrics.as_deref().map(listen).transpose()?.unzip();

    let owns_process = print.is_none();
    let missing_dir = options.game_dir.as_deref().and_then(doubt_about_game_dir);
    let keeps_files = owns_process || options.game_dir.is_some();
    let (key, key_note) = server_key::find(&options, owns_process)?;
    let ServerParts { mut control, gates, handshaker, shards, shared } = server::assemble(
        rules,
        server::FixedSettings {
            game_dir: options.game_dir.unwrap_or_else(|| ".".into()),
            max_players,
            tick_interval,
            dedicated: !options.listen,
            gates: layout.reactors,
            shards: layout.shards,
            secret: secret()?,
            key,
        },
    );
    let fallback = fallback.map(|reason| format!("Falling back to mmsg: {reason}."));
    let unused = (interface.is_some() && xdp.is_none()).then(|| UNUSED_INTERFACE.to_owned());
    let notes = options.notes.into_iter().chain(fallback).chain(unused).chain(port.warnings());
    notes.chain(missing_dir).chain(key_note).for_each(|line| control.print(line));

    let sink =
        print.map_or_else(|| take_over_process(&layout), |it| Ok(ConsoleSink::Callback(it)))?;
    let banner = banner(port.address, backend, xdp.as_ref(), &layout, metrics_address);
    let (control_loop, control_handle) = ControlLoop::new(sink, banner);
    let nap = nap.unwrap_or_else(|| default_nap(&port, &layout));
    let log_socket = port.udp[0].try_clone().map_err(Error::system("share the game socket"))?;
    let runtime = Arc::new(Runtime::new(shared, backend, layout, port.udp, xdp, nap));

    let (threads, notices) = (Threads::new(&runtime), control_handle.clone());
    let outputs = Outputs::new(&runtime);
    let tv = Tv::new(Arc::clone(&outputs), port.address.ip());
    let supervisor = threads.launch(move |threads| {
        threads.start(shards, gates);
        threads.spawn_unpinned("handshakes", |runtime| handshakes::run(runtime, handshaker));
        let encoded = Arc::clone(&outputs);
        threads.spawn_unpinned("encoder", move |runtime| encoder::run(runtime, &encoded));
        threads.at_the_end(move |runtime| outputs.feed_the_ending(runtime));
        threads.spawn_unpinned("control", move |runtime| {
            match Admin::new(port.tcp, log_socket) {
                Ok(admin) if keeps_files => control.extend(admin.with_journal()),
                Ok(admin) => control.extend(admin),
                Err(error) => return runtime.fail(Error::system("start RCON")(error)),
            }
            control.extend(Perf::new(runtime));
            control.extend(Demos::default());
            control.extend(tv);
            control.start(options.commands);
            control_loop.run(control, runtime);
        });
        if let Some(listener) = metrics_listener {
            threads.spawn_unpinned("metrics", move |runtime| metrics::serve(&listener, runtime));
        }
        if owns_process {
            report_to_service_managers(threads, notices);
        }
    })?;
    Ok(Server {
        address: port.address,
        metrics_address,
        runtime,
        control_handle,
        supervisor: Some(supervisor),
    })
}

/// A misspelt `-game` would start a server without its password. The server's key makes the
/// directory at the first start, so being there is not enough.
fn doubt_about_game_dir(dir: &Path) -> Option<String> {
    let has = |folder| GameDir::new(dir).path(folder).is_ok_and(|it| it.is_dir());
    let fault = if dir.is_dir() { "has no cfg folder" } else { "does not exist" };
    (!has("cfg") && !has("maps"))
        .then(|| format!("Warning: the game directory {dir:?} {fault}, so no config is run."))
}

/// Settles the value of `-io`. With the back end comes the reason for falling back, if any.
fn choose_backend(name: &str) -> Result<(Backend, Option<String>), Error> {
    match name.to_ascii_lowercase().as_str() {
        "mmsg" => Ok((Backend::Mmsg, None)),
        "xdp" => Ok((Backend::Xdp, None)),
        "uring" => uring::probe().map(|()| (Backend::Uring, None)).map_err(Error::UringUnavailable),
        "auto" => Ok(match uring::probe() {
            Ok(()) => (Backend::Uring, None),
            Err(reason) => (Backend::Mmsg, Some(reason)),
        }),
        _ => Err(Error::bad_option("io", name, "give auto, uring, mmsg or xdp")),
    }
}

fn take_over_process(layout: &ThreadLayout) -> Result<ConsoleSink, Error> {
    layout.confine()?;
    Terminal::open().map(ConsoleSink::Terminal).map_err(Error::system("open the terminal"))
}

fn report_to_service_managers(threads: &mut Threads, notices: ControlHandle) {
    let warn = move |text| notices.print(text);
    if systemd::is_present() {
        let warn = warn.clone();
        threads.spawn_unpinned("systemd", |runtime| systemd::report(runtime, warn));
    }
    if agones::is_present() {
        threads.spawn_unpinned("agones", |runtime| agones::report(runtime, warn));
    }
}

fn tick_interval(hertz: f64) -> Result<Duration, Error> {
    let interval = (10.0..=1000.0).contains(&hertz).then(|| Duration::from_secs_f64(1.0 / hertz));
    interval.ok_or_else(|| Error::bad_option("tickrate", hertz, "give 10 to 1000"))
}

fn default_nap(port: &Port, layout: &ThreadLayout) -> Duration {
    match (port.receive_buffer_bytes >= BUFFER_BYTES, layout.reactors_share_with_shards()) {
        (false, _) => SHORT_NAP,
        (true, false) => NAP,
        (true, true) => LONG_NAP,
    }
}

fn parse_nap(text: &str) -> Result<Duration, Error> {
    let millis = text.parse().ok().filter(|millis| (0.0..=100.0).contains(millis));
    let nap = millis.map(|millis: f64| Duration::from_secs_f64(millis / 1000.0));
    nap.ok_or_else(|| Error::bad_option("nap", text, "give 0 to 100 milliseconds"))
}

/// Binds the value of `-metrics`: `HOST:PORT`, `:PORT` for all addresses, or `PORT` for loopback.
fn listen(text: &str) -> Result<(SocketAddr, TcpListener), Error> {
    let on = |ip: IpAddr, port: &str| Some(SocketAddr::new(ip, port.parse().ok()?));
    let address = match text.split_once(':') {
        None => on(Ipv4Addr::LOCALHOST.into(), text),
        Some(("", port)) => on(socket::all_addresses(), port),
        Some(_) => text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next()),
    };
    let expected = "give an address and a port, such as 127.0.0.1:9100";
    let address = address.ok_or_else(|| Error::bad_option("metrics", text, expected))?;
    let bound = socket::listen(address).and_then(|listener| Ok((listener.local_addr()?, listener)));
    bound.map_err(|cause| Error::Bind { protocol: "metrics", address, cause })
}

fn secret() -> Result<[u8; 16], Error> {
    let mut secret = [0; 16];
    let filled = getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()));
    filled.map(|()| secret).map_err(Error::system("get random bytes"))
}

/// The line that scripts wait for. Its third word is an address.
fn banner(
    game: SocketAddr,
    io: Backend,
    device: Option<&Device>,
    layout: &ThreadLayout,
    metrics: Option<SocketAddr>,
) -> String {
    let addresses = match game.ip() == Ipv6Addr::UNSPECIFIED {
        true => format!("0.0.0.0:{} and {game}", game.port()),
        false => game.to_string(),
    };
    let metrics = metrics.map(|address| format!("; metrics at http://{address}/metrics"));
    let device = device.map(|device| format!(" ({device})")).unwrap_or_default();
    format!("Listening on {addresses} with {io}{device}, {layout}{}", metrics.unwrap_or_default())
}
