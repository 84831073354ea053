//! Bounded, printable console output.

use std::fmt::Display;

use headwater_protocol::text::printable;

/// Output held for one reader. `status` with 65,535 players fits.
const MAX_OUTPUT_BYTES: usize = 8 << 20;

/// Lines of text on their way to a reader. Terminal escapes never get in.
#[derive(Debug, Default)]
pub struct Output {
    text: String,
}

impl Output {
    /// Stands for what was dropped.
    pub const CUT_SHORT: &str = "(output cut short)";

    pub(super) fn len(&self) -> usize {
        self.text.len()
    }

    /// Appends `line` and a line feed. Once full, it says so and drops the rest.
    pub fn print(&mut self, line: impl Display) {
        if self.text.len() >= MAX_OUTPUT_BYTES {
            return;
        }
        let line = line.to_string();
        self.text.extend(line.chars().filter(|&c| printable(c) || c == '\n' || c == '\t'));
        self.text.push('\n');
        if self.text.len() >= MAX_OUTPUT_BYTES {
            self.text.extend([Self::CUT_SHORT, "\n"]);
        }
    }

    /// Removes and returns everything printed so far.
    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.text)
    }
}
