//! The bans and mutes that no config holds, saved as they are made so that they outlast the process.
//!
//! ```text
//! headwater-bans-and-mutes 1
//! ban [U:1:7] 2026-12-25T10:00:00Z // 2026-12-25 "Ann": aimbot
//! mute sub:bo permanent
//! ```
//!
//! Like the ban files it is edited and not overwritten, so servers can share a game directory.

use std::io;
use std::time::Duration;

use headwater_protocol::time::Time;
use jiff::Timestamp;

use super::arguments::note_of;
use super::enforcement::Bans;
use super::list::{Ban, Expiry, Origin};
use super::replace::edit_file;
use crate::console::{FileError, GameDir};

const FILE: &str = "cfg/bans_and_mutes.txt";
const HEADER: [&str; 2] = ["headwater-bans-and-mutes", "1"];
const PERMANENT: &str = "permanent";
const RETRY_INTERVAL: Duration = Duration::from_secs(5);
/// Bad lines that are named at start-up.
const MAX_PROBLEMS_SHOWN: usize = 10;

pub enum Journal {
    /// For an embedded server without a game directory.
    Off,
    Unread,
    /// After a write that failed, `retry_at` is the time of the next.
    Open {
        retry_at: Option<Time>,
    },
}

struct Line<'a> {
    kind: String,
    target: &'a str,
    /// `None` is never.
    end: Option<Timestamp>,
    note: &'a str,
}

impl Journal {
    /// Reads the file, the first time. Returns what the operator should know.
    pub fn load(&mut self, bans: &mut Bans, now: Time, dir: &GameDir) -> Vec<String> {
        let Self::Unread = self else { return Vec::new() };
        *self = Self::Open { retry_at: None };
        let text =
            match dir.read_text(FILE).and_then(|text| Ok(check_header(&text).map(|()| text)?)) {
                Ok(text) => text,
                Err(FileError::Missing) => return Vec::new(),
                Err(error) => {
                    return vec![format!("Warning: no ban or mute of {FILE} is loaded: {error}")];
                }
            };
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !words_of(line).is_empty()).skip(1);
        let problems = lines.filter_map(|(number, line): (usize, _)| {
            Some(format!("{} ({FILE}:{number})", load_line(line, bans, now).err()?))
        });
        let mut problems = Vec::from_iter(problems);
        if problems.len() > MAX_PROBLEMS_SHOWN {
            let more = problems.drain(MAX_PROBLEMS_SHOWN..).count();
            problems.push(format!("{more} more lines of {FILE} were skipped"));
        }
        bans.lists().into_iter().for_each(|(_, list)| list.mark_saved());
        problems
    }

    /// Writes what has changed. A failure is told once, and tried again until it ends.
    pub fn save(&mut self, bans: &mut Bans, now: Time, dir: &GameDir) -> Option<String> {
        if let Self::Open { retry_at } = self {
            let has_news = bans.lists().iter().any(|(_, list)| list.has_unsaved());
            if !has_news || retry_at.is_some_and(|at| now < at) {
                return None;
            }
            if let Err(error) =
                edit_file(dir, FILE, |before| edit(before.unwrap_or_default(), bans, now))
            {
                let is_first = retry_at.replace(now + RETRY_INTERVAL).is_none();
                return is_first.then(|| {
                    format!("Warning: new bans and mutes will not outlast the process. {FILE} is unchanged: {error}")
                });
            }
            *retry_at = None;
        }
        bans.lists().into_iter().for_each(|(_, list)| list.mark_saved());
        None
    }
}

fn words_of(line: &str) -> Vec<&str> {
    let words =
        line.split("//").next().unwrap_or_default().split(|c: char| c.is_whitespace() || c == '"');
    words.filter(|word| !word.is_empty()).collect()
}

fn check_header(text: &str) -> io::Result<()> {
    match text.lines().map(words_of).find(|words| !words.is_empty()) {
        Some(words) if words != HEADER => {
            Err(io::Error::other(format!("it does not begin with \"{}\"", HEADER.join(" "))))
        }
        _ => Ok(()),
    }
}

fn parse(line: &str) -> Result<Line<'_>, String> {
    let [kind, target, end] = words_of(line)[..] else {
        return Err("A line is ban or mute, its target, and its end".into());
    };
    let end =
        (!end.eq_ignore_ascii_case(PERMANENT)).then(|| end.parse()).transpose().map_err(|_| {
            format!("\"{end:.64}\" is neither {PERMANENT} nor a time such as 2026-12-25T10:00:00Z")
        })?;
    let note = line.split_once("//").unwrap_or_default().1;
    Ok(Line { kind: kind.to_ascii_lowercase(), target, end, note })
}

fn load_line(line: &str, bans: &mut Bans, now: Time) -> Result<(), String> {
    let Line { kind, target, end, note } = parse(line)?;
    let expiry = match end.map(|end| Duration::try_from(end.duration_since(Timestamp::now()))) {
        None => Expiry::Permanent,
        Some(Ok(left)) => Expiry::Until(now + left),
        Some(Err(_)) => return Ok(()),
    };
    let ban = Ban { expiry, note: note_of(note), origin: Origin::Journal };
    let mut lists = bans.lists().into_iter().filter(|(name, _)| *name == kind);
    let inserted = lists.find_map(|(_, list)| list.insert_text(target, &ban));
    inserted
        .ok_or_else(|| format!("Cannot {kind:.16} \"{target:.64}\""))?
        .map_err(|full| format!("Skipped: {full}"))
}

fn edit(before: &str, bans: &mut Bans, now: Time) -> io::Result<String> {
    check_header(before)?;
    let (lists, wall) = (bans.lists(), Timestamp::now());
    let is_outdated = |line: Line<'_>| {
        line.end.is_some_and(|end| end <= wall)
            || lists.iter().any(|(kind, list)| *kind == line.kind && list.is_unsaved(line.target))
    };
    let is_blank = before.lines().all(|line| words_of(line).is_empty());
    let mut after = if is_blank { HEADER.join(" ") + "\n" } else { String::new() };
    after.extend(
        before
            .lines()
            .filter(|line| !parse(line).is_ok_and(is_outdated))
            .flat_map(|line| [line, "\n"]),
    );
    for (kind, list) in &lists {
        for (target, ban) in list.unsaved_entries() {
            let end = match ban.expiry {
                Expiry::Until(end) => {
                    Timestamp::from_second(wall.as_second() + 1 + (end - now).as_secs() as i64).ok()
                }
                Expiry::Permanent => None,
            };
            let end = end.map_or(PERMANENT.to_owned(), |end| end.to_string());
            after += &format!("{kind} {target} {end}{}\n", ban.comment());
        }
    }
    Ok(after)
}
