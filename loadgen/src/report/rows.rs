//! A report as labelled rows, which the terminal and the page both show.

use super::figures::{Direction, Percentiles};
use super::model::{Capacity, Host, Limit, Report, Results};

const UNMEASURED: &str = "-";
const PERCENTILES: [&str; 5] = ["p50", "p90", "p99", "p99.9", "max"];

/// Rows of cells. The first cell of a row is its label.
pub struct Table {
    pub heading: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// Whether the cells are numbers, which line up on the right.
    pub numeric: bool,
}

/// Every run has the same labels in the same order. `None` is what does not apply to this one.
type LabelledValues = Vec<(&'static str, Option<String>)>;

impl Results {
    /// The figures: the curve of a search, the whole of one run, or several runs side by side.
    pub fn figure_tables(&self) -> Vec<Table> {
        match (&self.capacity, &self.runs[..]) {
            (Some(_), _) => vec![self.curve()],
            (None, [run]) => vec![distributions(run), self.side_by_side("Figures", figures)],
            (None, _) => {
                vec![self.side_by_side("Times", times), self.side_by_side("Figures", figures)]
            }
        }
    }

    pub fn settings_table(&self) -> Table {
        match (&self.capacity, self.runs.last()) {
            (Some(_), Some(last)) => Self::from(last.clone()).side_by_side("Last run", settings),
            _ => self.side_by_side("Settings", settings),
        }
    }

    fn side_by_side(&self, title: &str, values: fn(&Report) -> LabelledValues) -> Table {
        let columns: Vec<LabelledValues> = self.runs.iter().map(values).collect();
        let mut rows = Vec::new();
        for (index, (label, _)) in columns.first().into_iter().flatten().enumerate() {
            let cells = columns.iter().map(|column| column[index].1.as_deref());
            if cells.clone().any(|cell| cell.is_some()) {
                rows.push(row(label, cells.map(|cell| cell.unwrap_or(UNMEASURED))));
            }
        }
        let labels =
            self.runs.iter().map(|run| if columns.len() > 1 { &run.label[..] } else { "" });
        Table { heading: row(title, labels), rows, numeric: false }
    }

    fn curve(&self) -> Table {
        let rows = self.runs.iter().map(|run| {
            let figures = run.figures();
            let (latency, lag) = (figures.latency_ms, figures.generator_lag_ms);
            let times = [latency.p50, latency.p99, latency.max, lag.p99].map(milliseconds);
            let rest = [
                percent(figures.snapshots.delivered),
                figures.clients.lost.to_string(),
                run.verdict.status.word().to_owned(),
            ];
            row(&run.settings.clients.to_string(), times.into_iter().chain(rest))
        });
        let columns = ["p50 ms", "p99 ms", "max ms", "own lag p99", "snapshots", "lost", "verdict"];
        Table { heading: row("Clients", columns), rows: rows.collect(), numeric: true }
    }
}

impl Capacity {
    pub fn sentence(&self) -> String {
        let clients = self.clients;
        match self.limited_by {
            Limit::Server => {
                format!("The server holds {clients} clients. The server gave out first.")
            }
            Limit::Generator => {
                format!(
                    "The server holds at least {clients} clients. The generator gave out first."
                )
            }
            Limit::Admission => format!("The server holds {clients} clients, and admits no more."),
            Limit::Search => {
                format!("The server holds at least {clients} clients. No more were tried.")
            }
        }
    }
}

impl Report {
    pub fn headline(&self) -> String {
        let Self { settings, server, .. } = self;
        let seconds = self.window.length().as_secs_f64();
        let map = if server.map.is_empty() { &server.address } else { &server.map };
        format!("{} clients, {} on {map}, {seconds:.1} s", settings.clients, settings.scenario)
    }
}

fn row(label: &str, cells: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    std::iter::once(label.to_owned()).chain(cells.into_iter().map(Into::into)).collect()
}

fn distributions(run: &Report) -> Table {
    let figures = run.figures();
    let phases = &figures.join_phases_ms;
    let rows = [
        ("Command latency", figures.latency_ms),
        ("Snapshot gap", figures.snapshot_gap_ms),
        ("Join", figures.join_ms),
        ("  handshake", phases.handshake),
        ("  sign-on", phases.sign_on),
        ("  first snapshot", phases.first_snapshot),
        ("Level change", figures.level_change_ms),
        ("Generator lag", figures.generator_lag_ms),
    ];
    let rows = rows.into_iter().filter(|(_, times)| times.max.is_some());
    let rows = rows.map(|(label, Percentiles { p50, p90, p99, p999, max })| {
        row(label, [p50, p90, p99, p999, max].map(milliseconds))
    });
    Table { heading: row("Milliseconds", PERCENTILES), rows: rows.collect(), numeric: true }
}

fn times(run: &Report) -> LabelledValues {
    let figures = run.figures();
    let times = [
        ("Command latency p50", figures.latency_ms.p50),
        ("  p90", figures.latency_ms.p90),
        ("  p99", figures.latency_ms.p99),
        ("  p99.9", figures.latency_ms.p999),
        ("  max", figures.latency_ms.max),
        ("Snapshot gap p99", figures.snapshot_gap_ms.p99),
        ("Join p50", figures.join_ms.p50),
        ("  p99", figures.join_ms.p99),
        ("Level change max", figures.level_change_ms.max),
        ("Generator lag p99", figures.generator_lag_ms.p99),
    ];
    times.map(|(label, ms)| (label, ms.map(|ms| format!("{ms:.2} ms")))).into()
}

fn figures(run: &Report) -> LabelledValues {
    let f = run.figures();
    let (clients, snapshots, view, combat) = (&f.clients, &f.snapshots, &f.view, &f.combat);
    let distant = &view.distant;
    let middle_and_tail = |spread: &Percentiles, unit: &str| {
        Some(format!("p50 {:.0} {unit}, p99 {:.0} {unit}", spread.p50?, spread.p99?))
    };
    let rejects = f.rejects.iter().map(|(reason, count)| format!("{count} × {reason}"));
    let traffic = |way: &Direction| {
        let (bytes, mbit, loss) = (way.mean_bytes?, way.mbit_per_s?, percent(way.loss));
        Some(format!("{bytes:.0} B a datagram, {mbit:.1} Mbit/s, {loss} lost"))
    };
    let fairness =
        || Some(format!("{} to {}", percent(Some(f.fairness.min?)), percent(f.fairness.max)));
    let rate = || {
        Some(format!(
            "{:.1} a second, {} of those due",
            snapshots.per_client_hz?,
            percent(snapshots.delivered)
        ))
    };
    let size = || {
        Some(format!("{:.0} B, {:.1} entities", snapshots.mean_bytes?, snapshots.mean_entities?))
    };
    let cpu = || {
        Some(format!(
            "{:.2} cores, {:.2} µs a client-tick",
            f.generator.cores?, f.generator.cpu_us_per_client_tick?
        ))
    };
    let drops = f.generator.receive_drops.saturating_add(f.generator.send_failures);
    let measured = snapshots.received > 0;
    vec![
        (
            "Clients",
            Some(format!(
                "{} of {} joined, {} lost",
                clients.joined, clients.requested, clients.lost
            )),
        ),
        ("  all in after", clients.all_joined_ms.map(|ms| format!("{:.2} s", ms / 1e3))),
        ("  rejoins", (clients.rejoins > 0).then(|| clients.rejoins.to_string())),
        ("  rejects", (clients.rejected > 0).then(|| rejects.collect::<Vec<_>>().join("; "))),
        ("Snapshots", rate()),
        ("  by client", fairness()),
        ("  mean size", size()),
        ("Up", traffic(&f.up)),
        ("Down", traffic(&f.down)),
        ("Views", view.mean_players.map(|players| format!("{players:.1} players"))),
        (
            "  nearest 16",
            view.fresh
                .map(|_| format!("{} in view, {} named", percent(view.fresh), percent(view.named))),
        ),
        (
            "  near",
            view.near.map(|_| format!("{} lately among the nearest 128", percent(view.near))),
        ),
        (
            "  nearest 1,000",
            distant.known.map(|_| format!("{} in view or distant", percent(distant.known))),
        ),
        ("  distant, age", middle_and_tail(&distant.age_ms, "ms")),
        ("  distant, error", middle_and_tail(&distant.error, "units")),
        ("Bots", f.bots.mean_speed.map(|speed| format!("{speed:.0} units a second"))),
        ("  at the spot", f.bots.at_spot.map(|share| percent(Some(share)))),
        (
            "Combat",
            measured.then(|| {
                format!("{} shots, {} hits, {} deaths", combat.shots, combat.hits, combat.deaths)
            }),
        ),
        (
            "Queries",
            (f.queries.sent > 0)
                .then(|| format!("{} sent, {} answered", f.queries.sent, f.queries.answered)),
        ),
        ("Generator", cpu()),
        ("  socket drops", measured.then(|| drops.to_string())),
    ]
}

fn settings(run: &Report) -> LabelledValues {
    let Report { settings: s, server, window, hosts, .. } = run;
    let of_hosts = |describe: fn(&Host) -> String| {
        let descriptions: std::collections::BTreeSet<_> = hosts.iter().map(describe).collect();
        Some(Vec::from_iter(descriptions).join("; "))
    };
    let impaired = s.delay_ms > 0.0 || s.jitter_ms > 0.0 || s.loss > 0.0;
    let network = format!(
        "{} ms delay, {} ms jitter, {} loss",
        s.delay_ms,
        s.jitter_ms,
        percent(Some(s.loss))
    );
    vec![
        ("Load", Some(run.headline())),
        ("Server", Some(format!("{} ({})", server.name, server.address))),
        ("Tick", Some(format!("{:.2} ms", server.tick_ms))),
        ("Packets a second", Some(format!("{:.2} up, {:.2} down", s.cmdrate, s.updaterate))),
        ("Distant layer", s.distant.then(|| "asked for".to_owned())),
        ("Joins a second", s.join_rate.map(|rate| rate.to_string())),
        ("Spot", s.spot.map(|[x, y]| format!("{x}, {y}"))),
        ("Churn a second", s.churn.map(|share| percent(Some(share)))),
        ("Queries a second", s.query_rate.map(|rate| rate.to_string())),
        ("Simulated network", impaired.then_some(network)),
        ("Measured from", Some(humantime::format_rfc3339_seconds(window.start()).to_string())),
        ("Warm-up", Some(format!("{} s", s.warmup_ms / 1e3))),
        ("Seed", Some(s.seed.to_string())),
        ("Sampled clients", Some(s.sample.to_string())),
        ("Generators", (hosts.len() > 1).then(|| hosts.len().to_string())),
        ("Generator", of_hosts(|host| format!("loadgen {}", host.loadgen))),
        (
            "  workers",
            of_hosts(|host| match &host.pinned_to[..] {
                [] => format!("{}, not pinned", host.workers),
                cpus => format!("{}, on CPU {cpus:?}", host.workers),
            }),
        ),
        ("  sockets", of_hosts(|host| host.sockets.to_string())),
        (
            "  machine",
            of_hosts(|host| format!("{} × {}, Linux {}", host.cpus, host.cpu, host.kernel)),
        ),
    ]
}

fn milliseconds(ms: Option<f64>) -> String {
    ms.map_or(UNMEASURED.into(), |ms| format!("{ms:.2}"))
}

fn percent(share: Option<f64>) -> String {
    share.map_or(UNMEASURED.into(), |share| format!("{:.2}%", share * 100.0))
}
