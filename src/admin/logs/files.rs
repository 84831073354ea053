//! Log files, `LMMDDNNN.log`, written on a thread of their own.

use std::fs::{
    File, {self},
};
use std::io::{
    ErrorKind, Write, {self},
};
use std::path::PathBuf;
use std::sync::Arc;

use crossbeam_channel::Receiver;
use jiff::civil::DateTime;

use super::line::{Quoted, stamp};
use super::local_time;
use super::worker::Warnings;

/// Files of one month and day. srcds stops at 1,000; we go on with more digits.
const MAX_FILES_PER_DAY: u32 = 100_000;

/// Lines are gathered up to this size while more are waiting.
const WRITE_BYTES: usize = 64 * 1024;

/// One log file that is yet to be named.
pub struct Chapter {
    pub game_dir: PathBuf,
    /// `sv_logsdir`.
    pub logs_dir: PathBuf,
}

/// Each entry names its file, so that no change of file is lost when the queue overflows.
pub struct Entry {
    /// `None` closes the file.
    pub chapter: Option<Arc<Chapter>>,
    /// Empty to only open or close one.
    pub line: String,
}

/// The thread's work.
pub fn write(entries: Receiver<Entry>, warnings: Warnings) {
    let mut writer = Writer { chapter: None, file: None, text: String::new(), warnings };
    for Entry { chapter, line } in &entries {
        if chapter.as_ref().map(Arc::as_ptr) != writer.chapter.as_ref().map(Arc::as_ptr) {
            writer.close();
            writer.chapter = chapter;
        }
        writer.text += &line;
        if entries.is_empty() || writer.text.len() >= WRITE_BYTES {
            writer.flush();
        }
    }
    writer.close();
}

struct Writer {
    chapter: Option<Arc<Chapter>>,
    file: Option<LogFile>,
    text: String,
    warnings: Warnings,
}

impl Writer {
    /// What cannot be written is given up; the next lines try again.
    fn flush(&mut self) {
        let Some(chapter) = self.chapter.clone() else { return };
        if let Err(error) = self.write_to(&chapter) {
            self.warnings.warn(|| {
                let place = chapter.game_dir.join(&chapter.logs_dir);
                let place = place.display();
                format!(
                    "Cannot write the log in {place}: {error}. Play goes on, but lines are lost"
                )
            });
        }
        self.text.clear();
    }

    fn write_to(&mut self, chapter: &Chapter) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                let now = local_time();
                let (file, name) = chapter.create(now)?;
                self.warnings.tell(format!("Server logging data to file {name}"));
                self.text.insert_str(0, &stamp(now, &chapter.opening(&name)));
                self.file.insert(LogFile { file, mid_line: false })
            }
        };
        file.append(self.text.as_bytes())
    }

    fn close(&mut self) {
        self.text += &stamp(local_time(), "Log file closed");
        self.flush();
        self.text.clear();
        self.file = None;
    }
}

impl Chapter {
    /// Takes the day's first free number, also against other servers that share the folder.
    fn create(&self, now: DateTime) -> io::Result<(File, String)> {
        fs::create_dir_all(self.game_dir.join(&self.logs_dir))?;
        let (month, day) = (now.month(), now.day());
        for number in 0..MAX_FILES_PER_DAY {
            let name = self.logs_dir.join(format!("L{month:02}{day:02}{number:03}.log"));
            match File::options().append(true).create_new(true).open(self.game_dir.join(&name)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return Ok((created?, name.display().to_string())),
            }
        }
        Err(io::Error::other("all of today's file names are taken"))
    }

    fn opening(&self, name: &str) -> String {
        let game_dir = fs::canonicalize(&self.game_dir).unwrap_or_else(|_| self.game_dir.clone());
        let (file, game) = (Quoted(name), Quoted(&game_dir.to_string_lossy()).to_string());
        let version = Quoted(env!("CARGO_PKG_VERSION"));
        format!("Log file started (file {file}) (game {game}) (version {version})")
    }
}

struct LogFile {
    file: File,
    /// A write failed partway, and the next line must not run on from there.
    mid_line: bool,
}

impl LogFile {
    fn append(&mut self, mut lines: &[u8]) -> io::Result<()> {
        if self.mid_line {
            self.file.write_all(b"\n")?;
            self.mid_line = false;
        }
        while !lines.is_empty() {
            let written;
            (written, lines) = lines.split_at(self.file.write(lines)?);
            self.mid_line = *written.last().ok_or(ErrorKind::WriteZero)? != b'\n';
        }
        Ok(())
    }
}
