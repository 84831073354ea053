//! A server on a virtual clock, with a game that writes down what the host tells it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use headwater::client::{Client, Event};
use headwater::game::{Context, Cvar, Game, LevelSetup, Player, Setup, Vec3};
use headwater::unstable::server::rules_of;
use headwater_testkit::vbsp::Vbsp;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::VirtualMatch;
use headwater_testkit::virtual_server::VirtualServer;

use crate::game_dir::Install;

const MODES: [Cvar; 4] = [
    Cvar::new("deathmatch", "", ""),
    Cvar::new("coop", "", ""),
    Cvar::new("skill", "", ""),
    Cvar::new("commentary", "", ""),
];
const ROUNDS: Cvar = Cvar::new("mp_rounds", "3", "Rounds.").replicated().bounded(1.0, 9.0);

struct Witness(Arc<Mutex<Vec<String>>>);

impl Witness {
    fn note(&self, what: String) {
        self.0.lock().unwrap().push(what);
    }
}

impl Game for Witness {
    type Player = ();
    type Entity = ();
    type Effect = ();
    type Level = ();

    fn description(&self) -> &str {
        "Witness"
    }

    fn init(&self, setup: &mut Setup<Self>) {
        MODES.iter().chain([&ROUNDS]).for_each(|cvar| setup.cvar(cvar));
        setup.console_command("rounds", "Prints mp_rounds.", |_, tail, context| {
            format!("{tail} {}", context.cvar(&ROUNDS))
        });
        setup.console_command("win", "Ends the game.", |_, _, context| {
            context.end_level();
            String::new()
        });
        setup.player_command(
            "ouch",
            "Hurts.",
            |_, player: &mut Player<()>, _, _: &mut Context<Self>| {
                player.health -= 58;
            },
        );
    }

    fn allow_level_change(&self, map: &str) -> Result<(), String> {
        if map == "vetoed" { Err("a match is under way".into()) } else { Ok(()) }
    }

    fn prepare_level(&self, map: &str, file: PathBuf) -> Result<PathBuf, String> {
        match map {
            "redirected" => Ok(file.with_file_name("yard.bsp")),
            "unfetchable" => Err("the download failed".into()),
            _ => Ok(file),
        }
    }

    fn level_init(&self, level: &mut LevelSetup<'_, Self>) {
        let modes = MODES.each_ref().map(|cvar| level.cvar(cvar));
        self.note(format!("init {} {modes:?}", level.map_name()));
    }

    fn level_activate(&self, _: &mut LevelSetup<'_, Self>, _: &mut ()) {
        self.note("activate".into());
    }

    fn level_shutdown(&self, map: &str) {
        self.note(format!("end {map}"));
    }

    fn shutdown(&self) {
        self.note("shutdown".into());
    }
}

/// A small map with the landmark `door`.
pub fn map_with_door_at(origin: &str) -> Vec<u8> {
    let mut map = Vbsp::sample();
    map.add_entity(&[("classname", "info_landmark"), ("targetname", "door"), ("origin", origin)]);
    map.plain()
}

pub struct Stage {
    pub game: VirtualMatch,
    pub install: Install,
    journal: Arc<Mutex<Vec<String>>>,
}

impl Stage {
    /// Starts with these files, the maps `yard` and `vetoed`, and two shards.
    pub fn start(files: &[(&str, &str)], commands: &[&str]) -> Self {
        let install = Install::with(files);
        install.save("maps/yard.bsp", map_with_door_at("0 0 0"));
        install.save("maps/vetoed.bsp", map_with_door_at("0 0 0"));
        let journal = Arc::default();
        let rules = rules_of(Witness(Arc::clone(&journal)));
        let server = VirtualServer::start_in(install.as_str(), rules, (1, 2), 16, commands);
        Self { game: VirtualMatch::new(server, 1, LinkConditions::PERFECT), install, journal }
    }

    /// Types `text`, and returns what is printed until it has run and clients have caught up.
    pub fn run(&mut self, text: &str) -> String {
        self.game.server.output.clear();
        self.game.server.command(text);
        self.game.run_until(|game| game.server.parts.control.console().unfinished() == 0);
        self.pass(1)
    }

    /// Lets time pass, and returns what was printed.
    pub fn pass(&mut self, seconds: u64) -> String {
        self.game.run_for(Duration::from_secs(seconds));
        std::mem::take(&mut self.game.server.output)
    }

    pub fn map(&self) -> String {
        self.game.server.parts.control.server().map().unwrap().name().to_owned()
    }

    pub fn map_changes(&self) -> u32 {
        self.game.server.parts.control.server().map_changes()
    }

    /// What the game was told since the last call.
    pub fn journal(&self) -> Vec<String> {
        std::mem::take(&mut self.journal.lock().unwrap())
    }

    pub fn player(&mut self) -> &mut Client {
        self.game.client(0)
    }

    pub fn origin(&mut self) -> Vec3 {
        self.player().world().viewer().unwrap().origin().unwrap()
    }

    /// Has the first player type `text`, and returns what its console prints.
    pub fn player_types(&mut self, text: &str) -> String {
        while self.player().poll_event().is_some() {}
        self.player().send_command(text).unwrap();
        self.pass(1);
        let events = std::iter::from_fn(|| self.player().poll_event());
        events
            .filter_map(|event| if let Event::Print(text) = event { Some(text) } else { None })
            .collect()
    }
}
