//! The command buffer. Each submitted text is a job with its own stack of scripts and its own
//! output, so that one which waits holds up no other.

use std::ops::Range;

use headwater_files::MAX_TEXT_BYTES;

use super::output::Output;
use super::source::Source;
use super::syntax::{place_in, split_commands};
use super::unknown::UnknownNames;

/// Texts that can be unfinished at once.
pub const MAX_JOBS: usize = 1024;
/// How deep `exec` and aliases can nest.
const MAX_DEPTH: usize = 32;
/// Text that one job may expand to between two `wait`s. This stops a chain of aliases that each
/// call the next one twice, which takes exponential time without recursion.
const MAX_EXPANSION_BYTES: usize = 4 * MAX_TEXT_BYTES as usize;
/// What even the shortest expansion counts for.
const MIN_EXPANSION_BYTES: usize = 1024;

/// Identifies one submitted text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JobId(pub(super) u64);

/// The command buffer is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("The console is busy: {MAX_JOBS} submitted texts are still waiting")]
pub struct Busy;

/// Everything that a finished text from RCON or a player printed.
#[derive(Debug)]
pub struct JobReply {
    /// As returned when it was submitted.
    pub job: JobId,
    /// Who submitted it.
    pub source: Source,
    /// Whole lines, or nothing.
    pub text: String,
}

/// Where a script's text came from.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Typed,
    Launch,
    File(String),
    Alias(String),
}

/// The commands of one text.
#[derive(Debug)]
pub(super) struct Script {
    origin: Origin,
    text: String,
    /// The line number and the place in `text` of each command that has yet to run.
    commands: std::vec::IntoIter<(usize, Range<usize>)>,
    line: usize,
    /// The place of the command that is running.
    current: Range<usize>,
    waited: bool,
}

impl Script {
    pub fn parse(origin: Origin, text: &str) -> Self {
        Self::first_of(origin, text, usize::MAX)
    }

    /// Takes at most `most` commands.
    pub fn first_of(origin: Origin, text: &str, most: usize) -> Self {
        Self::of(origin, text, split_commands(text).take(most))
    }

    /// Each is one command, whatever it holds but a line feed.
    pub fn of_launch_line(commands: &[String]) -> Self {
        let text = commands.join("\n");
        Self::of(Origin::Launch, &text, text.split('\n').map(|command| (0, command)))
    }

    fn of<'a>(
        origin: Origin,
        text: &'a str,
        commands: impl Iterator<Item = (usize, &'a str)>,
    ) -> Self {
        let commands = Vec::from_iter(commands.map(|(line, it)| (line, place_in(text, it))));
        let (text, commands) = (text.to_owned(), commands.into_iter());
        Self { origin, text, commands, line: 0, current: 0..0, waited: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum JobState {
    Ready,
    /// In a `wait`, with this many passes to go.
    Waiting(u32),
    /// Until somebody resumes it.
    Suspended,
    /// It has had its share of this frame.
    Postponed,
}

#[derive(Debug)]
pub(super) struct Job {
    pub id: JobId,
    pub source: Source,
    pub state: JobState,
    /// `None` prints to the console's own output.
    pub reply: Option<Output>,
    /// Whether it has reached a `wait`.
    pub has_waited: bool,
    /// Commands run in this frame.
    pub streak: u32,
    /// For one summary at its end.
    pub unknown: UnknownNames,
    /// The last command has set a secret that a semicolon may have cut short.
    pub follows_secret: bool,
    stack: Vec<Script>,
    expanded_bytes: usize,
}

impl Job {
    pub fn new(id: JobId, source: Source, script: Script) -> Self {
        let remote = !matches!(source, Source::Terminal | Source::Cfg);
        Self {
            id,
            source,
            state: JobState::Ready,
            reply: remote.then(Output::default),
            has_waited: false,
            streak: 0,
            unknown: UnknownNames::default(),
            follows_secret: false,
            stack: vec![script],
            expanded_bytes: 0,
        }
    }

    pub fn next_command(&mut self) -> Option<String> {
        loop {
            let script = self.stack.last_mut()?;
            if let Some((line, place)) = script.commands.next() {
                (script.line, script.current) = (line, place.clone());
                return Some(script.text[place].to_owned());
            }
            self.stack.pop();
        }
    }

    /// The text after the current command, to the end of its script.
    pub fn rest(&self) -> &str {
        self.stack.last().map_or("", |script| &script.text[script.current.end..])
    }

    /// Whether the current command is in a config or on the launch line, and so runs at every start.
    pub fn is_scripted(&self) -> bool {
        let is_kept = |it: &Script| matches!(it.origin, Origin::Launch | Origin::File(_));
        self.source == Source::Cfg || self.stack.iter().any(is_kept)
    }

    /// The file and line of the current command, or of the alias call that led to it.
    pub fn location(&self) -> Option<(&str, usize)> {
        // `stuffcmds` is called from valve.rc, but that is not where the launch line is written.
        let mut scripts = self.stack.iter().rev().take_while(|it| it.origin != Origin::Launch);
        scripts.find_map(|script| match &script.origin {
            Origin::File(name) => Some((name.as_str(), script.line)),
            _ => None,
        })
    }

    /// Makes `script`, made from `bytes` of text, run before the rest of the job.
    pub fn insert(&mut self, script: Script, bytes: usize) -> Result<(), String> {
        // A script that waits and then ends by calling itself is a timer, not a recursion.
        while self.stack.pop_if(|top| top.waited && top.commands.len() == 0).is_some() {}
        let name = match &script.origin {
            Origin::File(name) => name.clone(),
            Origin::Alias(name) => format!("the alias \"{name}\""),
            Origin::Typed | Origin::Launch => "the launch line".to_owned(),
        };
        if self.stack.iter().any(|open| open.origin == script.origin) {
            return Err(format!("Not running {name}: it is recursive"));
        }
        if self.stack.len() > MAX_DEPTH {
            return Err(format!("Not running {name}: scripts nest more than {MAX_DEPTH} deep"));
        }
        self.expanded_bytes += bytes.max(MIN_EXPANSION_BYTES);
        if self.expanded_bytes > MAX_EXPANSION_BYTES {
            self.stack.iter_mut().for_each(|open| open.commands = Default::default());
            return Err(format!("Stopped at {name}: too many aliases and configs were expanded"));
        }
        self.stack.push(script);
        Ok(())
    }

    pub fn wait(&mut self, passes: u32) {
        self.state = JobState::Waiting(passes.max(1));
        self.has_waited = true;
        self.expanded_bytes = 0;
        self.stack.iter_mut().for_each(|script| script.waited = true);
    }

    pub fn suspend(&mut self) {
        self.state = JobState::Suspended;
    }
}
