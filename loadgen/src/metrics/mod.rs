//! The server's side of a run, from reading its metrics at the end of each interval.

mod page;

use std::collections::BTreeMap;
use std::thread::JoinHandle;
use std::time::Duration;

use crossbeam_channel::{Sender, bounded};
use headwater_udp::clock::Clock;
pub use page::{MetricsUrl, Page};

use crate::measure::{Buckets, Counts, ServerInterval, ServerMeasurements, Window};

/// The last reading is this much early, so that it is done before the clients leave.
const LEAD: Duration = Duration::from_millis(30);

/// Reads on a thread of its own, so that a server which is slow to answer holds nothing up.
pub struct MetricsReader {
    stop: Sender<()>,
    thread: JoinHandle<Readings>,
}

impl MetricsReader {
    pub fn start(url: MetricsUrl, clock: Clock, window: Window, interval: Duration) -> Self {
        let (stop, stopped) = bounded(1);
        let thread = std::thread::spawn(move || {
            let (mut readings, last) = (
                Readings::default(),
                window.start + (window.end - window.start).saturating_sub(LEAD),
            );
            let mut due = window.start;
            loop {
                let is_stopped =
                    !stopped.recv_timeout(due - clock.now()).is_err_and(|it| it.is_timeout());
                let now = clock.now();
                let elapsed = (now - window.start).div_duration_f64(interval);
                // A reading on time closes the interval before it.
                let index = if is_stopped || due == last { elapsed } else { elapsed - 0.5 };
                readings.take(index as usize, Page::fetch(&url).ok());
                if is_stopped || due == last {
                    return readings;
                }
                due = last.min(window.start + interval * (elapsed as u32 + 1));
            }
        });
        Self { stop, thread }
    }

    /// Takes a last reading at once, if that is still to come.
    pub fn stop(&self) {
        self.stop.try_send(()).ok();
    }

    pub fn finish(self) -> ServerMeasurements {
        self.thread.join().expect("reading a page does not panic").finish()
    }
}

#[derive(Default)]
struct Readings {
    first: Option<Page>,
    latest: Option<Page>,
    measured: ServerMeasurements,
}

impl Readings {
    fn take(&mut self, interval: usize, page: Option<Page>) {
        let Some(page) = page else { return self.measured.failed_readings += 1 };
        let Some(before) = self.latest.as_ref().or(self.first.as_ref()) else {
            return self.first = Some(page);
        };
        let growth = Growth(before, &page);
        let ticks = growth.of("tick_duration_seconds_count")
            / page.count("tick_duration_seconds_count") as f64;
        let client_ticks = match page.count("client_ticks_total") {
            // An older server, for which this is right only while the players stay the same.
            0 => before.sum("players").midpoint(page.sum("players")) * ticks,
            _ => growth.of("client_ticks_total"),
        };
        let measured = ServerInterval {
            cpu_us: growth.of("process_cpu_seconds_total") * 1e6,
            client_ticks,
            ticks: growth.buckets("tick_duration_seconds_bucket"),
            tick_us: growth.of("tick_duration_seconds_sum") * 1e6,
        };
        self.measured.add_interval(interval, &measured);
        let causes = page.sums_by("bottleneck", "cause").into_iter();
        self.measured
            .bottlenecks
            .extend(causes.filter(|&(_, shards)| shards > 0.0).map(|(cause, _)| cause));
        self.latest = Some(page);
    }

    fn finish(self) -> ServerMeasurements {
        let (Some(first), Some(last)) = (self.first, self.latest) else { return self.measured };
        let (growth, shards) =
            (Growth(&first, &last), last.count("tick_duration_seconds_count") as u64);
        let build =
            |label| last.sums_by("build_info", label).into_keys().next().unwrap_or_default();
        let count = |name| growth.of(name) as u64;
        let drops = growth.by("datagrams_dropped_total", "reason").into_iter();
        let phases = growth.by("tick_phase_duration_seconds_sum", "phase").into_iter();
        ServerMeasurements {
            version: build("version"),
            backend: build("io"),
            shards,
            seconds: growth.of("uptime_seconds"),
            lateness: growth.buckets("tick_lateness_seconds_bucket"),
            phases_us: phases.map(|(phase, seconds)| (phase, (seconds * 1e6).round())).collect(),
            snapshots_sent: count("snapshots_total"),
            snapshots_shed: count("snapshots_shed_total"),
            snapshots_choked: count("snapshots_choked_total"),
            snapshots_withheld: count("snapshots_withheld_total"),
            ticks_skipped: growth
                .by("ticks_skipped_total", "shard")
                .get("0")
                .map_or(0, |&it| it as u64),
            commands_skipped: count("commands_skipped_total"),
            drops: Counts(
                drops
                    .filter(|it| it.1 > 0.0)
                    .map(|(reason, count)| (reason, count as u64))
                    .collect(),
            ),
            ..self.measured
        }
    }
}

