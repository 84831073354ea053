//! What the player is doing: nothing, playing on a server, or watching a demo.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use headwater_client::{DisconnectReason, Event, HandshakeError, Map, UdpClient, World};

use super::binds::Binds;
use super::controls::Controls;
use super::keys::PlayerKeys;
use super::local::LocalGame;
use super::narration::narrate;
use super::replay::Replay;
use crate::console::{Console, Cvars, GameDir, Outcome, Output, Source};
use crate::runtime::Error;
use crate::server::control::load_map;
use crate::server::rules::Rules;
use crate::service::background::BackgroundJobs;

/// The tick interval while there is no server to set one.
const IDLE_TICK: Duration = Duration::from_millis(15);
/// Commands for the server that wait until the player is in the game. More are refused.
const MAX_HELD_COMMANDS: usize = 64;
/// The cvars that the server is told of.
const USER_INFO: [&str; 6] =
    ["name", "rate", "cl_updaterate", "cl_interp", "cl_distant", "net_maxroutable"];
/// The cvars that a listen server has too.
pub const SHARED_WITH_LOCAL_GAME: [&str; 2] = ["rcon_password", "net_maxroutable"];

pub enum Activity {
    Idle,
    Online(Box<UdpClient>),
    Demo(Box<Replay>),
}

/// What the player's console commands act on.
pub struct PlayerSession {
    pub activity: Activity,
    pub game: Arc<dyn Rules>,
    pub binds: Binds,
    /// With `-listen`.
    pub local: Option<LocalGame>,
    pub controls: Controls,
    /// The current level's geometry, if it is installed here.
    pub map: Option<Arc<Map>>,
    /// The arguments of the last `connect`.
    pub last_target: Option<(String, String)>,
    /// The file being recorded.
    pub recording: Option<PathBuf>,
    /// Opened at the first need, so that watching a demo makes no key.
    keys: Option<PlayerKeys>,
    /// The name under which to remember this server's key, if it is a new one.
    pub new_server: Option<String>,
    /// Whether this server is held to a remembered key.
    pub is_server_known: bool,
    /// Whether this connection was made with `cl_spectate 1`.
    pub has_asked_to_watch: bool,
    pub background: BackgroundJobs,
    pub wants_quit: bool,
    dir: GameDir,
    held_commands: VecDeque<String>,
    notes: Output,
}

impl PlayerSession {
    pub fn new(dir: GameDir, game: Arc<dyn Rules>, local: Option<LocalGame>) -> Self {
        Self {
            activity: Activity::Idle,
            game,
            binds: Binds::default(),
            local,
            controls: Controls::default(),
            map: None,
            last_target: None,
            recording: None,
            keys: None,
            new_server: None,
            is_server_known: false,
            has_asked_to_watch: false,
            background: BackgroundJobs::default(),
            wants_quit: false,
            dir,
            held_commands: VecDeque::new(),
            notes: Output::default(),
        }
    }

    pub fn client(&mut self) -> Result<&mut UdpClient, String> {
        match &mut self.activity {
            Activity::Online(client) => Ok(client),
            _ => Err("Not connected to a server".to_owned()),
        }
    }

    pub fn keys(&mut self) -> &PlayerKeys {
        self.keys.get_or_insert_with(|| {
            let (keys, note) = PlayerKeys::open();
            note.inspect(|note| self.notes.print(note));
            keys
        })
    }

    pub fn local_address(&self) -> Option<SocketAddr> {
        self.local.as_ref()?.address()
    }

    pub fn world(&self) -> Option<&World> {
        match &self.activity {
            Activity::Idle => None,
            Activity::Online(client) => Some(client.world()),
            Activity::Demo(replay) => Some(replay.demo.world()),
        }
    }

    /// Sends a command to the server as this player, once in the game.
    pub fn send(&mut self, command: String) -> Outcome {
        self.client()?;
        if command.contains('\0') {
            return Err("Not sent: a command cannot hold a zero byte".to_owned());
        }
        if self.held_commands.len() == MAX_HELD_COMMANDS {
            return Err(format!(
                "Not sent: {MAX_HELD_COMMANDS} commands wait for the server already"
            ));
        }
        self.held_commands.push_back(command);
        Ok(())
    }

