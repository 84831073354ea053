//! The main thread's part in a run: it decides when the phases change, shows how they go, and
//! gathers what the workers measure.

use std::time::{Duration, SystemTime};

use crossbeam_channel::{Receiver, Sender, unbounded};
use headwater_protocol::time::Time;
use headwater_udp::clock::{Clock, process_cpu_time};

use super::describe;
use super::interrupt::Interrupt;
use super::tally::Tally;
use super::worker::{WorkerChannels, WorkerMessage};
use crate::display::Display;
use crate::measure::{Meter, Window};
use crate::metrics::MetricsReader;
use crate::plan::Plan;
use crate::report::Report;
use crate::swarm::Progress;

/// How often the coordinator wakes. It shares a CPU with a worker, so no more often than it must.
const STEP: Duration = Duration::from_millis(50);
/// After a first refusal, how long the others get to show how many the server takes.
const REFUSAL_GRACE: Duration = Duration::from_secs(2);

pub struct Coordinator<'a> {
    plan: &'a Plan,
    clock: Clock,
    interrupt: &'a Interrupt,
    /// Whether the server sees several clients at one address.
    shares_addresses: bool,
    display: Display,
    workers: Vec<WorkerHandle>,
    tally: Tally,
    /// The newest interval that any worker has finished.
    latest_interval: Option<usize>,
    deserted_since: Option<Time>,
}

struct WorkerHandle {
    messages: Receiver<WorkerMessage>,
    windows: Sender<Window>,
    progress: Progress,
}

impl<'a> Coordinator<'a> {
    pub fn new(
        plan: &'a Plan,
        clock: Clock,
        interrupt: &'a Interrupt,
        shares_addresses: bool,
    ) -> Self {
        Self {
            plan,
            clock,
            interrupt,
            shares_addresses,
            display: Display::new(),
            workers: Vec::new(),
            tally: Tally::new(plan),
            latest_interval: None,
            deserted_since: None,
        }
    }

    pub fn announce(&mut self, line: &str) {
        self.display.announce(line);
    }

    /// The channels for one more worker. They are unbounded but stay short, since messages are read
    /// many times a second.
    pub fn connect(&mut self) -> WorkerChannels {
        let ((messages, inbox), (orders, windows)) = (unbounded(), unbounded());
        self.workers.push(WorkerHandle {
            messages: inbox,
            windows: orders,
            progress: Progress::default(),
        });
        WorkerChannels { messages, windows }
    }

    pub fn run(mut self) -> Report {
        let is_measured = self.join() && self.measure();
        if !is_measured {
            self.set_window(Window { start: Time::ZERO, end: Time::ZERO });
        }
        for worker in 0..self.workers.len() {
            while let Ok(message) = self.workers[worker].messages.recv() {
                self.handle(worker, message);
            }
        }
        self.into_report(is_measured)
    }

    /// Waits until every client is in or has given up. Returns whether the run should go on.
    fn join(&mut self) -> bool {
        let (clients, mut deadline) = (self.plan.first_clients(), None);
        loop {
            let now = self.clock.now();
            let Some(Progress { joined, refused, timed_out, .. }) = self.step(now + STEP) else {
                return false;
            };
            let turned_away = refused > 0 || (timed_out > 0 && self.shares_addresses);
            let must_abort = turned_away && !self.plan.options.allow_rejects;
            if joined + refused + timed_out == clients {
                return (joined > 0 || clients == 0) && !must_abort;
            }
            if must_abort && now >= *deadline.get_or_insert(now + REFUSAL_GRACE) {
                return false;
            }
            let done = f64::from(joined) / f64::from(clients);
            self.display.progress("Joining", done, format!("{joined} of {clients} in the game"));
        }
    }

    /// Warms up and measures. Returns whether anything was measured.
    fn measure(&mut self) -> bool {
        let (warmup, duration) = (self.plan.warmup(), self.plan.options.duration);
        let start = self.clock.now() + warmup;
        let mut window = Window { start, end: start + duration };
        self.set_window(window);
        if !warmup.is_zero() {
            self.announce(&format!("Warming up for {warmup:?}"));
        }
        if !self.play_until(window.start, warmup, "Warming up") {
            return false;
        }

        let cpu_before = process_cpu_time();
        let wall_start = SystemTime::now() - (self.clock.now() - window.start);
        let interval = Meter::interval_for(duration);
        let metrics = self.plan.options.load.metrics.clone();
        let metrics = metrics.map(|url| MetricsReader::start(url, self.clock, window, interval));
        self.announce(&format!("Measuring for {duration:?}"));
        if !self.play_stages(window) {
            metrics.iter().for_each(MetricsReader::stop);
            // A moment ahead, so that no worker has passed the end before it gets the new window.
            window.end = window.end.min(self.clock.now() + STEP);
            self.set_window(window);
            self.clock.sleep_until(window.end);
        }
        self.tally.report.raw.total.counters.generator_cpu_us =
            (process_cpu_time() - cpu_before).as_micros() as u64;
        let length = window.end - window.start;
        self.announce(&format!("Measured {:.3} s", length.as_secs_f64()));
        self.tally.report.window = describe::window(wall_start, length, interval);
        self.tally.report.metrics = metrics.map(MetricsReader::finish);
        true
    }

