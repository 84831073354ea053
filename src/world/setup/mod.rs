//! What a game declares once: classes, events, cvars and commands.

mod cvar;
mod maps;
mod movement;
mod outside;

use std::sync::Arc;

use crossbeam_channel::Receiver;
use headwater_protocol::wire::features::Features;
use headwater_protocol::wire::game_event::MAX_EVENT_KINDS;
use headwater_protocol::wire::schema::MAX_CLASSES;

pub use self::cvar::Cvar;
pub use self::maps::MadeMap;
pub use self::movement::BotCommand;
use self::movement::GameMovement;
use self::outside::RequestSpec;
use super::admission::Admission;
use super::class::{Class, MAX_QUOTA_PLACES, MAX_QUOTAS, Props};
use super::context::Context;
use super::counter::Counter;
use super::entity::{Entity, Player};
use super::event::{Event, EventValues, ValueType};
use super::game::Game;
use super::mailbox::Mail;
use super::number_props::NumberProps;
use super::player_props;
use super::settings::{CommandSpec, CvarSpec};
use super::spatial::Position;

/// Class ids: the world, the player, then the game's classes in the order of their declaration.
pub const WORLD_CLASS: u16 = 0;
pub const PLAYER_CLASS: u16 = 1;
pub const FIRST_GAME_CLASS: u16 = 2;

