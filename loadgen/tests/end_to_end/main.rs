//! The `loadgen` binary against the `headwater` binary, over real sockets.
//!
//! A loaded machine can make anything slower, so times have only lower bounds here. The exact
//! figures are checked on a virtual clock, in the server's `tests/generator`.

mod failures;
mod games;
mod judging;
mod networks;
mod reports;
mod runs;

use std::process::Command;

use headwater_testkit::process::{Process, ServerProcess, loadgen};
use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

/// For a run that is short, and that a starved generator does not void.
const BRIEF: &str = "--warmup 0s --duration 1s --max-lag 1m";
/// For a run that the test ends with Ctrl-C.
const ENDLESS: &str = "--warmup 0s --duration 5m";

/// A running `loadgen`, in a directory of its own, that saves `report.json` there.
struct Generator {
    process: Process,
    dir: TempDir,
}

/// One that has ended.
struct Ended {
    text: String,
    dir: TempDir,
}

impl Generator {
    fn start(words: &str) -> Self {
        Self::from_command(loadgen(words.split_whitespace()))
    }

    fn from_command(mut command: Command) -> Self {
        let dir = TempDir::new().unwrap();
        command.args(["--json", "report.json"]).current_dir(dir.path());
        Self { process: Process::spawn(command), dir }
    }

    fn run(server: &ServerProcess, words: &str) -> Self {
        Self::start(&format!("run {} {words}", server.address))
    }

    /// Waits for a line that shows measured latency.
    fn await_figures(&mut self) {
        self.process.expect("latency p50");
    }

    fn interrupt(self) -> Self {
        self.process.signal(Signal::INT);
        self
    }

    #[track_caller]
    fn exits_with(mut self, code: i32) -> Ended {
        let status = self.process.wait();
        assert_eq!(status.code(), Some(code), "{}", self.process.transcript);
        Ended { text: std::mem::take(&mut self.process.transcript), dir: self.dir }
    }
}

impl Ended {
    fn path(&self, file: &str) -> String {
        self.dir.path().join(file).to_str().unwrap().to_owned()
    }

    fn json(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.path("report.json")).unwrap()).unwrap()
    }

    /// The number at a path such as `clients.joined`.
    #[track_caller]
    fn figure(&self, path: &str) -> f64 {
        let value = path.split('.').fold(self.json(), |mut value, key| value[key].take());
        value.as_f64().unwrap_or_else(|| panic!("{path} is {value} after:\n{}", self.text))
    }

    #[track_caller]
    fn says(&self, phrases: &[&str]) {
        for phrase in phrases {
            assert!(self.text.contains(phrase), "no {phrase:?} in:\n{}", self.text);
        }
    }
}
