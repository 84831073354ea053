//! The control thread's part: it keeps the feed, the recording and the replay in line with the cvars.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::commands;
use super::feed::Feed;
use super::outputs::{Origin, Outputs};
use super::playback::Playback;
use super::recordings::Recordings;
use super::relay::{Relay, RelayEvent};
use crate::console::{Cvar, Cvars, Flags, JobId};
use crate::server::control::{ControlEvent, Extension, Registrar, Server, ServerConsole};
use crate::server::link::Order;
use crate::service::background::BackgroundJobs;
use crate::tv::delay::DelayLog;
use crate::tv::record::Record;
use crate::tv::replay::ReplaySource;

/// Lines from other threads that wait to be printed. Further ones are dropped.
const MAX_NOTES: usize = 64;
/// How long an ending server waits for the recording's last writes.
const LAST_WRITES: Duration = Duration::from_secs(2);

/// What drives the levels.
pub(super) enum Input {
    Game,
    /// With its next level, which waits until the running one has been shown to its end.
    Relay(Relay, Option<ReplaySource>),
    Playback(Playback),
}

/// What the cvars ask of the feed.
#[derive(PartialEq)]
struct FeedSettings {
    port: u16,
    password: Option<String>,
    origin: Origin,
}

pub struct Tv {
    pub(super) outputs: Arc<Outputs>,
    pub(super) input: Input,
    pub(super) recordings: Recordings,
    pub(super) feed: Option<Feed>,
    pub(super) background: BackgroundJobs,
    pub(super) notes: (Sender<String>, Receiver<String>),
    /// A `tv_record` and its name, until the level before has been encoded.
    pub(super) waiting_record: Option<(JobId, String)>,
    ip: IpAddr,
    feed_settings: Option<FeedSettings>,
    /// What was last warned of.
    doubt: Option<&'static str>,
}

impl Tv {
    /// Relays are fed on `ip`.
    pub fn new(outputs: Arc<Outputs>, ip: IpAddr) -> Self {
        let (recordings, background) = Default::default();
        let notes = bounded(MAX_NOTES);
        Self {
            outputs,
            input: Input::Game,
            recordings,
            feed: None,
            background,
            notes,
            waiting_record: None,
            ip,
            feed_settings: None,
            doubt: None,
        }
    }

    pub(super) fn set_input(&mut self, input: Input) {
        let origin = if matches!(input, Input::Relay(..)) { Origin::Feed } else { Origin::Game };
        if std::mem::replace(&mut self.outputs.lock().origin, origin) != origin {
            self.recordings.stop_quietly(&self.outputs);
        }
        self.input = input;
        self.outputs.stats().is_fed.set(0);
    }

    fn follow_relay(&mut self, server: &mut Server, console: &mut ServerConsole) {
        let Input::Relay(relay, next_level) = &mut self.input else { return };
        let is_fed = &self.outputs.stats().is_fed;
        while next_level.is_none()
            && let Ok(event) = relay.events.try_recv()
        {
            match event {
                RelayEvent::Level(source) => *next_level = Some(source),
                RelayEvent::Connected => {
                    is_fed.set(1);
                    console.print(format!("Relaying {}.", relay.server));
                }
                RelayEvent::Failed(cause) => {
                    console.print(format!("No feed from {}: {cause}. Trying on.", relay.server));
                    if is_fed.get() == 1 {
                        server.order(Order::Say(
                            "The broadcast has stopped. It goes on if its server comes back."
                                .into(),
                        ));
                    }
                    is_fed.set(0);
                }
            }
        }
        let is_drained =
            server.is_settled() && server.replay().is_some_and(|it| it.controls.is_drained());
        if let Some(source) = next_level.take_if(|_| is_drained) {
            console.print(format!("The broadcast is on {}.", source.header.map));
            server.show(source);
        }
    }

    fn follow_feed_cvars(&mut self, console: &mut ServerConsole) {
        let cvars = console.cvars();
        let is_passed_on = matches!(self.input, Input::Relay(..)) && !self.outputs.holds_game();
        let origin = if is_passed_on { Origin::Feed } else { Origin::Game };
        let wanted = cvars["tv_enable"].as_bool().then(|| FeedSettings {
            port: cvars["tv_port"].as_u32() as u16,
            password: cvars["tv_relaypassword"].as_password().map(str::to_owned),
            origin,
        });
        let delay =
            if origin == Origin::Game { cvars["tv_delay"].as_seconds() } else { Duration::ZERO };
        if wanted != self.feed_settings {
            self.feed.take().into_iter().for_each(Feed::cut_off);
            let outcome = wanted.as_ref().map(|it| self.open_feed(it, delay));
            outcome.inspect(|it| console.print(it.as_ref().unwrap_or_else(|problem| problem)));
            self.feed_settings = wanted;
        }

        let log = &mut self.outputs.lock().log;
        // What is held stays through a change of port or password, so that no part is lost.
        log.take_if(|(source, _)| self.feed.is_none() || *source != origin);
        if self.feed.is_some() {
            let new = || {
                self.outputs.wish_for_key();
                (origin, DelayLog::default())
            };
            log.get_or_insert_with(new).1.delay = delay;
        }
    }

    fn open_feed(&mut self, settings: &FeedSettings, delay: Duration) -> Result<String, String> {
        let address = SocketAddr::new(self.ip, settings.port);
        let password = settings.password.clone();
        let password =
            password.ok_or("tv_enable is 1, but there is no feed without a tv_relaypassword.")?;
        let feed =
            Feed::open(address, password, &self.outputs, &self.notes.0).map_err(|error| {
                format!("Cannot feed relays on TCP {address}: {error}. Choose another tv_port.")
            })?;
        Ok(format!("Feeding relays on {} (TCP), {delay:?} late.", self.feed.insert(feed).address))
    }

