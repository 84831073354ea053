//! The console on pipes: commands from standard input, output to standard output.

use std::io::{
    BufRead, Read, Write, {self},
};
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded};
use headwater_protocol::text_file;

use super::Front;
use super::seat::Seat;
use crate::console::{Console, Source};

/// Lines that are read ahead. A faster pipe has to wait.
const LINES_AHEAD: usize = 256;
/// The longest line. A longer one is skipped whole.
const MAX_LINE_BYTES: usize = 64 << 10;

pub struct Plain(Receiver<String>);

impl Plain {
    pub fn open() -> io::Result<Self> {
        let (sender, lines) = bounded(LINES_AHEAD);
        thread::Builder::new().name("stdin".into()).spawn(move || read_lines(&sender))?;
        Ok(Self(lines))
    }
}

impl Front for Plain {
    fn serve(&mut self, output: &str, _: &mut Seat, console: &mut Console<Seat>) -> io::Result<()> {
        // As for a server, neither pipe's end is a reason to leave the game.
        let _ = io::stdout().write_all(output.as_bytes());
        for line in self.0.try_iter().take(LINES_AHEAD.saturating_sub(console.unfinished())) {
            console.submit(&line, Source::Terminal).map_err(io::Error::other)?;
        }
        Ok(())
    }
}

fn read_lines(lines: &Sender<String>) -> Option<()> {
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        let text =
            match (&mut input).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line).ok()? {
                0 => return None,
                MAX_LINE_BYTES if !line.ends_with(b"\n") => {
                    input.skip_until(b'\n').ok()?;
                    "echo Skipped a line of more than 64 KiB".to_owned()
                }
                _ => text_file::decode(&line),
            };
        lines.send(text).ok()?;
    }
}
