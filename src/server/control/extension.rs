//! How the layers above the server add their commands and cvars, and hear of what happens.

use std::any::Any;
use std::marker::PhantomData;

use headwater_physics::map::Map;

use super::server::Server;
use crate::console::{Call, Command, Console, Cvar, Flags, JobReply, Outcome};
use crate::server::link::Report;

/// The server's console.
pub type ServerConsole = Console<CommandContext>;

/// Something that lives on the control thread with state of its own, such as RCON or the logs.
pub trait Extension: Any + Send {
    /// Registers its commands and cvars.
    fn register(registrar: &mut Registrar<'_, Self>)
    where
        Self: Sized;

    /// Hears of an event.
    fn handle(
        &mut self,
        _event: &ControlEvent<'_>,
        _server: &mut Server,
        _console: &mut ServerConsole,
    ) {
    }

    /// Called once a frame, before commands run.
    fn poll(&mut self, _server: &mut Server, _console: &mut ServerConsole) {}

    /// Called once a frame, after commands have run.
    fn settle(&mut self, _server: &mut Server, _console: &mut ServerConsole) {}
}

/// What an [`Extension`] hears of.
#[derive(Debug)]
pub enum ControlEvent<'a> {
    /// A shard has something to say.
    Report(&'a Report),
    /// The last command changed this cvar.
    CvarChanged(&'a Cvar),
    /// A text that was submitted as coming from RCON or the program has run.
    Reply(&'a JobReply),
    /// The level before, if any, has ended, and this map's is about to be spawned.
    LevelLoading(&'a str),
    /// Source's `server_spawn`: the world and the tables exist, and the game has yet to see them.
    ServerSpawn(&'a Map),
    /// Every shard runs the level, and the server's config has run.
    LevelStarted(&'a Map),
    /// The game has ended, for this reason, and the roster has its final scores.
    GameOver(&'static str),
    /// The last event: the shards have stopped.
    Shutdown,
}

/// What the server's commands act on.
pub struct CommandContext {
    pub(super) server: Server,
    pub(super) extensions: Vec<Box<dyn Extension>>,
}

impl CommandContext {
    pub(super) fn notify(&mut self, event: &ControlEvent<'_>, console: &mut ServerConsole) {
        for extension in &mut self.extensions {
            extension.handle(event, &mut self.server, console);
        }
    }

    pub(super) fn split<E: Extension>(&mut self) -> (&mut E, &mut Server) {
        let mut all = self.extensions.iter_mut().map(|it| &mut **it as &mut dyn Any);
        (all.find_map(|it| it.downcast_mut()).expect("the extension was added"), &mut self.server)
    }
}

/// Registers the commands and cvars of the extension `E`. A name that is taken is taken over.
pub struct Registrar<'a, E> {
    console: &'a mut ServerConsole,
    yields: bool,
    extension: PhantomData<E>,
}

impl<'a, E: Extension> Registrar<'a, E> {
    pub(super) fn new(console: &'a mut ServerConsole) -> Self {
        Self { console, yields: false, extension: PhantomData }
    }

    /// One that leaves a game its own names. It is for every name that the first release lacked.
    pub fn yielding(&mut self) -> Registrar<'_, E> {
        Registrar { console: self.console, yields: true, extension: PhantomData }
    }

    /// Registers a cvar.
    pub fn cvar(&mut self, cvar: Cvar) {
        if self.yields { self.console.offer_cvar(cvar) } else { self.console.add_cvar(cvar) }
    }

    /// Registers a command. `usage` is the name and then the arguments.
    pub fn command(
        &mut self,
        usage: &str,
        help: &str,
        flags: Flags,
        run: impl Fn(&mut E, &mut Server, &mut Call<'_>) -> Outcome + Send + 'static,
    ) {
        let run = move |context: &mut CommandContext, call: &mut Call<'_>| {
            let (extension, server) = context.split();
            run(extension, server, call)
        };
        let command = Command::new(usage, help, run).with(flags);
        if self.yields {
            self.console.offer_command(command)
        } else {
            self.console.add_command(command)
        }
    }

    /// Gives the registered command `name` the candidates for its first argument.
    pub fn completing(
        &mut self,
        name: &str,
        candidates: impl Fn(&E, &Server) -> Vec<String> + Send + 'static,
    ) {
        self.console.set_completer(name, move |context: &CommandContext| {
            let mut all = context.extensions.iter().map(|it| &**it as &dyn Any);
            let extension = all.find_map(|it| it.downcast_ref());
            extension.map_or(Vec::new(), |extension| candidates(extension, &context.server))
        });
    }
}
