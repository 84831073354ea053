//! The command line.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::builder::TypedValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use glam::Vec2;
use headwater_physics::map::MAX_COORDINATE;
use headwater_udp::cpus::CpuList;

use crate::net::AddressRange;
use crate::threshold::Threshold;

/// The most players that a server can have.
const MAX_CLIENTS: u32 = 65_535;
const MAX_DURATION: Duration = Duration::from_secs(24 * 3600);
/// Beyond this a client would count as lost.
const MAX_DELAY: Duration = Duration::from_secs(2);

/// An open-loop load generator and latency benchmark for Headwater servers.
#[derive(Parser)]
#[command(
    name = "loadgen",
    version,
    after_help = "Exits with 0 on a pass, 1 if the run was not possible, 2 for a wrong command line, \
    3 for a missed threshold or lost clients, and 4 if loadgen was too slow for its figures to count."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Play on a server with many clients, and measure it
    Run(RunOptions),
    /// Search for the most clients that a server holds
    Capacity(CapacityOptions),
    /// Show saved reports side by side, or merge them
    Report(ReportOptions),
}

#[derive(Args, Clone)]
pub struct RunOptions {
    /// How many clients play
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clients())]
    pub clients: u32,
    /// Measured time
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = measured_time)]
    pub duration: Duration,
    /// Measure with the clients that got in, even if the server refused others
    #[arg(long)]
    pub allow_rejects: bool,
    /// Start at this time: 2031-05-01T12:00:00Z, or seconds since 1970
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    pub start_at: Option<SystemTime>,
    /// Record what the first client sees as a demo
    #[arg(long, value_name = "FILE.dem")]
    pub record: Option<PathBuf>,
    #[command(flatten)]
    pub load: Load,
    #[command(flatten)]
    pub outputs: Outputs,
}

#[derive(Args)]
pub struct CapacityOptions {
    /// Clients in the first run
    #[arg(long, value_name = "N", default_value_t = 250, value_parser = clients())]
    pub from: u32,
    /// The most clients to try
    #[arg(long, value_name = "N", default_value_t = MAX_CLIENTS, value_parser = clients())]
    pub to: u32,
    /// Stop when the answer is known this closely
    #[arg(long, value_name = "N%", default_value = "5%", value_parser = share)]
    pub precision: f64,
    /// Measured time of each run
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = measured_time)]
    pub duration: Duration,
    #[command(flatten)]
    pub load: Load,
    #[command(flatten)]
    pub outputs: Outputs,
}

#[derive(Args)]
pub struct ReportOptions {
    /// Reports saved with --json
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// Add the reports up, as those of generators that ran together
    #[arg(long)]
    pub merge: bool,
    /// Judge the reports by this rule, and exit by the verdict; repeatable
    #[arg(long = "threshold", value_name = "RULE")]
    pub thresholds: Vec<Threshold>,
    #[command(flatten)]
    pub outputs: Outputs,
}

