//! The page at `/metrics`. Every value is read at the scrape; no label holds a player's text.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use headwater_udp::socket::{kernel_drops, queued_send_bytes};
use headwater_udp::xdp::Device;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{
    DescriptorEncoder, MetricEncoder, NoLabelSet, prometheus_text, text,
};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::http::Response;
use crate::admin::process::Usage;
use crate::runtime::Runtime;
use crate::runtime::timings::{Distribution, PHASES};
use crate::server::shared::Shared;
use crate::server::stats::{
    Bottleneck, Counter, Histogram, LOSS_PERCENT_BOUNDS, PING_MS_BOUNDS, ShardStats, Stats,
};
use crate::world::notice::Lane;

const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The buckets' upper bounds in microseconds, closest together below the default tick of 15 ms.
const BUCKETS: [u64; 14] =
    [50, 100, 250, 500, 1000, 2500, 5000, 7500, 10_000, 12_500, 15_000, 30_000, 100_000, 1_000_000];

pub fn registry(runtime: &Arc<Runtime>) -> Registry {
    let mut registry = Registry::default();
    registry.register_collector(Box::new(Scrape(Arc::clone(runtime))));
    registry
}

/// In OpenMetrics if the request's `Accept` names that, and otherwise in Prometheus's older text.
pub fn render(registry: &Registry, accept: &str) -> Response {
    let mut body = String::new();
    let (content_type, written) = match accept.contains("application/openmetrics-text") {
        true => (OPENMETRICS, text::encode(&mut body, registry)),
        false => (prometheus_text::CONTENT_TYPE, prometheus_text::encode(&mut body, registry)),
    };
    written.expect("a string takes any text");
    Response { status: super::OK, content_type, body }
}

struct Scrape(Arc<Runtime>);

impl fmt::Debug for Scrape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Scrape")
    }
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let (page, runtime) = (&mut Page(encoder), &*self.0);
        process(page, runtime)?;
        players(page, runtime)?;
        operations(page, &runtime.shared.stats)?;
        game(page, &runtime.shared)?;
        spectating(page, &runtime.shared.stats)?;
        traffic(page, runtime)?;
        shards(page, &runtime.shared.stats)?;
        ticks(page, runtime)
    }
}

fn process(page: &mut Page<'_>, runtime: &Runtime) -> fmt::Result {
    let version = ("version", env!("CARGO_PKG_VERSION").to_owned());
    let labels = vec![version, ("io", runtime.backend.to_string())];
    page.gauge("build_info", "Always 1: see the labels", [(labels, 1.0)])?;
    let usage = Usage::now();
    let (cpu, resident) = (usage.cpu.as_secs_f64(), usage.resident_bytes as f64);
    page.counter("process_cpu_seconds", "User and system time of the process", one(cpu))?;
    page.gauge("process_resident_memory_bytes", "Resident memory of the process", one(resident))?;
    let quota = runtime.quota().map_or(0.0, |quota| quota.cpus());
    page.gauge("cpu_quota", "CPUs' worth of time that the cgroup allows; 0 is all", one(quota))?;
    let uptime = Duration::from_nanos(runtime.clock.now().as_nanos()).as_secs_f64();
    page.gauge("uptime_seconds", "Time since the server started", one(uptime))
}

fn players(page: &mut Page<'_>, runtime: &Runtime) -> fmt::Result {
    let Stats { gates, shards, .. } = &runtime.shared.stats;
    page.gauge("players", "Clients that are in the game", sum(shards, |it| &it.players))?;
    page.gauge("clients", "Clients, also those signing on", sum(shards, |it| &it.clients))?;
    page.gauge("max_players", "Slots", one(runtime.shared.max_players as f64))?;
    page.gauge("entities", "Entities, players included", sum(shards, |it| &it.entities))?;
    page.gauge("routes", "Addresses that reactors route", sum(gates, |it| &it.routes))?;
    page.counter("joins", "Connects that got a slot", sum(gates, |it| &it.joins))?;
    let rejects = gates.iter().flat_map(|gate| read(gate.rejected.by_reason()));
    page.counter("rejects", "Connects that were refused", by_reason(rejects))?;
    page.counter("address_changes", "Sealed connections that moved", sum(gates, |it| &it.moves))?;
    page.counter("challenges", "Challenges issued", sum(gates, |it| &it.challenges))?;
    page.counter("queries", "Server queries answered", sum(gates, |it| &it.queries))
}

