//! The command line.

pub mod values;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum, value_parser};
use glam::Vec2;
use headwater_udp::cpus::CpuList;
use values::{
    MAX_CLIENTS, clients, delay, growth, measured_time, moment, packet_rate, password, rate, share,
    spot, time,
};

use crate::bot::BotMaker;
use crate::metrics::MetricsUrl;
use crate::net::AddressRange;
use crate::plan::{CommandText, Every, Press, ScenarioChoice, Tickets};
use crate::threshold::Threshold;

/// Stands for standard output, as the name of a file to write.
pub const STANDARD_OUTPUT: &str = "-";
const MAX_REPEATS: i64 = 100;

/// An open-loop load generator and latency benchmark for Headwater servers.
#[derive(Parser)]
#[command(
    name = "loadgen",
    version,
    after_help = "Exits with 0 on a pass, 1 if the run was not possible, 2 for a wrong command line, \
    3 for a missed threshold, a regression or lost clients, and 4 if loadgen was too slow for its figures to count."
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
    /// Show saved reports side by side, merge them, or judge one against a baseline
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
    /// Run this many times, and report medians and their spread
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=MAX_REPEATS))]
    pub repeat: u32,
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
    /// Give the differences from this earlier report
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Fail if p99 latency, or the server's CPU for a client-tick, is this much worse
    #[arg(long, value_name = "N%", value_parser = growth, requires = "baseline")]
    pub max_regression: Option<f64>,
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
    /// What the clients do: spread, crowd, rockets, join-storm, churn, query-flood,
    /// handshake-flood, or the stages and populations of a scenario file
    #[arg(long, value_name = "NAME|FILE.toml", default_value = "spread")]
    pub scenario: ScenarioChoice,
    /// The server's /metrics page, for its side of the report
    #[arg(long, value_name = "URL")]
    pub metrics: Option<MetricsUrl>,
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

    /// What each bot types once it is in the game; {n} is its number; repeatable
    #[arg(long, value_name = "COMMAND", help_heading = "Your own game")]
    pub on_join: Vec<CommandText>,
    /// What each bot types at an interval, as in '5s:say hello'; repeatable
    #[arg(long, value_name = "TIME:COMMAND", help_heading = "Your own game")]
    pub every: Vec<Every>,
    /// What each bot presses at an interval, as in use:2s, or holds, as in speed:10s:3s; repeatable
    #[arg(long, value_name = "BUTTON:TIME[:HOLD]", help_heading = "Your own game")]
    pub press: Vec<Press>,
    /// A ticket for each bot, one to a line
    #[arg(long, value_name = "FILE", help_heading = "Your own game")]
    #[arg(value_parser = |path: &str| Tickets::read(Path::new(path)))]
    pub tickets: Option<Arc<Tickets>>,
    #[arg(skip)]
    pub bots: Option<BotMaker>,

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
pub enum Io {
    /// The kernel's sockets, with recvmmsg and sendmmsg
    Mmsg,
    /// AF_XDP, which costs less and needs root
    Xdp,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Output")]
pub struct Outputs {
    /// Save the report, for scripts and for `loadgen report`. Any one FILE may be - for standard output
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
    /// Write clients, latency, loss and the server's tick time for each second
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
}

impl Outputs {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let all = [&self.json, &self.hdr, &self.html, &self.svg, &self.csv];
        all.into_iter().filter_map(|path| path.as_deref())
    }

    pub fn on_standard_output(&self) -> usize {
        self.paths().filter(|path| *path == Path::new(STANDARD_OUTPUT)).count()
    }
}

impl Command {
    /// `words` start with the program's name.
    pub fn parse(
        words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    ) -> Result<Self, clap::Error> {
        let matches = Cli::command().try_get_matches_from(words)?;
        let command = Cli::from_arg_matches(&matches)?.command;
        let was_typed = |id| {
            matches
                .subcommand()
                .is_some_and(|(_, it)| it.value_source(id) == Some(ValueSource::CommandLine))
        };
        let conflict = match &command {
            _ if command.outputs().on_standard_output() > 1 => {
                "only one output can go to standard output"
            }
            Self::Run(it)
                if it.load.scenario.has_stages()
                    && (was_typed("clients") || was_typed("duration")) =>
            {
                "the scenario's stages set the clients and the duration, so leave out --clients and --duration"
            }
            Self::Run(it) if it.repeat > 1 && it.record.is_some() => {
                "--record is for one run, so leave out --repeat"
            }
            Self::Capacity(it) if it.load.scenario.has_stages() => {
                "a search sets the number of clients itself, so its scenario can have no stages"
            }
            Self::Report(it) if it.baseline.is_some() && it.files.len() > 1 && !it.merge => {
                "--baseline takes one report to judge, or several with --merge"
            }
            _ => return Ok(command),
        };
        Err(clap::Error::raw(ErrorKind::ArgumentConflict, format!("{conflict}\n")))
    }

    pub fn outputs(&self) -> &Outputs {
        match self {
            Self::Run(options) => &options.outputs,
            Self::Capacity(options) => &options.outputs,
            Self::Report(options) => &options.outputs,
        }
    }
}

/// The options of `loadgen run WORDS`.
pub fn parse_run(words: &str) -> Result<RunOptions, clap::Error> {
    match Command::parse(["loadgen", "run"].into_iter().chain(words.split_whitespace()))? {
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
            ("--every say", "5s:say"),
            ("--every 0s:say", "at least 10ms"),
            ("--every 5s:", "empty"),
            ("--press usee:2s", "use, walk"),
            ("--press use", "use:2s"),
            ("--metrics https://host/metrics", "http://"),
            ("--metrics host:99999", "a port"),
            ("--metrics [::1]:9100", "host name"),
            ("--json - --csv -", "only one"),
            ("--repeat 2 --record a.dem", "one run"),
        ] {
            let error = parse_run(words).err().unwrap();
            assert_eq!(error.exit_code(), 2);
            assert!(error.to_string().contains(hint), "{error}");
        }
    }
}
