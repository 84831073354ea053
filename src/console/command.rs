//! Console commands, and the registry that holds them by name.

use std::collections::BTreeMap;

use super::call::{Call, Outcome};
use super::cvar::{Cvar, Cvars};
use super::flags::Flags;

type CommandFn<C> = Box<dyn Fn(&mut C, &mut Call<'_>) -> Outcome + Send>;
type ArgumentCompleter<C> = Box<dyn Fn(&C) -> Vec<String> + Send>;

/// A command that acts on a context `C`.
pub struct Command<C> {
    pub(super) name: String,
    pub(super) usage: String,
    pub(super) help: String,
    pub(super) flags: Flags,
    pub(super) action: CommandAction<C>,
    pub(super) completer: Option<ArgumentCompleter<C>>,
}

pub(super) enum CommandAction<C> {
    Context(CommandFn<C>),
    /// The built-in commands act on the console itself.
    Console(fn(&mut Registry<C>, &mut Call<'_>) -> Outcome),
}

impl<C> Command<C> {
    /// `usage` is the name and then the arguments, such as `kickid ID [REASON]`.
    pub fn new(
        usage: &str,
        help: &str,
        run: impl Fn(&mut C, &mut Call<'_>) -> Outcome + Send + 'static,
    ) -> Self {
        Self::with_action(usage, help, CommandAction::Context(Box::new(run)))
    }

    pub(super) fn with_action(usage: &str, help: &str, action: CommandAction<C>) -> Self {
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

/// A command or cvar, as listings show it.
#[derive(Clone, Copy, Debug)]
pub struct ListingRow<'a> {
    /// The name, in lower case.
    pub name: &'a str,
    /// The name, and for a command its arguments.
    pub usage: &'a str,
    /// What it is for.
    pub help: &'a str,
    /// Its flags.
    pub flags: Flags,
    /// `None` for a command.
    pub cvar: Option<&'a Cvar>,
}

/// Runs a command of unknown name, or returns `None` to leave it unknown.
pub(super) type Fallback<C> = fn(&mut C, &mut Call<'_>) -> Option<Outcome>;

/// What a console knows by name, its cvars apart.
pub(super) struct Registry<C> {
    pub commands: BTreeMap<String, Command<C>>,
    pub aliases: BTreeMap<String, String>,
    pub launch_commands: Vec<String>,
    pub fallback: Option<Fallback<C>>,
}

impl<C> Default for Registry<C> {
    fn default() -> Self {
        Self {
            commands: BTreeMap::new(),
            aliases: BTreeMap::new(),
            launch_commands: Vec::new(),
            fallback: None,
        }
    }
}

impl<C> Registry<C> {
    pub fn entries<'a>(&'a self, cvars: &'a Cvars) -> Vec<ListingRow<'a>> {
        let commands = self.commands.values().map(|command| {
            let Command { name, usage, help, flags, .. } = command;
            ListingRow { name, usage, help, flags: *flags, cvar: None }
        });
        let cvars = cvars.iter().map(|cvar| {
            let name = cvar.name();
            ListingRow {
                name,
                usage: name,
                help: cvar.help(),
                flags: cvar.flags(),
                cvar: Some(cvar),
            }
        });
        let mut entries: Vec<_> = commands.chain(cvars).collect();
        entries.sort_by_key(|entry| entry.name);
        entries
    }

    pub fn listed<'a>(
        &'a self,
        cvars: &'a Cvars,
    ) -> impl Iterator<Item = ListingRow<'a>> + use<'a, C> {
        let developer = cvars.is_on("developer");
        let shown =
            move |entry: &ListingRow| developer || !entry.flags.contains(Flags::DEVELOPMENT);
        self.entries(cvars).into_iter().filter(shown)
    }

    /// Every name worth suggesting.
    pub fn names<'a>(&'a self, cvars: &'a Cvars) -> Vec<&'a str> {
        let aliases = self.aliases.keys().map(String::as_str);
        self.listed(cvars).map(|entry| entry.name).chain(aliases).collect()
    }
}
