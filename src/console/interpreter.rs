//! The console: it holds what is registered and runs what is submitted.

use std::collections::VecDeque;
use std::fmt::Display;

use headwater_files::GameDir;

use super::buffer::{Busy, Job, JobId, JobReply, JobState, MAX_JOBS, Origin, Script};
use super::builtin;
use super::call::Call;
use super::command::{Command, Fallback, ListingRow, Registry};
use super::cvar::{Cvar, Cvars};
use super::dispatch::dispatch;
use super::flags::Flags;
use super::output::Output;
use super::source::Source;
use super::syntax::{Args, MAX_COMMAND_BYTES};

/// Commands in a row after which a text may be [postponed](Console::postpone). Shorter scripts
/// always take effect as a whole.
const MIN_STREAK: u32 = 256;
/// What unfinished texts may have printed between them. Beyond it, one that stops for a while
/// with more than [`SMALL_REPLY_BYTES`] loses its output.
const MAX_HELD_REPLY_BYTES: usize = 16 << 20;
const SMALL_REPLY_BYTES: usize = 16 << 10;

/// Commands that act on a `C`, cvars, aliases, and the texts waiting to run.
///
/// [`submit`](Self::submit) text, [`run`](Self::run), then collect the output. Call
/// [`next_pass`](Self::next_pass) once a tick, or `wait` never ends.
pub struct Console<C> {
    registry: Registry<C>,
    cvars: Cvars,
    dir: GameDir,
    jobs: VecDeque<Job>,
    submitted: u64,
    replies: VecDeque<JobReply>,
    output: Output,
}

impl<C> Console<C> {
    /// A console with the built-in commands, whose `exec` reads from `dir`.
    pub fn new(dir: GameDir) -> Self {
        let mut console = Self {
            registry: Registry::default(),
            cvars: Cvars::default(),
            dir,
            jobs: VecDeque::new(),
            submitted: 0,
            replies: VecDeque::new(),
            output: Output::default(),
        };
        builtin::register(&mut console.registry, &mut console.cvars);
        console
    }

    /// Registers a command, in place of any command or cvar of that name.
    pub fn add_command(&mut self, command: Command<C>) {
        self.cvars.remove(&command.name);
        self.registry.commands.insert(command.name.clone(), command);
    }

    /// Registers a command, unless the game has a console command or a cvar of that name. So a
    /// release can add one without changing a game that was written before it.
    pub fn offer_command(&mut self, command: Command<C>) {
        let is_players = |it: &Command<C>| it.flags.contains(Flags::CLIENT);
        let other = self.registry.commands.get(&command.name);
        if other.is_none_or(is_players) && self.cvars.get(&command.name).is_none() {
            self.add_command(command);
        }
    }

    /// The same for a cvar. Where the game has a command of that name, the cvar keeps its default.
    pub fn offer_cvar(&mut self, cvar: Cvar) {
        if self.cvars.get(cvar.name()).is_none() {
            self.cvars.insert(cvar);
        }
    }

    /// Does what [`Command::completing`] does, for the command `name`, if there is one.
    pub fn set_completer(&mut self, name: &str, all: impl Fn(&C) -> Vec<String> + Send + 'static) {
        if let Some(command) = self.registry.commands.get_mut(name) {
            command.completer = Some(Box::new(all));
        }
    }

    /// Offers unknown commands to `fallback`, unless they look like a misspelt protected cvar,
    /// whose value must not leave this console.
    pub fn set_fallback(&mut self, fallback: Fallback<C>) {
        self.registry.fallback = Some(fallback);
    }

    /// Registers a cvar, in place of any command or cvar of that name.
    pub fn add_cvar(&mut self, cvar: Cvar) {
        self.registry.commands.remove(cvar.name());
        self.cvars.insert(cvar);
    }

    /// Gives `stuffcmds` the `+` commands of the launch line.
    pub fn set_launch_commands(&mut self, commands: Vec<String>) {
        self.registry.launch_commands = commands;
    }

    /// The cvars.
    pub fn cvars(&self) -> &Cvars {
        &self.cvars
    }