fn operations(page: &mut Page<'_>, Stats { control, shards, .. }: &Stats) -> fmt::Result {
    let map = control.map.load_full().map(|map| (vec![("map", map.to_string())], 1.0));
    page.gauge("map_info", "Always 1: see the label", map)?;
    let read = |counter: &Counter| one(counter.get() as f64);
    page.counter("kicks", "Players dropped by a command or a ban", read(&control.kicks))?;
    page.counter("bans", "Bans made, apart from those that configs load", read(&control.bans))?;
    page.counter("mutes", "Mutes made, apart from those that configs load", read(&control.mutes))?;
    page.gauge("ban_list_entries", "Entries of listid and listip", read(&control.ban_entries))?;
    page.gauge(
        "closing",
        "1 while sv_shutdown or restartserver is pending",
        read(&control.is_closing),
    )?;
    let (pings, losses) =
        (shards.iter().map(|it| &it.ping_ms), shards.iter().map(|it| &it.loss_percent));
    let help = "Each player's ping, taken once a second";
    page.merged_histogram("player_ping_seconds", help, (&PING_MS_BOUNDS, 1000.0), pings)?;
    let help = "The share of its packets that each player loses, taken once a second";
    page.merged_histogram("player_loss_ratio", help, (&LOSS_PERCENT_BOUNDS, 100.0), losses)
}

fn game(page: &mut Page<'_>, shared: &Shared) -> fmt::Result {
    page.gauge("bots", "Players that the game plays", sum(&shared.stats.shards, |it| &it.bots))?;
    page.gauge(
        "saves_pending",
        "The game's saves that are under way",
        one(shared.saves.pending() as f64),
    )?;
    shared.counters.iter().try_for_each(|counter| {
        page.counter(&format!("game_{}", counter.name), counter.help, one(counter.get() as f64))
    })
}

fn spectating(page: &mut Page<'_>, Stats { shards, tv, .. }: &Stats) -> fmt::Result {
    let value = |counter: &Counter| one(counter.get() as f64);
    page.gauge("spectators", "Clients that watch", sum(shards, |it| &it.spectators))?;
    page.gauge("tv_recording", "1 while a match is being recorded", value(&tv.is_recording))?;
    page.gauge("tv_relays", "Relays that this server feeds", value(&tv.relays))?;
    page.gauge("tv_fed", "1 while this relay has its feed", value(&tv.is_fed))?;
    page.counter("tv_bytes", "Bytes of the stream that is recorded or fed", value(&tv.bytes))?;
    page.counter(
        "tv_relays_refused",
        "Connections to tv_port that got no feed",
        value(&tv.refused_relays),
    )?;
    let help = "Events and chat lines that the stream lacks";
    page.counter("tv_notices_dropped", help, value(&tv.notices_dropped))?;
    let frames = by_reason(read(tv.dropped_frames()).into_iter());
    page.counter("tv_frames_dropped", "Frames that a recording or a relay lacks", frames)
}

fn traffic(page: &mut Page<'_>, runtime: &Runtime) -> fmt::Result {
    let Stats { gates, shards, traffic: io, .. } = &runtime.shared.stats;
    page.counter("datagrams_received", "Datagrams in", sum(io, |it| &it.datagrams_received))?;
    page.counter("datagrams_sent", "Datagrams out", sum(io, |it| &it.datagrams_sent))?;
    page.counter("received_bytes", "UDP payload in", sum(io, |it| &it.bytes_received))?;
    page.counter("sent_bytes", "UDP payload out", sum(io, |it| &it.bytes_sent))?;
    page.counter("reaps", "System calls that brought datagrams", sum(io, |it| &it.reaps))?;
    page.counter("submits", "Batches handed to the kernel", sum(io, |it| &it.submits))?;
    page.counter("reactor_turns", "Times that a reactor has run", sum(io, |it| &it.turns))?;
    page.counter("icmp_errors", "Errors about sent datagrams", sum(io, |it| &it.icmp_errors))?;
    let waits = io[gates.len()..].iter().map(|it| it.link_wait_nanos.get() as f64 / 1e9);
    page.counter("link_wait_seconds", "Time spent waiting for room on the link", by_shard(waits))?;
    let queued = runtime.sockets.iter().filter_map(|socket| queued_send_bytes(socket).ok());
    let queued = one(queued.map(f64::from).sum());
    page.gauge("send_queue_bytes", "Kernel memory of datagrams that have yet to leave", queued)?;

    let in_kernel = runtime.sockets.iter().filter_map(|socket| kernel_drops(socket).ok());
    let in_kernel = in_kernel.map(u64::from).chain(runtime.xdp.as_ref().map(Device::kernel_drops));
    let in_kernel = in_kernel.map(|count| ("kernel", count));
    let at_sockets = io.iter().flat_map(|it| {
        read([
            ("oversized", &it.oversized),
            ("damaged_frame", &it.damaged_frames),
            ("send_buffer_full", &it.send_buffer_full),
            ("device_queue_full", &it.device_queue_full),
            ("send_failed", &it.send_failed),
        ])
    });
    let at_gates = gates.iter().flat_map(|gate| read(gate.dropped.by_reason()));
    let at_shards = shards.iter().flat_map(|shard| read(shard.dropped.by_reason()));
    let drops = in_kernel.chain(at_sockets).chain(at_gates).chain(at_shards);
    page.counter("datagrams_dropped", "Datagrams dropped, in or out", by_reason(drops))
}

