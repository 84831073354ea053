//! What is shown while a run goes on: a live bar on a terminal, and plain lines anywhere else.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use headwater_protocol::text;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const PLAIN_INTERVAL: Duration = Duration::from_secs(1);
const BAR_STEPS: u64 = 1000;

/// `text` without the characters by which a server, or a file, could steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c| !text::printable(c), "\u{fffd}")
}

static STDOUT_IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Whether a report goes to standard output. Then all that is for people goes to standard error.
pub fn set_stdout_taken(is_taken: bool) {
    STDOUT_IS_TAKEN.store(is_taken, Ordering::Relaxed);
}

/// Prints a line. A reader that has gone away is no reason to lose the run.
pub fn say(line: &str) {
    let mut out: Box<dyn Write> = if STDOUT_IS_TAKEN.load(Ordering::Relaxed) {
        Box::new(io::stderr())
    } else {
        Box::new(io::stdout())
    };
    writeln!(out, "{}", printable(line)).ok();
}

pub fn warn(line: &str) {
    writeln!(io::stderr(), "loadgen: {}", printable(line)).ok();
}

pub struct Display {
    bar: ProgressBar,
    last_line: Instant,
}

impl Display {
    pub fn new() -> Self {
        let target = match STDOUT_IS_TAKEN.load(Ordering::Relaxed) {
            true if io::stderr().is_terminal() => ProgressDrawTarget::stderr(),
            false if io::stdout().is_terminal() => ProgressDrawTarget::stdout(),
            _ => ProgressDrawTarget::hidden(),
        };
        let style = ProgressStyle::with_template("{prefix:10.bold} {bar:20} {wide_msg}");
        let bar = ProgressBar::with_draw_target(Some(BAR_STEPS), target);
        Self {
            bar: bar.with_style(style.expect("the template is valid")),
            last_line: Instant::now(),
        }
    }

    /// A line that stays.
    pub fn announce(&mut self, line: &str) {
        self.bar.suspend(|| say(line));
        self.last_line = Instant::now();
    }

    /// How a phase is going, with the share of it that is `done`.
    pub fn progress(&mut self, phase: &'static str, done: f64, detail: String) {
        if !self.bar.is_hidden() {
            self.bar.set_prefix(phase);
            self.bar.set_position((done * BAR_STEPS as f64) as u64);
            self.bar.set_message(detail);
        } else if self.last_line.elapsed() >= PLAIN_INTERVAL {
            self.announce(&format!("  {:3.0}%  {detail}", done * 100.0));
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