    /// The cvars, to set them or take their changes.
    pub fn cvars_mut(&mut self) -> &mut Cvars {
        &mut self.cvars
    }

    /// The game directory.
    pub fn dir(&self) -> &GameDir {
        &self.dir
    }

    /// Every command and cvar, by name.
    pub fn entries(&self) -> Vec<ListingRow<'_>> {
        self.registry.entries(&self.cvars)
    }

    /// Queues `text`. From RCON or a player, what it prints is kept for a [`JobReply`]. A player's
    /// text counts as one command.
    pub fn submit(&mut self, text: &str, source: Source) -> Result<JobId, Busy> {
        // The server's own configs must run however busy the others keep the buffer.
        let reserve = if source == Source::Cfg { MAX_JOBS } else { 0 };
        if self.jobs.len() + self.replies.len() >= MAX_JOBS + reserve {
            return Err(Busy);
        }
        let most = if matches!(source, Source::Client(_)) { 1 } else { usize::MAX };
        let script = Script::first_of(Origin::Typed, text, most);
        self.submitted += 1;
        self.jobs.push_back(Job::new(JobId(self.submitted), source, script));
        Ok(JobId(self.submitted))
    }

    /// Runs commands until every job has finished, waits or is suspended.
    pub fn run(&mut self, context: &mut C) {
        while self.step(context) {}
    }

    /// Runs one command or retires one job. Returns false if there was nothing to do.
    pub fn step(&mut self, context: &mut C) -> bool {
        let Some(index) = self.first_runnable() else { return false };
        let job = &mut self.jobs[index];
        let Some(command) = job.next_command() else {
            summarise_unknown(job, &mut self.output);
            if let Some(Job { id, source, reply: Some(mut reply), .. }) = self.jobs.remove(index) {
                self.replies.push_back(JobReply { job: id, source, text: reply.take() });
            }
            return true;
        };
        job.streak = job.streak.saturating_add(1);
        let mut call = Call {
            args: Args::parse(&command),
            source: if job.location().is_some() { Source::Cfg } else { job.source },
            cvars: &mut self.cvars,
            dir: &self.dir,
            usage: String::new(),
            job,
            console_output: &mut self.output,
        };
        let outcome = if command.len() > MAX_COMMAND_BYTES {
            let name = call.args.name();
            Err(format!("Skipped \"{name:.32}\": a command is at most {MAX_COMMAND_BYTES} bytes"))
        } else {
            dispatch(&mut self.registry, context, &mut call)
        };
        if let Err(problem) = outcome {
            call.warn(problem);
        }
        if self.jobs[index].state != JobState::Ready {
            summarise_unknown(&mut self.jobs[index], &mut self.output);
            self.bound_held_reply(index);
        }
        true
    }

    /// Lets the others have a turn before the text that is running goes on, unless it is short.
    /// [`begin_frame`](Self::begin_frame) ends that.
    pub fn postpone(&mut self) -> bool {
        let long = self.first_runnable().filter(|&index| self.jobs[index].streak >= MIN_STREAK);
        let Some(index) = long else { return false };
        (self.jobs[index].state, self.jobs[index].streak) = (JobState::Postponed, 0);
        self.bound_held_reply(index);
        true
    }

    /// Whether the next command would be its text's first in this frame.
    pub fn is_between_texts(&self) -> bool {
        self.first_runnable().is_none_or(|index| self.jobs[index].streak == 0)
    }

    /// Lets the postponed texts go on.
    pub fn begin_frame(&mut self) {
        for job in &mut self.jobs {
            job.streak = 0;
            if job.state == JobState::Postponed {
                job.state = JobState::Ready;
            }
        }
    }

    fn bound_held_reply(&mut self, index: usize) {
        let bytes = |job: &Job| job.reply.as_ref().map_or(0, Output::len);
        if bytes(&self.jobs[index]) > SMALL_REPLY_BYTES
            && self.jobs.iter().map(bytes).sum::<usize>() > MAX_HELD_REPLY_BYTES
        {
            self.jobs[index].reply.insert(Output::default()).print(Output::CUT_SHORT);
        }
    }

    /// A suspended or postponed job also holds back later ones from its source, so that piped lines
    /// keep their order. The server's own configs are independent of each other.
    fn first_runnable(&self) -> Option<usize> {
        let mut held = Vec::new();
        self.jobs.iter().position(|job| {
            if matches!(job.state, JobState::Suspended | JobState::Postponed)
                && job.source != Source::Cfg
            {
                held.push(job.source);
            }
            job.state == JobState::Ready && !held.contains(&job.source)
        })
    }

    /// Counts one pass for every job in a `wait`.
    pub fn next_pass(&mut self) {
        for job in &mut self.jobs {
            if let JobState::Waiting(passes) = job.state {
                job.state =
                    if passes > 1 { JobState::Waiting(passes - 1) } else { JobState::Ready };
            }
        }
    }

    /// How many submitted texts have not finished.
    pub fn unfinished(&self) -> usize {
        self.jobs.len()
    }

    /// Whether any job needs [`next_pass`](Self::next_pass).
    pub fn is_waiting(&self) -> bool {
        self.jobs.iter().any(|job| matches!(job.state, JobState::Waiting(_)))
    }

    /// Whether the job has finished or reached a `wait`, after which it may go on for ever.
    pub fn has_settled(&self, id: JobId) -> bool {
        self.jobs.iter().all(|job| job.id != id || job.has_waited)
    }

    /// Lets a [suspended](Call::suspend) job go on, after printing `answer` to it unless empty.
    pub fn resume(&mut self, id: JobId, answer: &str) {
        let suspended = |job: &&mut Job| job.id == id && job.state == JobState::Suspended;
        let Some(job) = self.jobs.iter_mut().find(suspended) else { return };
        job.state = JobState::Ready;
        for line in answer.lines() {
            job.reply.as_mut().unwrap_or(&mut self.output).print(line);
        }
    }

    /// Forgets the rest of a job, and its reply.
    pub fn cancel(&mut self, id: JobId) {
        self.jobs.retain(|job| job.id != id);
        self.replies.retain(|reply| reply.job != id);
    }

    /// The next finished text from RCON or a player.
    pub fn poll_reply(&mut self) -> Option<JobReply> {
        self.replies.pop_front()
    }

    /// Prints a line to the console's own output.
    pub fn print(&mut self, line: impl Display) {
        self.output.print(line);
    }

    /// Removes and returns the console's own output: whole lines.
    pub fn take_output(&mut self) -> String {
        self.output.take()
    }

    /// What Tab offers at the end of `line`: where the word starts, and its sorted replacements.
    pub fn complete(&self, context: &C, line: &str) -> (usize, Vec<String>) {
        let command = line.rsplit(';').next().unwrap_or(line).trim_start();
        let names = || self.registry.names(&self.cvars).into_iter().map(str::to_owned).collect();
        let (word, mut candidates): (_, Vec<String>) = match command.split_once(' ') {
            None => (command, names()),
            Some((name, word)) => {
                let name = name.to_ascii_lowercase();
                let completer =
                    self.registry.commands.get(&name).and_then(|c| c.completer.as_ref());
                let candidates = match (name.as_str(), completer, self.cvars.get(&name)) {
                    (_, Some(completer), _) => completer(context),
                    (_, _, Some(cvar)) => cvar.choices().iter().map(|&c| c.to_owned()).collect(),
                    ("help" | "toggle" | "incrementvar", ..) => names(),
                    ("exec", ..) => self.dir.configs(),
                    _ => Vec::new(),
                };
                (word.trim_start(), candidates)
            }
        };
        let typed = word.to_lowercase();
        candidates.retain(|candidate| {
            candidate.to_lowercase().starts_with(&typed)
                && candidate.chars().all(headwater_protocol::text::printable)
        });
        candidates.sort();
        candidates.dedup();
        (line.len() - word.len(), candidates)
    }
}

fn summarise_unknown(job: &mut Job, console: &mut Output) {
    if let Some(summary) = job.unknown.take_summary() {
        job.reply.as_mut().unwrap_or(console).print(summary);
    }
}
