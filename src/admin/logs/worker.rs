//! A thread that does slow output for the control thread, which never waits for it.

use std::time::{Duration, Instant};
use std::{io, thread};

use crossbeam_channel::{Receiver, Sender};

/// Lines that may wait for the disk or the network. Beyond that they are dropped, with a warning.
const MAX_QUEUED_LINES: usize = 32_768;

/// How long a disk or name server that hangs may delay the exit.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// A fault that goes on is mentioned this often.
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// Warnings about one kind of fault, on their way to the console.
pub struct Warnings {
    console: Sender<String>,
    last: Option<Instant>,
}

impl Warnings {
    pub fn new(console: Sender<String>) -> Self {
        Self { console, last: None }
    }

    /// Passes the warning on, unless the last one was recent.
    pub fn warn(&mut self, warning: impl FnOnce() -> String) {
        if self.last.is_none_or(|last| last.elapsed() >= WARNING_INTERVAL) {
            self.last = Some(Instant::now());
            self.inform(warning());
        }
    }

    /// Passes a message on, without the rate limit.
    pub fn inform(&self, message: String) {
        // The message is dropped if the queue is full.
        let _ = self.console.try_send(message);
    }
}

/// The control thread's end of the queue. Dropping it lets the thread finish what is queued.
pub struct LogWorker<Job> {
    name: &'static str,
    jobs: Option<Sender<Job>>,
    /// Disconnects when the thread ends.
    running: Receiver<()>,
    overflow: Warnings,
}

impl<Job: Send + 'static> LogWorker<Job> {
    pub fn spawn(
        name: &'static str,
        console: &Sender<String>,
        work: impl FnOnce(Receiver<Job>, Warnings) + Send + 'static,
    ) -> io::Result<Self> {
        let (jobs, queue) = crossbeam_channel::bounded(MAX_QUEUED_LINES);
        let (alive, running) = crossbeam_channel::bounded(0);
        let warnings = Warnings::new(console.clone());
        thread::Builder::new().name(name.into()).spawn(move || {
            work(queue, warnings);
            drop(alive);
        })?;
        Ok(Self { name, jobs: Some(jobs), running, overflow: Warnings::new(console.clone()) })
    }

    pub fn submit(&mut self, job: Job) {
        if self.jobs.as_ref().is_some_and(|jobs| jobs.try_send(job).is_err()) {
            let name = self.name;
            self.overflow
                .warn(|| format!("The {name} cannot keep up, so log lines are being lost"));
        }
    }
}

impl<Job> Drop for LogWorker<Job> {
    fn drop(&mut self) {
        self.jobs = None;
        let _ = self.running.recv_timeout(EXIT_TIMEOUT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stuck_worker_costs_lines_and_one_warning_but_never_blocks() {
        let (console, warnings) = crossbeam_channel::unbounded();
        let (release, stuck) = crossbeam_channel::bounded::<()>(0);
        let (total, counted) = crossbeam_channel::bounded(1);
        let mut worker = LogWorker::spawn("disk", &console, move |jobs, _| {
            let _ = stuck.recv();
            total.send(jobs.iter().count()).unwrap();
        })
        .unwrap();
        (0..2 * MAX_QUEUED_LINES).for_each(|line| worker.submit(line));
        drop((release, worker));
        assert_eq!(counted.recv(), Ok(MAX_QUEUED_LINES));
        assert_eq!(warnings.try_iter().count(), 1);
    }
}