/// From one page to a later one. A counter that a restart has reset has not grown.
struct Growth<'a>(&'a Page, &'a Page);

impl Growth<'_> {
    fn of(&self, name: &str) -> f64 {
        (self.1.sum(name) - self.0.sum(name)).max(0.0)
    }

    fn by(&self, name: &str, label: &str) -> BTreeMap<String, f64> {
        let (before, mut after) = (self.0.sums_by(name, label), self.1.sums_by(name, label));
        after
            .iter_mut()
            .for_each(|(key, sum)| *sum = (*sum - before.get(key).unwrap_or(&0.0)).max(0.0));
        after
    }

    /// On the page each bucket includes those below it. The one without a bound joins the highest.
    fn buckets(&self, name: &str) -> Buckets {
        let by_bound = self.by(name, "le").into_iter();
        let up_to = BTreeMap::from_iter(by_bound.filter_map(|(seconds, count)| {
            Some(((seconds.parse::<f64>().ok()? * 1e6).round() as u32, count as u64))
        }));
        let highest = up_to.range(..u32::MAX).next_back().map_or(0, |(&bound, _)| bound);
        let (mut buckets, mut below) = (Counts::default(), 0);
        for (bound, count) in up_to {
            buckets.count(
                bound.min(highest),
                count.saturating_sub(std::mem::replace(&mut below, count)),
            );
        }
        Buckets(buckets)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After that many seconds of 100 ticks on two shards, a tenth of which take over 5 ms.
    fn page(seconds: u32, players: u32) -> Option<Page> {
        let (ticks, cpu) = (100 * seconds, 0.25 * f64::from(seconds));
        let mut text = format!(
            "# TYPE headwater_players gauge\nheadwater_players {players}\n\
             headwater_build_info{{version=\"0.1.0\",io=\"io_uring\"}} 1\n\
             headwater_process_cpu_seconds_total {cpu}\n\
             headwater_datagrams_dropped_total{{reason=\"kernel\"}} {seconds}\n\
             headwater_datagrams_dropped_total{{reason=\"flood\"}} 7\n"
        );
        for shard in 0..2 {
            text +=
                &format!("headwater_tick_duration_seconds_count{{shard=\"{shard}\"}} {ticks}\n");
            for (bound, count) in [
                ("0.001", 0),
                ("0.005", ticks / 10 * 9),
                ("0.01", ticks - seconds),
                ("+Inf", ticks),
            ] {
                text += &format!(
                    "headwater_tick_duration_seconds_bucket{{le=\"{bound}\",shard=\"{shard}\"}} {count}\n"
                );
            }
        }
        Some(Page::parse(&text))
    }

    #[test]
    fn figures_come_from_what_has_grown_between_readings() {
        let mut readings = Readings::default();
        for (interval, page) in
            [(0, page(50, 400)), (0, page(51, 600)), (1, None), (2, page(53, 400))]
        {
            readings.take(interval, page);
        }
        let server = readings.finish();
        assert_eq!((&*server.version, &*server.backend, server.shards), ("0.1.0", "io_uring", 2));
        assert_eq!(server.total.cpu_us_per_client_tick(), Some(5.0));
        assert_eq!(
            [0.45, 0.99].map(|it| server.total.ticks.quantile_ms(it)),
            [Some(3.0), Some(9.5)]
        );
        assert_eq!(
            Vec::from_iter(server.intervals.iter().map(|it| it.ticks.0.total())),
            [200, 0, 400]
        );
        assert_eq!((server.failed_readings, server.drops.0), (1, [("kernel".into(), 3)].into()));
    }
}