    /// Returns false if the window was cut short.
    fn play_stages(&mut self, window: Window) -> bool {
        let plan = self.plan;
        for (start, stage) in plan.stages.timed() {
            let length = stage.duration();
            self.announce(&format!("Stage {}: {} clients, {length:?}", stage.name, stage.clients));
            if !self.play_until(window.start + start + length, length, "Measuring") {
                return false;
            }
        }
        self.play_until(window.end, plan.options.duration, "Measuring")
    }

    /// Shows a phase of this `length` until its `end`. Returns false if it was cut short.
    fn play_until(&mut self, end: Time, length: Duration, phase: &'static str) -> bool {
        loop {
            let now = self.clock.now();
            if now >= end {
                return true;
            }
            let Some(progress) = self.step(end.min(now + STEP)) else {
                return self.clock.now() >= end;
            };
            if self.is_hopeless(progress, now) {
                return false;
            }
            let done = 1.0 - (end - self.clock.now()).div_duration_f64(length);
            self.display.progress(phase, done, self.status_line(progress));
        }
    }

    /// Whether nobody plays, and nobody is going to.
    fn is_hopeless(&mut self, progress: Progress, now: Time) -> bool {
        let (options, failed) =
            (&self.plan.options, progress.lost + progress.refused + progress.timed_out);
        if failed == 0 || progress.joined > progress.lost {
            self.deserted_since = None;
            return false;
        }
        // In a run with stages, others may be on their way.
        let deserted_for = now - *self.deserted_since.get_or_insert(now);
        failed >= options.clients || (!options.allow_rejects && deserted_for >= REFUSAL_GRACE)
    }

    fn status_line(&self, progress: Progress) -> String {
        let mut line = format!("{} playing, {} lost", progress.playing, progress.lost);
        let latest = self.latest_interval.map(|index| &self.tally.report.raw.intervals[index]);
        if let Some((p50, p99)) = latest.and_then(|l| l.quantile_ms(0.5).zip(l.quantile_ms(0.99))) {
            line += &format!(", latency p50 {p50:.1} ms, p99 {p99:.1} ms");
        }
        line
    }

    /// Sleeps, and reads the workers' messages. Returns everybody's progress, or `None` if the run
    /// must end.
    fn step(&mut self, until: Time) -> Option<Progress> {
        self.clock.sleep_until(until);
        let mut keep_running = !self.interrupt.is_raised();
        for worker in 0..self.workers.len() {
            let end = loop {
                match self.workers[worker].messages.try_recv() {
                    Ok(message) => self.handle(worker, message),
                    Err(end) => break end,
                }
            };
            keep_running &= end.is_empty();
        }
        keep_running.then(|| {
            self.workers.iter().fold(Progress::default(), |sum, worker| sum + worker.progress)
        })
    }

    fn handle(&mut self, worker: usize, message: WorkerMessage) {
        match message {
            WorkerMessage::Progress(progress) => self.workers[worker].progress = progress,
            WorkerMessage::Interval(interval) => {
                self.tally.take_interval(&interval);
                self.latest_interval = self.latest_interval.max(Some(interval.index));
            }
            WorkerMessage::Finished(results) => {
                results.into_iter().for_each(|it| self.tally.take_result(it))
            }
        }
    }

    fn set_window(&self, window: Window) {
        for worker in &self.workers {
            worker.windows.send(window).ok();
        }
    }

    fn into_report(self, is_measured: bool) -> Report {
        let mut report = self.tally.into_report(self.plan);
        if is_measured && report.raw.client_counts.joined > 0 {
            report.judge();
        } else {
            report.window = describe::window(
                SystemTime::now(),
                Duration::ZERO,
                Meter::interval_for(Duration::ZERO),
            );
            describe::early_end(&mut report, self.shares_addresses, self.interrupt.is_raised());
        }
        report
    }
}