/// What the clients do, and how.
#[derive(Args, Clone)]
pub struct Load {
    /// The server
    #[arg(value_name = "HOST:PORT", default_value = "127.0.0.1:27015")]
    pub server: String,
    /// What the clients do
    #[arg(long, value_name = "NAME", default_value = "spread")]
    pub scenario: Scenario,
    /// Time between the last join and the start of measuring
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = time)]
    pub warmup: Duration,
    /// Clients that start to join each second
    #[arg(long, value_name = "N", default_value_t = 1000.0, value_parser = rate)]
    pub join_rate: f64,
    /// Command packets a second from each client [default: the tick rate]
    #[arg(long, value_name = "N", value_parser = packet_rate)]
    pub cmdrate: Option<f64>,
    /// Snapshots a second that each client asks for [default: the tick rate]
    #[arg(long, value_name = "N", value_parser = packet_rate)]
    pub updaterate: Option<f64>,
    /// Bots ask for the distant layer, and the sampled ones check it
    #[arg(long)]
    pub distant: bool,
    /// Bots seal their connections, and fail on a server that cannot
    #[arg(long)]
    pub encrypt: bool,
    /// The server's sv_password
    #[arg(long, value_name = "TEXT", default_value = "", value_parser = password)]
    #[arg(hide_default_value = true)]
    pub password: String,
    /// Decides the bots' paths and the simulated network's choices
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Fail unless this holds, as in 'p99<45ms' or 'snapshots.delivered>=99%'; repeatable
    #[arg(long = "threshold", value_name = "RULE")]
    pub thresholds: Vec<Threshold>,

    /// crowd: where the bots gather
    #[arg(long, value_name = "X,Y", default_value = "0,0", value_parser = spot)]
    #[arg(allow_hyphen_values = true, help_heading = "Scenarios")]
    pub spot: Vec2,
    /// churn: the share of clients that leaves and joins again each second
    #[arg(long, value_name = "N%", default_value = "5%", value_parser = share)]
    #[arg(help_heading = "Scenarios")]
    pub churn: f64,
    /// query-flood and handshake-flood: requests a second
    #[arg(long, value_name = "N", default_value_t = 10_000.0, value_parser = rate)]
    #[arg(help_heading = "Scenarios")]
    pub query_rate: f64,

    /// Added to each round trip, half each way
    #[arg(long, value_name = "TIME", default_value = "0ms", value_parser = delay)]
    #[arg(help_heading = "Simulated network")]
    pub delay: Duration,
    /// Up to this much more for each round trip, at random
    #[arg(long, value_name = "TIME", default_value = "0ms", value_parser = delay)]
    #[arg(help_heading = "Simulated network")]
    pub jitter: Duration,
    /// The share of datagrams dropped, each way
    #[arg(long, value_name = "N%", default_value = "0%", value_parser = share)]
    #[arg(help_heading = "Simulated network")]
    pub loss: f64,

    /// Run one pinned worker on each of these CPUs, as in 1 or 2-5,8
    #[arg(long, value_name = "LIST", help_heading = "Generator")]
    pub cpus: Option<CpuList>,
    /// How datagrams are moved
    #[arg(long, value_name = "NAME", default_value = "mmsg", help_heading = "Generator")]
    pub io: Io,
    /// The device for --io xdp [default: the one that leads to the server]
    #[arg(long, value_name = "NAME", help_heading = "Generator")]
    pub interface: Option<String>,
    /// Addresses of this host to send from: a CIDR block, or FIRST-LAST
    #[arg(long, value_name = "RANGE", help_heading = "Generator")]
    pub source_range: Option<AddressRange>,
    /// Give each client its own socket, even if it has its own address
    #[arg(long, help_heading = "Generator")]
    pub socket_per_client: bool,
    /// How many clients decode everything and check their views
    #[arg(long, value_name = "N", default_value_t = 8, help_heading = "Generator")]
    pub sample: u32,
    /// The p99 of its own lateness that voids a run [default: a tick, and at least 15ms]
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Generator")]
    pub max_lag: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Scenario {
    /// Bots run, turn and shoot all over the map
    Spread,
    /// The same within 512 units of one spot
    Crowd,
    /// All clients connect at once
    JoinStorm,
    /// A steady share of the clients leaves and joins again
    Churn,
    /// Challenge and browser requests arrive during play
    QueryFlood,
    /// Strangers also begin sealed handshakes, and never finish them
    HandshakeFlood,
    /// As spread, and every bot fires a rocket each second
    Rockets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Io {
    /// The kernel's sockets, with recvmmsg and sendmmsg
    Mmsg,
    /// AF_XDP, which costs less and needs root
    Xdp,
}

impl Scenario {
    pub fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().to_owned()
    }
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Output")]
pub struct Outputs {
    /// Save the report, for scripts and for `loadgen report`
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write command latency as an HdrHistogram interval log
    #[arg(long, value_name = "FILE")]
    pub hdr: Option<PathBuf>,
    /// Write a self-contained page with plots
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write that page's main plot alone
    #[arg(long, value_name = "FILE")]
    pub svg: Option<PathBuf>,
}

fn clients() -> impl TypedValueParser<Value = u32> {
    value_parser!(u32).range(1..=i64::from(MAX_CLIENTS))
}

fn time(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(time) if time <= MAX_DURATION => Ok(time),
        Ok(_) => Err("the most is 24h".into()),
        Err(_) => Err("expected a time with its unit, such as 40ms, 10s or 5m".into()),
    }
}

