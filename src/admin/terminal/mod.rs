//! The operator's terminal: standard input and output, whether they are a terminal or pipes.
//!
//! Each direction has a thread of its own, so that neither can hold up the control thread.

mod editor;
mod input;
mod printer;

use std::io;

use crossbeam_channel::{Receiver, Select, Sender, bounded};

use self::printer::Printer;
use crate::console::MAX_JOBS;
use crate::server::control::Control;

/// Lines that are read ahead, and the most that one frame runs. A faster pipe has to wait.
const LINES_AHEAD: usize = 256;

/// From the thread that reads.
enum Request {
    Run(String),
    /// Answered once the lines before it have run, unless they end the server.
    Prompt(Sender<()>),
    /// Tab was pressed at the end of this text.
    Complete(String, Sender<(usize, Vec<String>)>),
    /// Ctrl-C, which the editor takes instead of the signal.
    Quit,
}

/// Owns the process's standard input and output. Dropping it flushes and restores the terminal.
pub struct Terminal {
    printer: Printer,
    requests: Receiver<Request>,
    /// Kept, so that the end of input does not leave `requests` ready for ever.
    sender: Sender<Request>,
    reading: bool,
    was_serving: bool,
    prompt: Option<Sender<()>>,
}

impl Terminal {
    /// Starts the thread that writes. Reading starts once the server is serving, so that piped
    /// commands find a map and no prompt gets between the start-up lines.
    pub fn open() -> io::Result<Self> {
        let (sender, requests) = bounded(LINES_AHEAD);
        let printer = Printer::start()?;
        Ok(Self { printer, requests, sender, reading: false, was_serving: false, prompt: None })
    }

    /// Makes `inputs` ready when something has been typed.
    pub fn watch<'a>(&'a self, inputs: &mut Select<'a>) {
        inputs.recv(&self.requests);
    }

    /// Prints the console's output and hands it what was typed. Call it once a frame.
    pub fn pump(&mut self, control: &mut Control) {
        self.printer.print(&control.take_output());
        let was_serving = std::mem::replace(&mut self.was_serving, control.is_serving());
        if !was_serving || !control.is_serving() {
            return;
        }
        if !std::mem::replace(&mut self.reading, true) {
            self.printer.then_read(self.sender.clone());
        }
        if let Some(prompt) = self.prompt.take() {
            self.printer.then_signal(prompt);
        }
        // The other half of the command buffer is left to RCON.
        let room = (MAX_JOBS / 2).saturating_sub(control.console().unfinished());
        for request in self.requests.try_iter().take(room.min(LINES_AHEAD)) {
            match request {
                Request::Run(line) => drop(control.submit(&line)),
                Request::Prompt(ready) => self.prompt = Some(ready),
                Request::Complete(line, answer) => drop(answer.try_send(control.complete(&line))),
                Request::Quit => control.quit(),
            }
        }
    }
}
