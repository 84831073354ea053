//! A thread that gives its swarms their sockets and their clock.
//!
//! It sleeps on the clock alone, never on a socket. Arrival times come from the kernel, so nothing
//! is lost by reading late, and a server on the same machine never pays for waking the generator.

use std::io;
use std::num::NonZeroU64;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use headwater_protocol::time::Time;
use headwater_udp::clock::Clock;
use headwater_udp::cpus;

use crate::measure::Window;
use crate::net::Transport;
use crate::swarm::{Interval, Progress, SwarmResult, Swarms};

/// Batches received between two sends even when a send is overdue, so that neither starves.
const MIN_RECEIVE_BATCHES: usize = 4;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(20);

pub enum WorkerMessage {
    Progress(Progress),
    Interval(Box<Interval>),
    Finished(Vec<SwarmResult>),
}

pub struct WorkerChannels {
    pub messages: Sender<WorkerMessage>,
    /// The window to measure. A worker stops when it has ended.
    pub windows: Receiver<Window>,
}

pub struct Worker {
    pub swarms: Swarms,
    pub transport: Transport,
    pub clock: Clock,
    pub channels: WorkerChannels,
}

impl Worker {
    pub fn run(mut self, cpu: Option<usize>) {
        // By default the kernel may oversleep by 50 µs, which would count as latency.
        rustix::thread::set_current_timer_slack(NonZeroU64::new(1)).ok();
        let served = cpu.map_or(Ok(()), cpus::pin).and_then(|()| self.serve());
        let mut outcomes = self.swarms.finish();
        outcomes[0].faults.extend(served.err().map(|error| format!("A worker failed: {error}")));
        self.channels.messages.send(WorkerMessage::Finished(outcomes)).ok();
    }

    fn serve(&mut self) -> io::Result<()> {
        let (mut progress_due, mut start, mut is_measuring) =
            (Time::ZERO, Window::UNSET.start, false);
        while !self.swarms.has_left() {
            let now = self.clock.now();
            self.swarms.advance(now);
            self.send();
            self.receive()?;

            if let Ok(window) = self.channels.windows.try_recv() {
                self.swarms.set_window(window);
                start = window.start;
            }
            if !is_measuring && now >= start {
                is_measuring = true;
                self.transport.take_drops();
            }
            while let Some(mut interval) = self.swarms.poll_interval() {
                // Asking thousands of sockets is slow, so it is done after the window.
                if self.swarms.is_measured() {
                    interval.stats.counters.receive_drops = self.transport.take_drops();
                }
                self.report(WorkerMessage::Interval(interval.into()));
            }
            if now >= progress_due {
                progress_due = now + PROGRESS_INTERVAL;
                self.report(WorkerMessage::Progress(self.swarms.progress()));
            }
            self.clock.sleep_until(self.swarms.due(now));
        }
        Ok(())
    }

    fn send(&mut self) {
        let refused = self.transport.send(self.swarms.outgoing());
        self.swarms.handle_sent(self.clock.now(), refused);
    }

    fn receive(&mut self) -> io::Result<()> {
        for batch in 1.. {
            let (swarms, now) = (&mut self.swarms, self.clock.now());
            let more = self.transport.receive(&self.clock, |endpoint, datagram, arrival| {
                swarms.handle_datagram(now, endpoint, datagram, arrival);
            })?;
            self.send();
            if !more {
                self.swarms.handle_drained(now);
            }
            if !more || (batch >= MIN_RECEIVE_BATCHES && now >= self.swarms.due(now)) {
                break;
            }
        }
        Ok(())
    }

    fn report(&self, message: WorkerMessage) {
        self.channels.messages.send(message).ok();
    }
}
