//! Log files, `LMMDDNNN.log`, written on a thread of their own.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::Receiver;
use jiff::civil::{Date, DateTime};

use super::line::{Quoted, local_time, stamp};
use super::pruning::LogLimits;
use super::worker::Warnings;

/// Files of one month and day. srcds stops at 1,000; we go on with more digits.
const MAX_FILES_PER_DAY: u32 = 100_000;

/// Lines are gathered up to this size while more are waiting.
const WRITE_BYTES: usize = 16 * 1024;

const CLOSED: &str = "Log file closed";

/// One log file. The writer creates it, and picks its name, when it first writes to it.
pub struct LogFile {
    pub game_dir: PathBuf,
    /// `sv_logsdir`.
    pub logs_dir: PathBuf,
}

/// Each entry names its file, so that no change of file is lost when the queue overflows.
pub struct FileEntry {
    /// `None` closes the file.
    pub log_file: Option<Arc<LogFile>>,
    /// Empty to only open or close one.
    pub line: String,
    pub limits: LogLimits,
}

/// The thread's work.
pub fn write(entries: Receiver<FileEntry>, warnings: Warnings) {
    let mut writer = LogWriter {
        log_file: None,
        file: None,
        text: String::new(),
        limits: LogLimits::default(),
        last_name: None,
        warnings,
    };
    for FileEntry { log_file, line, limits } in &entries {
        if log_file.as_ref().map(Arc::as_ptr) != writer.log_file.as_ref().map(Arc::as_ptr) {
            writer.close();
            writer.log_file = log_file;
        }
        if std::mem::replace(&mut writer.limits, limits) != limits {
            writer.file.iter().for_each(|file| limits.prune(&file.path));
        }
        writer.text += &line;
        if entries.is_empty() || writer.text.len() >= WRITE_BYTES {
            writer.flush();
        }
    }
    writer.close();
}

struct LogWriter {
    log_file: Option<Arc<LogFile>>,
    file: Option<OpenFile>,
    text: String,
    limits: LogLimits,
    /// The day and the number of the last file. A pruned one's number is not used again.
    last_name: Option<(Date, u32)>,
    warnings: Warnings,
}

impl LogWriter {
    /// What cannot be written is given up; the next lines try again.
    fn flush(&mut self) {
        let Some(log_file) = self.log_file.clone() else { return };
        if let Err(error) = self.write_to(&log_file) {
            self.warnings.warn(|| {
                let place = log_file.game_dir.join(&log_file.logs_dir);
                let place = place.display();
                format!(
                    "Cannot write the log in {place}: {error}. Play goes on, but lines are lost"
                )
            });
        }
        self.text.clear();
    }

    fn write_to(&mut self, log_file: &LogFile) -> io::Result<()> {
        // One that was moved or deleted, as by logrotate, is replaced too.
        if let Some(mut file) = self.file.take_if(|file| !file.goes_on(self.limits)) {
            file.append(stamp(local_time(), CLOSED).as_bytes())?;
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                let now = local_time();
                let first = self.last_name.filter(|it| it.0 == now.date()).map_or(0, |it| it.1 + 1);
                let (file, name, number) = log_file.create(now, first)?;
                let path = log_file.game_dir.join(&name);
                self.last_name = Some((now.date(), number));
                self.limits.prune(&path);
                self.warnings.inform(format!("Server logging data to file {name}"));
                self.text.insert_str(0, &stamp(now, &log_file.first_line(&name)));
                self.file.insert(OpenFile { file, path, opened: Instant::now(), mid_line: false })
            }
        };
        file.append(self.text.as_bytes())
    }

    fn close(&mut self) {
        self.text += &stamp(local_time(), CLOSED);
        self.flush();
        self.text.clear();
        self.file = None;
    }
}

impl LogFile {
    /// Takes the day's first free number from `first`, also against other servers that share the folder.
    fn create(&self, now: DateTime, first: u32) -> io::Result<(File, String, u32)> {
        fs::create_dir_all(self.game_dir.join(&self.logs_dir))?;
        let (month, day) = (now.month(), now.day());
        for number in (first..MAX_FILES_PER_DAY).chain(0..first) {
            let name = self.logs_dir.join(format!("L{month:02}{day:02}{number:03}.log"));
            match File::options().append(true).create_new(true).open(self.game_dir.join(&name)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return Ok((created?, name.display().to_string(), number)),
            }
        }
        Err(io::Error::other("all of today's file names are taken"))
    }

    fn first_line(&self, name: &str) -> String {
        let game_dir = fs::canonicalize(&self.game_dir).unwrap_or_else(|_| self.game_dir.clone());
        let (file, game) = (Quoted(name), Quoted(&game_dir.to_string_lossy()).to_string());
        let version = Quoted(env!("CARGO_PKG_VERSION"));
        format!("Log file started (file {file}) (game {game}) (version {version})")
    }
}

struct OpenFile {
    file: File,
    path: PathBuf,
    opened: Instant,
    /// A write failed partway, and the next line must not run on from there.
    mid_line: bool,
}

impl OpenFile {
    fn goes_on(&self, limits: LogLimits) -> bool {
        let (Ok(own), Ok(named)) = (self.file.metadata(), self.path.metadata()) else {
            return false;
        };
        own.ino() == named.ino() && !limits.ends_file(own.len(), self.opened.elapsed())
    }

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
