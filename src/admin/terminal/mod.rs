//! The operator's terminal: standard input and output, whether they are a terminal or pipes.
//!
//! Each direction has a thread of its own, so that neither can hold up the control thread.

mod editor;
mod input;
mod printer;
mod request;

use std::io;

use crossbeam_channel::{Receiver, Select, Sender, bounded};

use self::printer::Printer;
use self::request::TerminalRequest;
use crate::console::MAX_JOBS;
use crate::console::lines::LINES_AHEAD;
use crate::server::control::Control;

/// Owns the process's standard input and output. Dropping it flushes and restores the terminal.
pub struct Terminal {
    printer: Printer,
    requests: Receiver<TerminalRequest>,
    /// Kept, because a disconnected `requests` would always be ready after the end of input.
    sender: Sender<TerminalRequest>,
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
                TerminalRequest::Run(line) => drop(control.submit(&line)),
                TerminalRequest::Prompt(ready) => self.prompt = Some(ready),
                TerminalRequest::Complete(line, answer) => {
                    drop(answer.try_send(control.complete(&line)))
                }
                TerminalRequest::Quit => control.quit(),
            }
        }
    }
}
