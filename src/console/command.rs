//! Console commands, and the registry that holds them by name.

use std::collections::BTreeMap;

use super::call::{Call, Outcome};
use super::cvar::{Cvar, Cvars};
use super::flags::Flags;
use super::unknown::UnknownNames;

type CommandFn<C> = Box<dyn Fn(&mut C, &mut Call<'_>) -> Outcome + Send>;
type ArgumentCompleter<C> = Box<dyn Fn(&C) -> Vec<String> + Send>;

/// A command that acts on a context `C`.
pub struct Command<C> {
    pub(super) name: String,
    pub(super) usage: String,
    pub(super) help: String,
    pub(super) flags: Flags,
    /// The most arguments that it has a use for.
    pub(super) most_words: usize,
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
            most_words: most_words(usage),
            action,
            completer: None,
        }
    }

    /// Adds flags.
    pub fn with(self, flags: Flags) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    /// For a command whose usage does not name its arguments.
    pub fn with_any_arguments(self) -> Self {
        Self { most_words: usize::MAX, ..self }
    }

    /// Gives the candidates for the first argument. The console narrows them to what was typed.
    pub fn completing(self, candidates: impl Fn(&C) -> Vec<String> + Send + 'static) -> Self {
        Self { completer: Some(Box::new(candidates)), ..self }
    }

    /// The first word of its usage.
    pub fn name(&self) -> &str {
        &self.name
    }
}

fn most_words(usage: &str) -> usize {
    const REST_OF_LINE: [&str; 10] = [
        "TEXT",
        "REASON",
        "COMMAND",
        "COMMANDS",
        "NAME",
        "PLAYER",
        "FILE",
        "VALUE...",
        "HOST:PORT",
        "TOKEN",
    ];
    let last = usage.rsplit(' ').next().unwrap_or_default().trim_matches(['[', ']']);
    if REST_OF_LINE.contains(&last) { usize::MAX } else { usage.matches(' ').count() }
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
    /// The unknown names that the server's own configs have been told of.
    pub reported: UnknownNames,
}

impl<C> Default for Registry<C> {
    fn default() -> Self {
        Self {
            commands: BTreeMap::new(),
            aliases: BTreeMap::new(),
            launch_commands: Vec::new(),
            fallback: None,
            reported: UnknownNames::default(),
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

    pub fn knows(&self, name: &str, cvars: &Cvars) -> bool {
        let name = name.to_ascii_lowercase();
        self.aliases.contains_key(&name)
            || self.commands.contains_key(&name)
            || cvars.get(&name).is_some()
    }

    /// Every name worth suggesting.
    pub fn names<'a>(&'a self, cvars: &'a Cvars) -> Vec<&'a str> {
        let aliases = self.aliases.keys().map(String::as_str);
        self.listed(cvars).map(|entry| entry.name).chain(aliases).collect()
    }
}