fn measured_time(text: &str) -> Result<Duration, String> {
    Some(time(text)?).filter(|time| !time.is_zero()).ok_or("nothing would be measured".into())
}

fn delay(text: &str) -> Result<Duration, String> {
    Some(time(text)?).filter(|&time| time <= MAX_DELAY).ok_or("the most is 2s".into())
}

fn number_within(text: &str, least: f64, most: f64) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number| (least..=most).contains(number));
    number.ok_or(format!("expected a number from {least} to {most}"))
}

fn rate(text: &str) -> Result<f64, String> {
    number_within(text, 0.1, 1e6)
}

fn packet_rate(text: &str) -> Result<f64, String> {
    number_within(text, 1.0, 1000.0)
}

/// The sign is needed, since 0.5 could mean half, or half a percent.
fn share(text: &str) -> Result<f64, String> {
    match text.strip_suffix('%') {
        Some(percent) => Ok(number_within(percent, 0.0, 100.0)? / 100.0),
        None if text == "0" => Ok(0.0),
        None => Err("expected a percentage with its sign, such as 2%".into()),
    }
}

fn spot(text: &str) -> Result<Vec2, String> {
    let (x, y) = text.split_once(',').ok_or("expected two coordinates, such as 512,-300")?;
    let edge = f64::from(MAX_COORDINATE);
    let coordinate = |text| number_within(text, -edge, edge).map(|value| value as f32);
    Ok(Vec2::new(coordinate(x)?, coordinate(y)?))
}

fn password(text: &str) -> Result<String, String> {
    use headwater_protocol::wire::connectionless::MAX_TEXT_BYTES;
    let fits = text.len() <= MAX_TEXT_BYTES;
    fits.then(|| text.to_owned()).ok_or(format!("the protocol carries {MAX_TEXT_BYTES} bytes"))
}

fn moment(text: &str) -> Result<SystemTime, String> {
    let since_1970 = number_within(text, 0.0, 1e11)
        .map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs_f64(seconds));
    let moment = since_1970.or_else(|_| humantime::parse_rfc3339(text)).map_err(
        |_| "expected a time in UTC, such as 2031-05-01T12:00:00Z, or seconds since 1970",
    )?;
    let too_far = moment > SystemTime::now() + MAX_DURATION;
    if too_far { Err("that is more than 24h from now".into()) } else { Ok(moment) }
}

/// The options of `loadgen run WORDS`.
pub fn parse_run(words: &str) -> Result<RunOptions, clap::Error> {
    match Cli::try_parse_from(["loadgen", "run"].into_iter().chain(words.split_whitespace()))?
        .command
    {
        Command::Run(options) => Ok(options),
        _ => unreachable!("the first word is run"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_people_type_them() {
        let options = parse_run("--duration 1.5s --loss 0.5% --spot -512,300 --delay 0").unwrap();
        assert_eq!(options.duration, Duration::from_millis(1500));
        assert_eq!(options.load.loss, 0.005);
        assert_eq!(options.load.spot, Vec2::new(-512.0, 300.0));
        assert_eq!(moment("2020-01-01T00:00:00Z"), moment("1577836800"));
    }

    #[test]
    fn bad_values_are_usage_errors_that_say_what_is_expected() {
        for (words, hint) in [
            ("--clients 0", "1..=65535"),
            ("--duration 10", "its unit"),
            ("--duration 0s", "nothing would be measured"),
            ("--loss 0.5", "its sign"),
            ("--cmdrate NaN", "from 1 to 1000"),
            ("--start-at 99999999999", "24h"),
            ("--scenario croud", "crowd"),
        ] {
            let error = parse_run(words).err().unwrap();
            assert_eq!(error.exit_code(), 2);
            assert!(error.to_string().contains(hint), "{error}");
        }
    }
}
