//! What a command is handed when it runs.

use std::fmt::Display;

use headwater_files::GameDir;

use super::buffer::{Job, JobId};
use super::cvar::Cvars;
use super::doubts;
use super::flags::Flags;
use super::output::Output;
use super::source::Source;
use super::syntax::Args;

/// How a command ended. An error is printed with the file and line, and execution goes on.
pub type Outcome = Result<(), String>;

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

    /// Whether the command is in a config or on the launch line, and so runs at every start.
    pub fn is_scripted(&self) -> bool {
        self.job.is_scripted()
    }

    /// The comment that directly follows the command, or nothing.
    pub fn comment(&self) -> &str {
        let comment = self.job.rest().trim_start_matches([' ', '\t']).strip_prefix("//");
        comment.and_then(|it| it.lines().next()).unwrap_or_default().trim()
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
        self.cvars.note_setter(name, !self.job.is_scripted());
        let (cvar, tail, rest) = (&self.cvars[name], self.args.tail(), self.job.rest());
        let doubt = doubts::about_value(cvar, tail, rest);
        self.job.follows_secret =
            cvar.flags().contains(Flags::PROTECTED) && doubts::is_cut_by_semicolon(tail, rest);
        // `toggle` and the like have other arguments than the value.
        if let Some(doubt) = doubt.filter(|_| self.args.name().eq_ignore_ascii_case(name)) {
            self.warn(format!("{name}: {doubt}"));
        }
        Ok(())
    }
}
