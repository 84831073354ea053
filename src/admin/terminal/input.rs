//! Reads commands from a pipe, a file, or a terminal that cannot be edited on.

use std::time::Duration;
use std::{io, thread};

use crossbeam_channel::Sender;
use rustix::fs::{self, FileType};
use rustix::{process, termios};

use super::request::TerminalRequest;
use crate::console::lines::read_line;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The file system of the pipes that have no name (linux/magic.h).
const PIPEFS_MAGIC: fs::FsWord = 0x5049_5045;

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

/// False for `headwater &` in a shell, or after Ctrl-Z and `bg`. The terminal is then the shell's.
pub(super) fn in_foreground() -> bool {
    termios::tcgetpgrp(io::stdin()).ok().is_none_or(|group| group == process::getpgrp())
}

pub(super) fn await_foreground() {
    while !in_foreground() {
        thread::sleep(POLL_INTERVAL);
    }
}

fn next_line() -> io::Result<Option<String>> {
    loop {
        await_foreground();
        match read_line(io::stdin().lock()) {
            Err(_) if !in_foreground() => {}
            // Its writer has gone, and the next may come at any time.
            Ok(None) if is_named_pipe() => thread::sleep(POLL_INTERVAL),
            read => return read,
        }
    }
}

fn is_named_pipe() -> bool {
    fs::fstat(io::stdin()).is_ok_and(|it| FileType::from_raw_mode(it.st_mode).is_fifo())
        && fs::fstatfs(io::stdin()).is_ok_and(|it| it.f_type != PIPEFS_MAGIC)
}