    /// Runs the console and lets one tick pass.
    pub fn tick(&mut self, console: &mut Console<Self>) {
        self.background.resume(console);
        console.next_pass();
        while !self.wants_quit && console.step(self) {
            self.print_notes(console);
        }
        self.send_cvar_changes(console.cvars_mut());
        let developer = console.cvars()["developer"].as_bool();

        let mut is_over = false;
        match &mut self.activity {
            Activity::Online(client) => {
                send_held(client, &mut self.held_commands);
                is_over = client.tick(self.controls.next_command()).is_err();
            }
            Activity::Demo(replay) => {
                std::thread::sleep(IDLE_TICK);
                if let Some(end_message) = replay.advance() {
                    self.handle_events(developer);
                    self.notes.print(end_message);
                    is_over = true;
                }
            }
            Activity::Idle => {
                std::thread::sleep(IDLE_TICK);
                if self.local.as_mut().is_some_and(LocalGame::has_new_map) {
                    // From `Cfg`, so that it does not queue behind a slow command of the player's.
                    let _ = console.submit("connect localhost", Source::Cfg);
                }
            }
        }
        self.handle_events(developer);
        if self.client().is_ok_and(|client| !client.is_recording()) {
            self.stop_recording();
        }
        if is_over {
            self.leave();
        }
        self.watch_local_game();
        self.print_notes(console);
    }

    /// Tells the server of changed cvars that concern it.
    fn send_cvar_changes(&mut self, cvars: &mut Cvars) {
        if self.client().is_ok_and(|client| !client.is_in_game()) {
            return;
        }
        for name in cvars.take_changes() {
            let value = cvars[&name].as_str();
            if let (true, Ok(client)) = (USER_INFO.contains(&name.as_str()), self.client()) {
                let _ = client.set_user_info(&name, value);
            }
            let server = self.local.as_ref().and_then(|local| local.server());
            if let Some(server) = server.filter(|_| SHARED_WITH_LOCAL_GAME.contains(&name.as_str()))
            {
                let _ = server.submit(&format!("{name} \"{}\"", value.replace('"', "")));
            }
        }
    }

    fn handle_events(&mut self, developer: bool) {
        while let Some(event) = match &mut self.activity {
            Activity::Idle => None,
            Activity::Online(client) => client.poll_event(),
            Activity::Demo(replay) => replay.poll_event(),
        } {
            if let Some(name) = event.name().filter(|_| developer) {
                self.notes.print(format!("event {name:?}"));
            }
            if let Some(line) = self.world().and_then(|world| narrate(&event, world)) {
                self.notes.print(line);
            }
            match event {
                Event::Connected => self.note_connected(),
                Event::Disconnected(DisconnectReason::Handshake(
                    HandshakeError::ServerKeyChanged { .. } | HandshakeError::CannotSeal,
                )) if self.is_server_known => {
                    let target = self.last_target.as_ref().map_or("", |(target, _)| target);
                    self.notes.print(format!("This server's key is remembered. If the change is right: forgetserver {target}"));
                }
                Event::LevelLoading(name) => self.load_map(&name),
                Event::InGame => {
                    self.note_missing_movement();
                    if self.client().is_ok_and(|client| client.world().has_dynamic_brushes()) {
                        self.map =
                            self.map.as_ref().map(|map| Arc::clone(map.without_dynamic_brushes()));
                    }
                    let server = self.client().ok().map(|client| client.server_addr());
                    if let Some(local) = self.local.as_mut().filter(|it| it.address() == server) {
                        local.note_joined();
                    }
                }
                // The map is seen from above, so a camera flies level.
                Event::SetAngles { angles, .. }
                    if self.world().is_some_and(|it| it.spectating().is_some()) =>
                {
                    self.controls.look(angles.with_x(0.0));
                }
                Event::SetAngles { angles, relative: false, .. } => self.controls.look(angles),
                Event::SetAngles { angles, .. } => {
                    self.controls.look(self.controls.angles + angles)
                }
                _ => {}
            }
        }
    }