/// Runs a player's command. The text is what followed the command's name.
pub type PlayerCommand<G> = fn(&G, &mut Player<<G as Game>::Player>, &str, &mut Context<'_, G>);
/// Runs an operator's command, and returns what the console prints.
pub type ConsoleCommand<G> = fn(&G, &str, &mut Context<'_, G>) -> String;

type AdmissionHook<G> = fn(&G, Admission<<G as Game>::Player>);

pub enum CommandHandler<G: Game> {
    Player(PlayerCommand<G>),
    Console(ConsoleCommand<G>),
}

pub struct EventSpec {
    pub name: &'static str,
    pub keys: &'static [&'static str],
    pub types: &'static [ValueType],
}

/// Takes a game's declarations in [`Game::init`].
///
/// # Panics
///
/// On a name declared twice, or beyond the protocol's 512 classes or 511 events.
pub struct Setup<G: Game> {
    pub(crate) player_class: Class<Player<G::Player>>,
    pub(crate) classes: Vec<Class<Entity<G::Entity>>>,
    pub(crate) events: Vec<EventSpec>,
    pub(crate) cvars: Vec<CvarSpec>,
    pub(crate) commands: Vec<CommandSpec>,
    /// One for each of `commands`.
    pub(crate) handlers: Vec<CommandHandler<G>>,
    pub(crate) requests: Vec<RequestSpec<G>>,
    pub(crate) counters: Vec<Counter>,
    pub(crate) admission: Option<AdmissionHook<G>>,
    pub(crate) mail: Option<Box<Receiver<Mail<G::Effect>>>>,
    pub(crate) movement: Option<GameMovement<G::Player>>,
    pub(crate) bot_command: Option<BotCommand<G>>,
    pub(crate) maps: Vec<MadeMap>,
    pub(crate) spectator_groups: u64,
    has_controls: bool,
    has_ladders_and_water: bool,
    has_dynamic_brushes: bool,
}

impl<G: Game> Setup<G> {
    pub(crate) fn of(game: &G) -> Self {
        let mut setup = Self {
            player_class: Class::new("CPlayer", |_| true),
            classes: Vec::new(),
            events: Vec::new(),
            cvars: Vec::new(),
            commands: Vec::new(),
            handlers: Vec::new(),
            requests: Vec::new(),
            counters: Vec::new(),
            admission: None,
            mail: None,
            movement: None,
            bot_command: None,
            maps: Vec::new(),
            spectator_groups: 0,
            has_controls: false,
            has_ladders_and_water: false,
            has_dynamic_brushes: false,
        };
        player_props::declare(&mut setup.player_class);
        game.init(&mut setup);
        let quotas = setup.classes.iter().filter_map(|class| class.view_quota);
        assert!(quotas.clone().count() <= MAX_QUOTAS, "more than {MAX_QUOTAS} view quotas");
        let places = quotas.fold(0, usize::saturating_add);
        assert!(places <= MAX_QUOTA_PLACES, "view quotas add up to more than {MAX_QUOTA_PLACES}");
        setup
    }

    /// Adds props to `CPlayer`, which has position, angles, flags and health already.
    pub fn player_props(&mut self) -> Props<'_, Player<G::Player>, Player<G::Player>> {
        Props { class: &mut self.player_class, select: Arc::new(|it| Some(it)), owner_only: false }
    }

    /// Declares the class of the entities for which `select` finds a `T`. It has `m_vecOrigin`
    /// already. An entity gets its class when it spawns; one without is never sent to clients.
    pub fn class<T: 'static>(
        &mut self,
        name: &'static str,
        select: fn(&G::Entity) -> Option<&T>,
    ) -> Props<'_, Entity<G::Entity>, T> {
        assert!(self.class_count() < MAX_CLASSES, "more than {MAX_CLASSES} classes");
        assert!(self.class_names().all(|taken| taken != name), "{name} is declared already");
        let mut class = Class::new(name, move |it: &Entity<G::Entity>| select(&it.data).is_some());
        class.add_origin(|entity| entity.origin);
        Props {
            class: self.classes.push_mut(class),
            select: Arc::new(move |entity| select(&entity.data)),
            owner_only: false,
        }
    }

    /// Declares an event, which clients may then listen for.
    pub fn event<V: EventValues>(&mut self, event: &Event<V>) {
        assert!(self.events.len() < MAX_EVENT_KINDS, "more than {MAX_EVENT_KINDS} events");
        assert!(self.event_id(event.name).is_none(), "{} is declared already", event.name);
        self.events.push(EventSpec { name: event.name, keys: event.keys, types: V::TYPES });
    }

    /// Lets spectators see and hear what a player in these groups would, live and in recordings.
    /// Without this they are in no group, and so get nothing that is kept from anyone.
    pub fn spectator_groups(&mut self, groups: u64) {
        self.spectator_groups = groups;
    }

    /// Registers a cvar.
    pub fn cvar(&mut self, cvar: &Cvar) {
        let name = cvar.0.name;
        assert!(self.cvars.iter().all(|other| other.name != name), "{name} is declared already");
        self.cvars.push(cvar.0.clone());
    }

    /// Registers a command that players may run.
    pub fn player_command(
        &mut self,
        name: &'static str,
        help: &'static str,
        run: PlayerCommand<G>,
    ) {
        self.command(name, help, false, CommandHandler::Player(run));
    }

    /// Registers a command that players may run under `sv_cheats`.
    pub fn cheat_command(&mut self, name: &'static str, help: &'static str, run: PlayerCommand<G>) {
        self.command(name, help, true, CommandHandler::Player(run));
    }

    /// Registers a command for the terminal, configs and RCON. It runs within a tick, as no
    /// entity: it can read the world and send effects, events and chat.
    pub fn console_command(
        &mut self,
        name: &'static str,
        help: &'static str,
        run: ConsoleCommand<G>,
    ) {
        self.command(name, help, false, CommandHandler::Console(run));
    }

    fn command(
        &mut self,
        name: &'static str,
        help: &'static str,
        cheat: bool,
        handler: CommandHandler<G>,
    ) {
        let for_players = matches!(handler, CommandHandler::Player(_));
        let taken = |other: &CommandSpec| other.name == name && other.for_players == for_players;
        assert!(!self.commands.iter().any(taken), "{name} is declared already");
        self.commands.push(CommandSpec { name, help, for_players, cheat });
        self.handlers.push(handler);
    }

    /// What clients are told that the game has opted into.
    pub(crate) fn features(&self) -> Features {
        let classes = |has: fn(&Class<_>) -> bool| {
            self.classes.iter().filter(|class| has(class)).map(|it| it.name.to_owned()).collect()
        };
        Features {
            has_controls: self.has_controls,
            has_ladders_and_water: self.has_ladders_and_water,
            has_dynamic_brushes: self.has_dynamic_brushes,
            movement: self.movement.as_ref().map(|it| (it.code.name.to_owned(), it.code.version)),
            angled: classes(|class| class.has_angles),
            solid: classes(|class| class.can_be_solid),
            requests: self.requests.iter().map(|request| request.kind.clone()).collect(),
        }
    }

    pub(crate) fn class_count(&self) -> usize {
        usize::from(FIRST_GAME_CLASS) + self.classes.len()
    }

    /// By class id.
    pub(crate) fn class_names(&self) -> impl Iterator<Item = &'static str> {
        ["CWorld", self.player_class.name].into_iter().chain(self.classes.iter().map(|it| it.name))
    }

    pub(crate) fn game_class(&self, id: u16) -> Option<&Class<Entity<G::Entity>>> {
        self.classes.get(usize::from(id.checked_sub(FIRST_GAME_CLASS)?))
    }

    /// The number of the frame's section that the entities of a game's class are in.
    pub(crate) fn section_of(&self, id: u16) -> u8 {
        let up_to_it = &self.classes[..=usize::from(id - FIRST_GAME_CLASS)];
        let has_quota = |class: &Class<_>| class.view_quota.is_some();
        match up_to_it.last().is_some_and(has_quota) {
            true => up_to_it.iter().filter(|class| has_quota(class)).count() as u8,
            false => Position::SHARED_SECTION,
        }
    }

    pub(crate) fn event_id(&self, name: &str) -> Option<u16> {
        self.events.iter().position(|event| event.name == name).map(|id| id as u16)
    }
}
