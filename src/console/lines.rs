//! Lines of commands from a pipe or a file, for the server's console and the player's.

use std::io::{self, BufRead, Read};

use headwater_protocol::text_file;

/// Lines that are read before the console has taken them. A faster pipe has to wait.
pub const LINES_AHEAD: usize = 256;
/// A longer line is skipped whole.
const MAX_LINE_BYTES: usize = 64 << 10;

/// The next line, or `None` at the end of `input`. A line that is too long is replaced by a command
/// that says so, which keeps the message in order with the output of its neighbours.
pub fn read_line(mut input: impl BufRead) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    let read = input.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)?;
    if read == MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        return Ok(Some(format!("echo Skipped a line of more than {} KiB", MAX_LINE_BYTES >> 10)));
    }
    Ok((read > 0).then(|| text_file::decode(&line)))
}
