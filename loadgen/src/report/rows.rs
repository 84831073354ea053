//! One run as labelled values, which the terminal and the page both show.

use super::figures::{Direction, Percentiles};
use super::model::{Host, Report};
use super::server::MetricsFigures;

pub const UNMEASURED: &str = "-";

/// Every run has the same labels in the same order. `None` is what does not apply to this one.
pub type LabelledValues = Vec<(&'static str, Option<String>)>;

impl Report {
    pub fn headline(&self) -> String {
        let Self { settings, server, .. } = self;
        let seconds = self.window.length().as_secs_f64();
        let map = if server.map.is_empty() { &server.address } else { &server.map };
        format!("{} clients, {} on {map}, {seconds:.1} s", settings.clients, settings.scenario)
    }
}

pub fn times(run: &Report) -> LabelledValues {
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

pub fn figures(run: &Report) -> LabelledValues {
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
    let (measured, is_population) = (snapshots.received > 0, run.hosts.is_empty());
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
        ("  unusable", (snapshots.unusable > 0).then(|| snapshots.unusable.to_string())),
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
            measured.then(|| match (combat.shots, combat.hits, combat.deaths) {
                (Some(shots), Some(hits), Some(deaths)) => {
                    format!("{shots} shots, {hits} hits, {deaths} deaths")
                }
                _ => "not measured: the game has no m_iShots".into(),
            }),
        ),
        ("Typed", (f.script.typed > 0).then(|| format!("{} commands", f.script.typed))),
        ("Pressed", (f.script.presses > 0).then(|| format!("{} times", f.script.presses))),
        (
            "Queries",
            (f.queries.sent > 0)
                .then(|| format!("{} sent, {} answered", f.queries.sent, f.queries.answered)),
        ),
        ("Generator", cpu().filter(|_| !is_population)),
        ("  socket drops", (measured && !is_population).then(|| drops.to_string())),
    ]
}

pub fn server(run: &Report) -> LabelledValues {
    let figures = run.metrics_figures();
    let row = |show: &dyn Fn(&MetricsFigures) -> Option<String>| figures.as_ref().and_then(show);
    let phases = |it: &MetricsFigures| {
        let shares = it
            .phases
            .iter()
            .filter_map(|(phase, share)| Some((phase, share.filter(|&it| it >= 0.005)?)));
        Vec::from_iter(shares.map(|(phase, share)| format!("{phase} {:.0}%", share * 100.0)))
            .join(", ")
    };
    vec![
        ("Build", row(&|it| Some(format!("{}, on {}", it.version, it.backend)))),
        ("Shards", row(&|it| Some(it.shards.to_string()))),
        (
            "CPU",
            row(&|it| {
                Some(format!(
                    "{:.2} cores, {:.2} µs a client-tick",
                    it.cores?, it.cpu_us_per_client_tick?
                ))
            }),
        ),
        (
            "Tick",
            row(&|it| {
                Some(format!(
                    "mean {:.2} ms, p50 {:.2}, p99 {:.2}",
                    it.mean_tick_ms?, it.tick_ms.p50?, it.tick_ms.p99?
                ))
            }),
        ),
        ("  spent in", row(&|it| Some(phases(it)))),
        ("  skipped", row(&|it| Some(it.ticks_skipped.to_string()))),
        ("Snapshots shed", row(&|it| Some(it.snapshots_shed.to_string()))),
        ("Datagrams dropped", row(&|it| Some(it.datagrams_dropped.to_string()))),
    ]
}

/// Those that a population can have for itself.
pub fn behaviour(run: &Report) -> LabelledValues {
    let s = &run.settings;
    let impaired = s.delay_ms > 0.0 || s.jitter_ms > 0.0 || s.loss > 0.0;
    let network = format!(
        "{} ms delay, {} ms jitter, {} loss",
        s.delay_ms,
        s.jitter_ms,
        percent(Some(s.loss))
    );
    let list = |items: &[String]| (!items.is_empty()).then(|| items.join("; "));
    vec![
        ("Bots", Some(format!("{}, {}", s.clients, s.scenario))),
        ("Packets a second", Some(format!("{:.2} up, {:.2} down", s.cmdrate, s.updaterate))),
        ("Distant layer", s.distant.then(|| "asked for".to_owned())),
        ("Sealed", s.encrypt.then(|| if s.tickets { "with tickets" } else { "yes" }.to_owned())),
        ("Spot", s.spot.map(|[x, y]| format!("{x}, {y}"))),
        ("Churn a second", s.churn.map(|share| percent(Some(share)))),
        ("Queries a second", s.query_rate.map(|rate| rate.to_string())),
        ("Simulated network", impaired.then_some(network)),
        ("Typed on joining", list(&s.on_join)),
        ("Typed every", list(&s.every)),
        ("Pressed", list(&s.press)),
    ]
}

pub fn settings(run: &Report) -> LabelledValues {
    let Report { settings: s, server, window, hosts, .. } = run;
    let of_hosts = |describe: fn(&Host) -> String| {
        let descriptions: std::collections::BTreeSet<_> = hosts.iter().map(describe).collect();
        Some(Vec::from_iter(descriptions).join("; "))
    };
    let stages = Vec::from_iter(
        s.stages
            .0
            .iter()
            .map(|it| format!("{}: {} clients, {:?}", it.name, it.clients, it.duration())),
    );
    let common = behaviour(run)
        .into_iter()
        .skip(1)
        .map(|(label, it)| (label, it.filter(|_| run.populations.is_empty())));
    let mut values = vec![
        ("Load", Some(run.headline())),
        ("Server", Some(format!("{} ({})", server.name, server.address))),
        ("Tick", Some(format!("{:.2} ms", server.tick_ms))),
        ("Stages", (!stages.is_empty()).then(|| stages.join("; "))),
        ("Joins a second", s.join_rate.map(|rate| rate.to_string())),
    ];
    values.extend(common);
    values.extend([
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
    ]);
    values
}

pub fn percent(share: Option<f64>) -> String {
    share.map_or(UNMEASURED.into(), |share| format!("{:.2}%", share * 100.0))
}
