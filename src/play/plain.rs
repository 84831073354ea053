//! The console on pipes: commands from standard input, output to standard output.

use std::io::{self, Write};
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::frontend::Frontend;
use super::session::PlayerSession;
use crate::console::lines::{LINES_AHEAD, read_line};
use crate::console::{Console, Source};

pub struct PlainConsole(Receiver<String>);

impl PlainConsole {
    pub fn open() -> io::Result<Self> {
        let (sender, lines) = bounded(LINES_AHEAD);
        thread::Builder::new().name("stdin".into()).spawn(move || read_lines(&sender))?;
        Ok(Self(lines))
    }
}

impl Frontend for PlainConsole {
    fn serve(
        &mut self,
        output: &str,
        _: &mut PlayerSession,
        console: &mut Console<PlayerSession>,
    ) -> io::Result<()> {
        // As on a server, a closed pipe does not end the program.
        let _ = io::stdout().write_all(output.as_bytes());
        for line in self.0.try_iter().take(LINES_AHEAD.saturating_sub(console.unfinished())) {
            console.submit(&line, Source::Terminal).map_err(io::Error::other)?;
        }
        Ok(())
    }
}

fn read_lines(lines: &Sender<String>) {
    while let Ok(Some(line)) = read_line(io::stdin().lock())
        && lines.send(line).is_ok()
    {}
}
