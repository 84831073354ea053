//! Reads commands from a pipe, a file, or a terminal that cannot be edited on.

use std::time::Duration;
use std::{io, thread};

use crossbeam_channel::Sender;
use rustix::{process, termios};

use super::request::TerminalRequest;
use crate::console::lines::read_line;

const FOREGROUND_POLL: Duration = Duration::from_millis(250);

/// Starts the thread. It ends at end-of-file, and the server goes on.
pub(super) fn start(requests: Sender<TerminalRequest>) -> io::Result<()> {
    let read = move || {
        while let Ok(Some(line)) = next_line() {
            if requests.send(TerminalRequest::Run(line)).is_err() {
                break;
            }
        }
    };
    thread::Builder::new().name("stdin".into()).spawn(read).map(drop)
}

/// False for `headwater &` in a shell, where touching the terminal would stop the whole process.
pub(super) fn in_foreground() -> bool {
    termios::tcgetpgrp(io::stdin()).ok().is_none_or(|group| group == process::getpgrp())
}

fn next_line() -> io::Result<Option<String>> {
    while !in_foreground() {
        thread::sleep(FOREGROUND_POLL);
    }
    read_line(io::stdin().lock())
}