fn shards(page: &mut Page<'_>, stats: &Stats) -> fmt::Result {
    let each = |counter: fn(&ShardStats) -> &Counter| {
        by_shard(stats.shards.iter().map(move |shard| counter(shard).get() as f64))
    };
    page.gauge("shard_clients", "Clients of the shard", each(|it| &it.clients))?;
    page.gauge("queue_depth", "Batches waiting when a tick began", each(|it| &it.queued_batches))?;
    page.gauge(
        "overloaded",
        "1 if snapshots were shed in the last second",
        each(|it| &it.overloaded),
    )?;
    let bottlenecks = by_shard_and(stats, ("cause", &Bottleneck::LABELS), |it| &it.bottlenecks);
    page.gauge("bottleneck", "1 if this had snapshots shed in the last second", bottlenecks)?;
    page.counter("snapshots", "Snapshots sent", each(|it| &it.snapshots))?;
    page.counter("snapshots_full", "Snapshots that were no delta", each(|it| &it.snapshots_full))?;
    page.counter(
        "snapshots_split",
        "Snapshots beyond one datagram",
        each(|it| &it.snapshots_split),
    )?;
    page.counter(
        "snapshots_choked",
        "Held back by a client's rate",
        each(|it| &it.snapshots_choked),
    )?;
    page.counter(
        "snapshots_shed",
        "Not sent because of a bottleneck",
        each(|it| &it.snapshots_shed),
    )?;
    page.counter(
        "snapshots_withheld",
        "Not sent to a client that is silent or far behind",
        each(|it| &it.snapshots_withheld),
    )?;
    page.counter(
        "client_ticks",
        "Clients in the game, summed over ticks",
        each(|it| &it.client_ticks),
    )?;
    page.counter("commands", "User commands run", each(|it| &it.commands))?;
    page.counter("commands_skipped", "Beyond a player's budget", each(|it| &it.commands_skipped))?;
    page.counter(
        "notices_skipped",
        "Events and chat beyond a budget",
        each(|it| &it.notices_skipped),
    )?;
    let by_lane = by_shard_and(stats, ("lane", &Lane::LABELS), |it| &it.notices_dropped);
    page.counter("notices_dropped", "Events and chat beyond a budget, by lane", by_lane)?;
    page.counter("effects_dropped", "Beyond their sender's limit", each(|it| &it.effects_dropped))?;
    page.counter("distant_blocks", "Blocks of distant players", each(|it| &it.distant_blocks))?;
    page.gauge(
        "distant_left_out",
        "Players beyond the distant layer's last block",
        each(|it| &it.distant_left_out),
    )?;
    page.counter(
        "reports_dropped",
        "Log events lost to a full queue",
        each(|it| &it.reports_dropped),
    )
}

fn ticks(page: &mut Page<'_>, runtime: &Runtime) -> fmt::Result {
    let interval = runtime.shared.tick_interval.as_secs_f64();
    page.gauge("tick_interval_seconds", "The time that a tick may take", one(interval))?;
    let skipped = runtime.timings.iter().map(|timings| timings.skipped.get() as f64);
    page.counter("ticks_skipped", "Ticks left out to catch up", by_shard(skipped))?;
    let silences = runtime.watchdogs.iter().map(|(thread, watchdog)| {
        (vec![("thread", thread.clone())], watchdog.longest_silence().as_secs_f64())
    });
    page.gauge("longest_stall_seconds", "Longest time without progress so far", silences)?;

    let ticks: Vec<_> = runtime.timings.iter().map(|timings| timings.read()).collect();
    let whole = by_shard(ticks.iter().map(|ticks| &ticks.whole));
    page.histogram("tick_duration_seconds", "From a tick's start to its last send", whole)?;
    let lateness = by_shard(ticks.iter().map(|ticks| &ticks.lateness));
    page.histogram("tick_lateness_seconds", "From a tick's planned start to its start", lateness)?;
    let phases = by_shard(&ticks).flat_map(|(labels, ticks)| {
        PHASES.iter().zip(&ticks.phases).map(move |(&phase, times)| {
            ([labels.as_slice(), &[("phase", phase.to_owned())]].concat(), times)
        })
    });
    page.histogram("tick_phase_duration_seconds", "The parts of a tick", phases)
}

