//! The thread that writes to standard output.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

use super::request::TerminalRequest;
use super::{editor, input};

/// While this much waits for standard output, more is dropped and counted.
const MAX_QUEUED_BYTES: usize = 1 << 20;
/// How long the end of the process waits for a blocked standard output.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

enum PrinterTask {
    Print(String),
    Read(Sender<TerminalRequest>),
    Signal(Sender<()>),
    Close(Sender<()>),
}

pub(super) struct Printer {
    /// Bounded by `queued_bytes`.
    tasks: Sender<PrinterTask>,
    queued_bytes: Arc<AtomicUsize>,
    dropped_lines: usize,
    /// The terminal's settings from before the editor, which may still be in raw mode at the end.
    original: Option<Termios>,
}

impl Printer {
    pub fn start() -> io::Result<Self> {
        let (tasks, queue) = unbounded();
        let queued_bytes = Arc::<AtomicUsize>::default();
        let queued = Arc::clone(&queued_bytes);
        let original = editor::is_usable().then(|| tcgetattr(io::stdin())).transpose()?;
        let edit = original.is_some();
        thread::Builder::new().name("stdout".into()).spawn(move || work(&queue, &queued, edit))?;
        Ok(Self { tasks, queued_bytes, dropped_lines: 0, original })
    }

    pub fn print(&mut self, text: &str) {
        if self.queued_bytes.load(Relaxed) >= MAX_QUEUED_BYTES {
            self.dropped_lines += text.lines().count();
            return;
        }
        self.report_dropped_lines();
        if !text.is_empty() {
            self.queue(if text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") });
        }
    }

    /// Starts reading standard input, after what has been printed so far.
    pub fn then_read(&self, requests: Sender<TerminalRequest>) {
        let _ = self.tasks.send(PrinterTask::Read(requests));
    }

    /// Signals `done` after what has been printed so far.
    pub fn then_signal(&self, done: Sender<()>) {
        let _ = self.tasks.send(PrinterTask::Signal(done));
    }

    fn report_dropped_lines(&mut self) {
        let lines = std::mem::take(&mut self.dropped_lines);
        if lines > 0 {
            self.queue(format!("({lines} lines were dropped: standard output was blocked)\n"));
        }
    }

    fn queue(&self, text: String) {
        self.queued_bytes.fetch_add(text.len(), Relaxed);
        let _ = self.tasks.send(PrinterTask::Print(text));
    }
}

impl Drop for Printer {
    fn drop(&mut self) {
        self.report_dropped_lines();
        let (done, flushed) = bounded(1);
        let _ = self.tasks.send(PrinterTask::Close(done));
        let _ = flushed.recv_timeout(FLUSH_TIMEOUT);
        if let Some(original) = self.original.as_ref().filter(|_| input::in_foreground()) {
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, original);
        }
    }
}

fn work(tasks: &Receiver<PrinterTask>, queued_bytes: &AtomicUsize, edit: bool) {
    let mut above_prompt = None;
    for task in tasks {
        match task {
            PrinterTask::Print(text) => {
                let bytes = text.len();
                match &mut above_prompt {
                    Some(print) => editor::print(print, text),
                    None => write(&text),
                }
                queued_bytes.fetch_sub(bytes, Relaxed);
            }
            PrinterTask::Read(requests) => {
                above_prompt = edit.then(|| editor::start(requests.clone()).ok()).flatten();
                if above_prompt.is_none()
                    && let Err(error) = input::start(requests)
                {
                    write(&format!("Not reading commands from standard input: {error}\n"));
                }
            }
            PrinterTask::Signal(done) => drop(done.try_send(())),
            PrinterTask::Close(done) => {
                if let Some(print) = &mut above_prompt {
                    editor::drain(print);
                    write(editor::ERASE_PROMPT);
                }
                let _ = done.try_send(());
            }
        }
    }
}

/// A closed standard output is no reason to stop serving.
fn write(text: &str) {
    let mut stdout = io::stdout().lock();
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}