    fn follow_autorecord(&mut self, server: &Server, console: &mut ServerConsole) {
        if server.shared().captures.has_old_level() {
            return;
        }
        let players = match self.input {
            Input::Game => {
                server.shared().stats.shards.iter().map(|shard| shard.players.get()).sum()
            }
            Input::Relay(..) => self.outputs.lock().players.into(),
            Input::Playback(_) => 0,
        };
        let map =
            server.map().filter(|_| players > 0 && console.cvars()["tv_autorecord"].as_bool());
        let note =
            self.recordings.follow_auto(map.map(|map| map.name()), console.dir(), &self.outputs);
        note.inspect(|note| console.print(note));
    }

    fn doubt_about(&self, cvars: &Cvars) -> Option<&'static str> {
        let is_set = |name: &str| cvars[name].as_password().is_some();
        match self.input {
            Input::Relay(..) if !is_set("tv_relaypassword") => {
                Some("this relay waits for a tv_relaypassword.")
            }
            Input::Game if !cvars["tv_live"].as_bool() => None,
            _ => (is_set("sv_password") && cvars["tv_password"].as_str().is_empty()).then_some(
                "sv_password does not keep spectators out. Set tv_password, or set it to none.",
            ),
        }
    }

    fn finish(&mut self, server: &Server, console: &mut ServerConsole) {
        let deadline = Instant::now() + LAST_WRITES;
        let wait_until = |is_done: &mut dyn FnMut() -> bool| {
            while !is_done() && Instant::now() < deadline {
                thread::sleep(Duration::from_millis(5));
            }
        };
        wait_until(&mut || server.shared().captures.receiver().is_empty());
        if matches!(std::mem::replace(&mut self.input, Input::Game), Input::Relay(..)) {
            self.outputs.push(Origin::Feed, &Record::end());
        }
        self.recordings.stop_quietly(&self.outputs);
        wait_until(&mut || {
            self.recordings.poll(&self.outputs).iter().for_each(|line| console.print(line));
            !self.recordings.has_open_files()
        });
        if self.recordings.has_open_files() {
            console.print("The recording is cut short: the disk has not taken its end in time.");
        }

        let delay = self.outputs.lock().log.as_ref().map_or(Duration::ZERO, |(_, log)| log.delay);
        if self.feed.take().is_some_and(|feed| !feed.relays().is_empty()) && !delay.is_zero() {
            console.print(format!(
                "Feeding relays the last {delay:?} before the end. A signal cuts that short."
            ));
        }
    }
}

impl Extension for Tv {
    fn register(registrar: &mut Registrar<'_, Self>) {
        let registrar = &mut registrar.yielding();
        commands::register(registrar);
        for cvar in [
            Cvar::switch(
                "tv_enable",
                false,
                "Feeds relays on `tv_port`. It needs `tv_relaypassword`.",
            ),
            Cvar::number("tv_port", 27020, "The TCP port for relays; 0 picks a free one.")
                .within(0..=65_535),
            Cvar::text(
                "tv_relaypassword",
                "",
                "The password of a feed, on its server and on its relays.",
            )
            .with(Flags::PROTECTED | Flags::DONT_RECORD),
            Cvar::number(
                "tv_delay",
                30,
                "Seconds that a game's feed is held back. A relay adds none.",
            )
            .within(0..=300),
            Cvar::switch("tv_autorecord", false, "Records each level while it has players."),
            Cvar::switch(
                "tv_showhidden",
                false,
                "The next `playmatch` also shows what the game hides from spectators.",
            ),
        ] {
            registrar.cvar(cvar);
        }
    }

    fn handle(
        &mut self,
        event: &ControlEvent<'_>,
        server: &mut Server,
        console: &mut ServerConsole,
    ) {
        match event {
            ControlEvent::LevelStarted(_) => {
                self.recordings.is_auto_held = false;
                if server.is_settled() && server.replay().is_none() {
                    self.set_input(Input::Game);
                }
            }
            ControlEvent::Shutdown => self.finish(server, console),
            _ => {}
        }
    }

    fn poll(&mut self, server: &mut Server, console: &mut ServerConsole) {
        self.background.resume(console);
        let record = self.waiting_record.take_if(|_| !server.shared().captures.has_old_level());
        let notes = self.notes.1.try_iter().chain(self.recordings.poll(&self.outputs));
        notes.for_each(|line| console.print(line));
        if let Some((job, name)) = record {
            let outcome = self.recordings.start(&name, console.dir(), &self.outputs);
            console.resume(job, &outcome.unwrap_or_else(|problem| problem));
        }
        self.follow_relay(server, console);
        if let Input::Playback(playback) = &mut self.input
            && playback.poll(server)
        {
            console.print(format!("{} has ended. match_seek goes back in it.", playback.name));
            server.order(Order::Say("That is the end of the recording.".into()));
        }
    }

    fn settle(&mut self, server: &mut Server, console: &mut ServerConsole) {
        // Until the config has run, the cvars may be only half set.
        if !server.is_settled() {
            return;
        }
        self.follow_feed_cvars(console);
        self.follow_autorecord(server, console);
        if let Input::Relay(relay, _) = &self.input {
            relay.set_password(console.cvars()["tv_relaypassword"].as_password());
        }
        let doubt = self.doubt_about(console.cvars());
        if std::mem::replace(&mut self.doubt, doubt) != doubt {
            doubt.inspect(|doubt| console.print(format!("Warning: {doubt}")));
        }
        server.set_capturing(self.feed.is_some() || self.recordings.path().is_some());
    }
}