    fn note_connected(&mut self) {
        let Ok((server, key)) = self.client().map(|it| (it.server_addr(), it.server_key())) else {
            return;
        };
        self.notes.print(format!("Connected to {server}"));
        let Some(key) = key else { return self.notes.print("The connection is not sealed") };
        if let Some(name) = self.new_server.take().filter(|_| !key.is_temporary) {
            let outcome = self.keys().set_known_key(&name, Some(key.key));
            self.notes.print(match outcome {
                Ok(_) => format!("The key of {name} is remembered: {}", key.key),
                Err(cause) => format!("The server's key cannot be remembered: {cause}"),
            });
        }
    }

    fn note_missing_movement(&mut self) {
        let ours = self.game.movement().map(|it| (it.name, it.version));
        let Activity::Online(client) = &self.activity else { return };
        if let Some((name, version)) = client.world().movement().filter(|&it| Some(it) != ours) {
            self.notes.print(format!(
                "Nothing is predicted: this client lacks the movement {name:?}, version {version}"
            ));
        }
    }

    fn load_map(&mut self, name: &str) {
        let loaded = load_map((&self.dir, self.game.maps()), name, |_, file| Ok(file))
            .map_err(|error| error.to_string());
        let checked = loaded.map(Arc::new).and_then(|map| match self.client() {
            Ok(client) => (client.predict_on(Arc::clone(&map)).then_some(map))
                .ok_or_else(|| "the server has another version of the map".to_owned()),
            Err(_) => Ok(map),
        });
        if let Err(cause) = &checked {
            self.notes.print(format!("No walls are drawn and nothing is predicted: {cause}"));
        }
        self.map = checked.ok();
    }

    /// A local game that ends by itself, by RCON's `quit` say, ends the program as it would a
    /// server.
    fn watch_local_game(&mut self) {
        let Some(local) = &self.local else { return };
        local.output().for_each(|text| self.notes.print(text.trim_end()));
        self.wants_quit |= local.server().is_some_and(|server| !server.is_running());
    }

    fn print_notes(&mut self, console: &mut Console<Self>) {
        self.notes.take().lines().for_each(|line| console.print(line));
    }

    /// Ends the recording, if there is one, and says how it went.
    pub fn stop_recording(&mut self) -> bool {
        let Some(path) = self.recording.take() else { return false };
        match self.client().ok().and_then(|client| client.stop_recording()) {
            Some(Ok(length)) => {
                let seconds = length.as_secs_f32();
                self.notes.print(format!("Recorded {seconds:.1} s to {}", path.display()));
            }
            Some(Err(error)) => {
                self.notes.print(format!("Cannot record {}: {error}", path.display()));
                if path.metadata().is_ok_and(|file| file.len() == 0) {
                    let _ = std::fs::remove_file(path);
                }
            }
            None => {}
        }
        true
    }

    /// Ends the connection or demo.
    pub fn leave(&mut self) {
        self.stop_recording();
        if let Activity::Online(client) = &mut self.activity {
            send_held(client, &mut self.held_commands);
            client.disconnect();
            self.handle_events(false);
        }
        self.held_commands.clear();
        (self.activity, self.controls, self.map) = (Activity::Idle, Controls::default(), None);
    }

    /// Ends the local game, if one runs.
    pub fn end_local_game(&mut self) -> Result<(), Error> {
        let outcome = self.local.as_mut().map_or(Ok(()), LocalGame::stop);
        self.watch_local_game();
        outcome
    }

    /// Ends everything.
    pub fn close(&mut self, console: &mut Console<Self>) -> Result<(), Error> {
        self.leave();
        let outcome = self.end_local_game();
        self.print_notes(console);
        outcome
    }
}

fn send_held(client: &mut UdpClient, held: &mut VecDeque<String>) {
    while client.is_in_game() && held.front().is_some_and(|text| client.send_command(text).is_ok())
    {
        held.pop_front();
    }
}
