//! Putting a run's circumstances into its report.

use std::time::{Duration, SystemTime};

use headwater_protocol::wire::connectionless::RejectToken;

use crate::options::Load;
use crate::plan::{Plan, Population, Scenario, Stages};
use crate::report::{Host, Report, Settings, Status, WallWindow};

/// At high tick rates, an ordinary scheduler's hiccups would void every run.
const MIN_DEFAULT_MAX_LAG_MS: f64 = 15.0;
const TRUST_REMEDY: &str = "The clients share addresses, and the server limits each address. \
    Add them to sv_trusted_addresses, or give --source-range an address for each client";

pub fn host(workers: &[Option<usize>], sockets: usize, io: &str, round_trip: Duration) -> Host {
    let cpu_info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let values = |key| {
        let lines = cpu_info.lines().filter(move |line| line.starts_with(key));
        lines.filter_map(|line| Some(line.split_once(':')?.1.trim()))
    };
    Host {
        loadgen: env!("CARGO_PKG_VERSION").into(),
        cpu: values("model name").next().unwrap_or(std::env::consts::ARCH).into(),
        cpus: values("processor").count(),
        kernel: rustix::system::uname().release().to_string_lossy().into(),
        workers: workers.len(),
        pinned_to: workers.iter().flatten().copied().collect(),
        sockets,
        io: io.to_owned(),
        round_trip_ms: Some(ms(round_trip)),
    }
}

pub fn window(start: SystemTime, length: Duration, interval: Duration) -> WallWindow {
    let start_unix_ms =
        start.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    let end_unix_ms = start_unix_ms + length.as_millis() as u64;
    WallWindow { start_unix_ms, end_unix_ms, interval_ms: interval.as_millis() as u32 }
}

fn ms(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

/// Those of the only population, or else the command line's. `tick_ms` is zero if the server never
/// told it.
pub fn settings(plan: &Plan, tick_ms: f64) -> Settings {
    let common = match &plan.populations[..] {
        [only] => population_settings(plan, only, tick_ms),
        _ => load_settings(plan, &plan.options.load, Scenario::Spread, tick_ms),
    };
    Settings { scenario: plan.name.clone(), stages: plan.stages.clone(), ..common }
}

pub fn population_settings(plan: &Plan, population: &Population, tick_ms: f64) -> Settings {
    Settings {
        clients: population.members.len() as u64,
        sample: population.members.iter().filter(|it| it.is_sampled).count() as u32,
        ..load_settings(plan, &population.load, population.scenario, tick_ms)
    }
}

fn load_settings(plan: &Plan, load: &Load, scenario: Scenario, tick_ms: f64) -> Settings {
    fn texts(list: &[impl ToString]) -> Vec<String> {
        list.iter().map(ToString::to_string).collect()
    }
    let options = &plan.options;
    let rate = |requested| {
        let period = crate::swarm::packet_period(Duration::from_secs_f64(tick_ms / 1e3), requested);
        if period.is_zero() { 0.0 } else { (1e4 / period.as_secs_f64()).round() / 1e4 }
    };
    let only_in = |wanted| (scenario == wanted).then_some(());
    Settings {
        scenario: scenario.name(),
        clients: options.clients.into(),
        cmdrate: rate(load.cmdrate),
        updaterate: rate(load.updaterate),
        warmup_ms: ms(plan.warmup()),
        seed: load.seed,
        delay_ms: ms(load.delay),
        jitter_ms: ms(load.jitter),
        loss: load.loss,
        sample: load.sample.min(options.clients),
        distant: load.distant,
        encrypt: load.encrypt || load.tickets.is_some(),
        tickets: load.tickets.is_some(),
        own_bots: load.bots.is_some(),
        on_join: texts(&load.on_join),
        every: texts(&load.every),
        press: texts(&load.press),
        stages: Stages::default(),
        max_lag_ms: load.max_lag.map_or(tick_ms.max(MIN_DEFAULT_MAX_LAG_MS), ms),
        allow_rejects: options.allow_rejects,
        join_rate: (scenario != Scenario::JoinStorm && plan.first_clients() > 0)
            .then_some(load.join_rate),
        spot: only_in(Scenario::Crowd).map(|()| load.spot.to_array()),
        churn: only_in(Scenario::Churn).map(|()| load.churn),
        query_rate: scenario.has_strangers().then_some(load.query_rate),
    }
}

/// Gives the verdict on a run that measured nothing, with the cause and the remedy.
pub fn early_end(report: &mut Report, shares_addresses: bool, interrupted: bool) {
    let Report { raw, settings, verdict, .. } = report;
    let (client_counts, clients) = (&raw.client_counts, settings.clients);
    let refusals = client_counts.rejects.0.iter().map(|(reason, count)| ("refused", reason, count));
    let timeouts =
        client_counts.timeouts.0.iter().map(|(reason, count)| ("not let in", reason, count));
    for (fate, reason, count) in refusals.chain(timeouts) {
        let remedy = remedy(reason)
            .or(shares_addresses.then_some(TRUST_REMEDY))
            .unwrap_or("See the server's console");
        let joined = client_counts.joined;
        verdict.add_reason(
            Status::Aborted,
            format!(
                "{joined} of {clients} clients joined, and {count} were {fate}: {reason} {remedy}."
            ),
        );
    }
    for (reason, count) in &client_counts.losses.0 {
        verdict.add_reason(
            Status::Failed,
            format!("{count} of the clients were lost before measuring began: {reason}"),
        );
    }
    if interrupted || verdict.reasons.is_empty() {
        verdict.add_reason(Status::Aborted, "Stopped before measuring began.".into());
    }
}

fn remedy(reason: &str) -> Option<&'static str> {
    const VERSION: &str = "Clear sv_version, or use the loadgen of the server's release";
    let remedies = [
        (RejectToken::BadPassword, "Give the server's sv_password with --password"),
        (RejectToken::ServerFull, "Raise its -maxplayers, lower --clients, or add --allow-rejects"),
        (RejectToken::Banned, "Lift the ban (listip, listid), or use another --source-range"),
        (RejectToken::LANRestrict, "Set sv_lan 0"),
        (RejectToken::OldVersion, VERSION),
        (RejectToken::NewVersion, VERSION),
    ];
    let known =
        remedies.iter().find(|(token, _)| token.sentence() == reason).map(|&(_, remedy)| remedy);
    known.or(reason.contains("ticket").then_some("Give each bot a valid one with --tickets"))
}
