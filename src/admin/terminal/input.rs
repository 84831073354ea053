//! Reads commands from a pipe, a file, or a terminal that cannot be edited on.

use std::io::{
    BufRead, Read, {self},
};
use std::thread;
use std::time::Duration;

use crossbeam_channel::Sender;
use headwater_protocol::text_file;
use rustix::{process, termios};

use super::Request;

/// A longer line is skipped whole.
const MAX_LINE_BYTES: usize = 64 << 10;
const FOREGROUND_POLL: Duration = Duration::from_millis(250);

/// Starts the thread. It ends at end-of-file, and the server goes on.
pub(super) fn start(requests: Sender<Request>) -> io::Result<()> {
    let read = move || {
        while let Ok(Some(line)) = next_line() {
            if requests.send(Request::Run(line)).is_err() {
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
    let mut stdin = io::stdin().lock();
    let mut line = Vec::new();
    let read = stdin.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)?;
    if read == MAX_LINE_BYTES && !line.ends_with(b"\n") {
        stdin.skip_until(b'\n')?;
        return Ok(Some(format!("echo Skipped a line of more than {MAX_LINE_BYTES} bytes")));
    }
    Ok((read > 0).then(|| text_file::decode(&line)))
}