type Labels = Vec<(&'static str, String)>;

fn one(value: f64) -> [(Labels, f64); 1] {
    [(Labels::new(), value)]
}

fn sum<T>(threads: &[T], counter: fn(&T) -> &Counter) -> [(Labels, f64); 1] {
    one(threads.iter().map(|thread| counter(thread).get() as f64).sum())
}

fn by_shard<T>(values: impl IntoIterator<Item = T>) -> impl Iterator<Item = (Labels, T)> {
    values.into_iter().enumerate().map(|(shard, value)| (vec![("shard", shard.to_string())], value))
}

/// A series for each shard and each of a label's values.
fn by_shard_and<'a>(
    stats: &'a Stats,
    (label, values): (&'static str, &'static [&'static str]),
    counters: fn(&ShardStats) -> &[Counter],
) -> impl Iterator<Item = (Labels, f64)> + 'a {
    by_shard(&stats.shards).flat_map(move |(labels, shard)| {
        values.iter().zip(counters(shard)).map(move |(&value, counter)| {
            ([labels.as_slice(), &[(label, value.to_owned())]].concat(), counter.get() as f64)
        })
    })
}

fn read<const N: usize>(counters: [(&'static str, &Counter); N]) -> [(&'static str, u64); N] {
    counters.map(|(reason, counter)| (reason, counter.get()))
}

/// Adds up the threads' counts of each reason.
fn by_reason(counts: impl Iterator<Item = (&'static str, u64)>) -> Vec<(Labels, f64)> {
    let mut totals = std::collections::BTreeMap::<_, f64>::new();
    counts.for_each(|(reason, count)| *totals.entry(reason).or_default() += count as f64);
    totals.into_iter().map(|(reason, total)| (vec![("reason", reason.to_owned())], total)).collect()
}

/// Writes a family at a time, with the prefix that all names share.
struct Page<'a>(DescriptorEncoder<'a>);

impl Page<'_> {
    fn gauge(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (Labels, f64)>,
    ) -> fmt::Result {
        self.family(name, help, MetricType::Gauge, series, |out, value| out.encode_gauge(&value))
    }

    fn counter(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (Labels, f64)>,
    ) -> fmt::Result {
        self.family(name, help, MetricType::Counter, series, |out, value| {
            out.encode_counter::<NoLabelSet, _, f64>(&value, None)
        })
    }

    fn histogram<'t>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (Labels, &'t Distribution)>,
    ) -> fmt::Result {
        self.family(name, help, MetricType::Histogram, series, |out, times| {
            let (sum, count) = (times.sum.as_secs_f64(), times.nanos.len());
            out.encode_histogram::<NoLabelSet>(sum, count, &buckets(times), None)
        })
    }

    /// One series for all of `parts`, whose values are `scale` times those to be shown.
    fn merged_histogram<'t>(
        &mut self,
        name: &str,
        help: &str,
        (bounds, scale): (&[u64], f64),
        parts: impl Iterator<Item = &'t Histogram> + Clone,
    ) -> fmt::Result {
        let bounds = bounds.iter().map(|&bound| bound as f64 / scale).chain([f64::INFINITY]);
        let count_of = |at: usize| parts.clone().map(|it| it.buckets[at].get()).sum::<u64>();
        let buckets = Vec::from_iter(bounds.zip((0..).map(count_of)));
        let sum = parts.clone().map(|it| it.sum.get() as f64 / scale).sum();
        let count = buckets.iter().map(|&(_, count)| count).sum();
        self.family(name, help, MetricType::Histogram, [(Labels::new(), ())], |out, ()| {
            out.encode_histogram::<NoLabelSet>(sum, count, &buckets, None)
        })
    }

    fn family<T>(
        &mut self,
        name: &str,
        help: &str,
        kind: MetricType,
        series: impl IntoIterator<Item = (Labels, T)>,
        write: impl Fn(&mut MetricEncoder<'_>, T) -> fmt::Result,
    ) -> fmt::Result {
        let name = format!("headwater_{name}");
        let mut family = self.0.encode_descriptor(&name, help, None, kind)?;
        series.into_iter().try_for_each(|(labels, value)| match labels.is_empty() {
            true => write(&mut family, value),
            false => write(&mut family.encode_family(&labels)?, value),
        })
    }
}

/// Each bucket's upper bound in seconds, and how many values fall into it alone.
fn buckets(times: &Distribution) -> Vec<(f64, u64)> {
    let bounds = BUCKETS.iter().map(|&micros| micros as f64 / 1e6).chain([f64::INFINITY]);
    let mut buckets: Vec<_> = bounds.map(|bound| (bound, 0)).collect();
    for step in times.nanos.iter_recorded() {
        let bucket = BUCKETS.partition_point(|micros| micros * 1000 < step.value_iterated_to());
        buckets[bucket].1 += step.count_at_value();
    }
    buckets
}
