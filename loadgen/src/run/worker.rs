//! A thread that gives one swarm its sockets and its clock.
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

use crate::measure::{Window, WindowStats};
use crate::net::Transport;
use crate::swarm::{Progress, Swarm, SwarmResult};

/// Batches received between two sends even when a send is overdue, so that neither starves.
const MIN_RECEIVE_BATCHES: usize = 4;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(20);

pub enum WorkerMessage {
    Progress(Progress),
    Interval(usize, Box<WindowStats>),
    Finished(Box<SwarmResult>),
}

pub struct WorkerChannels {
    pub messages: Sender<WorkerMessage>,
    /// The window to measure. A worker stops when it has ended.
    pub windows: Receiver<Window>,
}

pub struct Worker {
    pub swarm: Swarm,
    pub transport: Transport,
    pub clock: Clock,
    pub channels: WorkerChannels,
}

impl Worker {
    pub fn run(mut self, cpu: Option<usize>) {
        // By default the kernel may oversleep by 50 µs, which would count as latency.
        rustix::thread::set_current_timer_slack(NonZeroU64::new(1)).ok();
        let served = cpu.map_or(Ok(()), cpus::pin).and_then(|()| self.serve());
        let mut outcome = self.swarm.finish();
        outcome.faults.extend(served.err().map(|error| format!("A worker failed: {error}")));
        self.channels.messages.send(WorkerMessage::Finished(outcome.into())).ok();
    }

    fn serve(&mut self) -> io::Result<()> {
        let (mut progress_due, mut is_measuring) = (Time::ZERO, false);
        while !self.swarm.has_left() {
            let now = self.clock.now();
            self.swarm.advance(now);
            self.send();
            self.receive()?;

            if let Ok(window) = self.channels.windows.try_recv() {
                self.swarm.meter().window = window;
            }
            if !is_measuring && now >= self.swarm.meter().window.start {
                is_measuring = true;
                self.transport.take_drops();
            }
            while let Some((index, mut stats)) = self.swarm.poll_interval() {
                // Asking thousands of sockets is slow, so it is done after the window.
                if self.swarm.meter().is_finished() {
                    stats.counters.receive_drops = self.transport.take_drops();
                }
                self.report(WorkerMessage::Interval(index, stats.into()));
            }
            if now >= progress_due {
                progress_due = now + PROGRESS_INTERVAL;
                self.report(WorkerMessage::Progress(self.swarm.progress()));
            }
            self.clock.sleep_until(self.swarm.due(now));
        }
        Ok(())
    }

    fn send(&mut self) {
        let refused = self.transport.send(self.swarm.outgoing());
        self.swarm.handle_sent(self.clock.now(), refused);
    }

    fn receive(&mut self) -> io::Result<()> {
        for batch in 1.. {
            let (swarm, now) = (&mut self.swarm, self.clock.now());
            let more = self.transport.receive(&self.clock, |endpoint, datagram, arrival| {
                swarm.handle_datagram(now, endpoint, datagram, arrival);
            })?;
            self.send();
            if !more {
                self.swarm.handle_drained(now);
            }
            if !more || (batch >= MIN_RECEIVE_BATCHES && now >= self.swarm.due(now)) {
                break;
            }
        }
        Ok(())
    }

    fn report(&self, message: WorkerMessage) {
        self.channels.messages.send(message).ok();
    }
}
