//! Console commands, and what one is handed when it runs.

use std::fmt::Display;
use std::net::SocketAddr;

use super::buffer::{Job, JobId};
use super::{Args, Cvars, Flags, GameDir, Output};

/// Where a command came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Standard input or the launch line.
    Terminal,
    /// The program that embeds the server, which gets the output as a [`Reply`](super::Reply).
    Program,
    /// A config file.
    Cfg,
    /// An RCON connection from this address.
    Rcon(SocketAddr),
    /// The player with this userid, who can run only what is flagged [`Flags::CLIENT`].
    Client(u32),
}

/// How a command ended. An error is printed with the file and line, and execution goes on.
pub type Outcome = Result<(), String>;

type Handler<C> = Box<dyn Fn(&mut C, &mut Call<'_>) -> Outcome + Send>;
type Completer<C> = Box<dyn Fn(&C) -> Vec<String> + Send>;

/// A command that acts on a context `C`.
pub struct Command<C> {
    pub(super) name: String,
    pub(super) usage: String,
    pub(super) help: String,
    pub(super) flags: Flags,
    pub(super) action: Action<C>,
    pub(super) completer: Option<Completer<C>>,
}

pub(super) enum Action<C> {
    Context(Handler<C>),
    /// The built-in commands act on the console itself.
    Console(fn(&mut super::builtin::Registry<C>, &mut Call<'_>) -> Outcome),
}

impl<C> Command<C> {
    /// `usage` is the name and then the arguments, such as `kickid ID [REASON]`.
    pub fn new(
        usage: &str,
        help: &str,
        run: impl Fn(&mut C, &mut Call<'_>) -> Outcome + Send + 'static,
    ) -> Self {
        Self::with_action(usage, help, Action::Context(Box::new(run)))
    }

    pub(super) fn with_action(usage: &str, help: &str, action: Action<C>) -> Self {
        Self {
            name: usage.split(' ').next().unwrap_or(usage).to_ascii_lowercase(),
            usage: usage.to_owned(),
            help: help.to_owned(),
            flags: Flags::NONE,
            action,
            completer: None,
        }
    }

    /// Adds flags.
    pub fn with(self, flags: Flags) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    /// Gives the candidates for the first argument. The console narrows them to what was typed.
    pub fn completing(self, candidates: impl Fn(&C) -> Vec<String> + Send + 'static) -> Self {
        Self { completer: Some(Box::new(candidates)), ..self }
    }
}

/// One execution of a command.
pub struct Call<'a> {
    /// The arguments.
    pub args: Args<'a>,
    /// Who sent it.
    pub source: Source,
    /// The console's cvars.
    pub cvars: &'a mut Cvars,
    /// The game directory.
    pub dir: &'a GameDir,
    pub(super) usage: String,
    pub(super) job: &'a mut Job,
    pub(super) console_output: &'a mut Output,
}

impl Call<'_> {
    /// Prints a line to whoever sent the command.
    pub fn print(&mut self, line: impl Display) {
        self.job.reply.as_mut().unwrap_or(self.console_output).print(line);
    }

    /// Prints a problem, with the file and line if the command came from one.
    pub fn warn(&mut self, problem: impl Display) {
        match self.job.location() {
            Some((file, line)) => self.print(format!("{problem} ({file}:{line})")),
            None => self.print(problem),
        }
    }

    /// The error for wrong arguments.
    pub fn usage(&self) -> String {
        format!("Usage: {}", self.usage)
    }

    /// The submitted text that this command is part of.
    pub fn job(&self) -> JobId {
        self.job.id
    }

    /// Holds back what follows this command until [`Console::resume`](super::Console::resume) is
    /// called with the returned id. Other sources carry on.
    pub fn suspend(&mut self) -> JobId {
        self.job.suspend();
        self.job.id
    }

    /// Sets a cvar as if the user had, so its flags apply.
    pub(super) fn set_cvar(&mut self, name: &str, value: &str) -> Outcome {
        self.cvars.permit(name, self.cvars[name].flags())?;
        if let Some(remark) = self.cvars.set(name, value)? {
            self.warn(remark);
        }
        // Word processors and web pages curl quotes, and a password would silently include them.
        if self.args.tail().starts_with(['“', '”', '„']) {
            self.warn(format!("{name}: curly quotes are part of the value; use \" instead"));
        }
        Ok(())
    }
}
