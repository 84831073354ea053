//! The client that decodes everything.

use std::io::{self, Seek, Write};
use std::sync::Arc;
use std::time::Duration;

use headwater_physics::map::Map;
use headwater_protocol::RESTART_REASON;
use headwater_protocol::channel::Scratch;
use headwater_protocol::time::Time;
use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::BitReader;
use headwater_protocol::wire::message::{ClientMessage, NetMessage, ServerMessage, SignonState};
use headwater_protocol::wire::usercmd::UserCommand;

use super::connection::{BufferTooSmall, CannotSend, Connection, Observer, check_text};
use super::prediction::{Prediction, Predictor};
use super::recorder::Recorder;
use super::{
    Config, DisconnectReason, DistantPlayer, Encryption, Event, HandshakeError, MAX_DATAGRAM_BYTES,
    NetStats, Pose, RequestError, RequestValue, ServerKey, World, request,
};

/// After a restart each client waits for a time in this range, so that a crowd comes back spread out.
const RETURN_WAIT_MS: std::ops::Range<u64> = 500..3500;

/// One connection to a server, free of I/O.
///
/// Give it each of the server's datagrams with [`handle_datagram`](Self::handle_datagram). Once it is
/// [in the game](Self::is_in_game), give it one command for each tick with
/// [`queue_command`](Self::queue_command). Send what [`poll_transmit`](Self::poll_transmit) writes,
/// and drain [`poll_event`](Self::poll_event). It follows level changes, and a restart that the
/// server announces, by itself. To connect again otherwise, make another.
#[derive(Debug)]
pub struct Client {
    pub(super) connection: Connection,
    scratch: Box<Scratch>,
    replica: Replica,
    config: Config,
    /// The last state for which an event was queued.
    announced: SignonState,
}

/// All that the server's messages feed.
#[derive(Debug)]
struct Replica {
    world: World,
    predictor: Option<Predictor>,
    recorder: Option<Recorder>,
}

impl Observer for Replica {
    fn observe(&mut self, message: &ServerMessage<'_>) -> Result<(), WireError> {
        self.world.apply(message)?;
        match (message, &mut self.predictor) {
            (ServerMessage::PacketEntities(_), Some(predictor)) => predictor.reconcile(&self.world),
            (ServerMessage::Net(NetMessage::SetConVar(_)), Some(predictor)) => {
                predictor.read_cvars(&self.world);
            }
            (ServerMessage::ServerInfo(_), _) => self.predictor = None,
            _ => {}
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.note(message, &self.world);
        }
        Ok(())
    }

    fn has_snapshot(&self, tick: i32) -> bool {
        self.world.decoder.history().iter().rev().any(|snapshot| snapshot.tick == tick)
    }

    fn end_packet(&mut self) {
        if let Some(recorder) = &mut self.recorder {
            recorder.end_packet();
        }
    }
}

impl Client {
    /// A client whose first datagram asks for a challenge.
    pub fn new(config: Config) -> Self {
        let mut world = World::remembering(config.interpolation);
        world.events.push(Event::BeginConnect { source_tag: config.source_tag.clone() });
        let mut client = Self {
            connection: Connection::new(&config),
            scratch: Box::default(),
            replica: Replica { world, predictor: None, recorder: None },
            config,
            announced: SignonState::Challenge,
        };
        client.announce();
        client
    }

    /// Takes a datagram from the server's address. Stray and damaged ones are ignored.
    pub fn handle_datagram(&mut self, now: Time, datagram: &[u8]) {
        self.connection.handle_datagram(now, datagram, &mut self.scratch, &mut self.replica);
        if let Some(DisconnectReason::ByServer(reason)) = self.disconnect_reason()
            && reason == RESTART_REASON
            && self.config.follows_restarts
        {
            self.follow_restart(now);
        }
        if self.config.spectate && !self.world().map().is_empty() && !self.world().info.is_source_tv
        {
            self.connection.back_out(HandshakeError::NoSpectators);
        }
        self.announce();
    }

    #[cold]
    fn follow_restart(&mut self, now: Time) {
        // What the server has proved once, it has to prove again.
        if let Some(server) = self.server_key() {
            self.config.encryption = Encryption::Required;
            self.config.server_key =
                (!server.is_temporary).then_some(server.key).or(self.config.server_key);
        }
        self.config.seed = self.config.seed.map(|seed| fastrand::Rng::with_seed(seed).u64(..));
        let random = self.config.seed.or(getrandom::u64().ok()).unwrap_or_default();
        let wait = Duration::from_millis(fastrand::Rng::with_seed(random).u64(RETURN_WAIT_MS));
        self.connection = self.connection.successor(&self.config, now + wait);

        let Replica { world, predictor, recorder } = &mut self.replica;
        recorder.iter_mut().for_each(Recorder::end_level);
        let mut events = std::mem::take(&mut world.events);
        events.push(Event::Print("The server is restarting. Joining again...\n".into()));
        events.push(Event::BeginConnect { source_tag: self.config.source_tag.clone() });
        (*world, *predictor) = (World::remembering(self.config.interpolation), None);
        world.events = events;
        self.announced = SignonState::Challenge;
    }

    /// Writes the next datagram for the server and returns its length, if there is anything to send:
    /// commands, a step of connecting, an acknowledgement or a keep-alive. Timeouts are noticed here.
    pub fn poll_transmit(
        &mut self,
        now: Time,
        out: &mut [u8; MAX_DATAGRAM_BYTES],
    ) -> Option<usize> {
        self.poll_transmit_slice(now, out).expect("no setting exceeds MAX_DATAGRAM_BYTES")
    }

    /// [`poll_transmit`](Self::poll_transmit) for a buffer of any length from
    /// [`Config::datagram_bytes`] up. With a shorter one, nothing is written and nothing is lost.
    pub fn poll_transmit_slice(
        &mut self,
        now: Time,
        out: &mut [u8],
    ) -> Result<Option<usize>, BufferTooSmall> {
        let needed = self.connection.routable();
        let out = out.get_mut(..needed).ok_or(BufferTooSmall { needed })?;
        let len = self.connection.poll_transmit(now, out);
        self.announce();
        Ok(len)
    }

    /// When to call [`poll_transmit`](Self::poll_transmit) at the latest. `None` once all is over.
    pub fn due(&self) -> Option<Time> {
        self.connection.due()
    }

    /// The oldest event not yet polled. At most 1,024 wait.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.replica.world.events.pop()
    }

    /// Queues one tick of input for the next datagram, predicts it, and returns its number.
    ///
    /// `command.number` is filled in, and so is `command.tick` if it is 0. The command is refused
    /// outside the game, and while 15 wait to be sent.
    pub fn queue_command(&mut self, now: Time, command: UserCommand) -> Option<u32> {
        let command = self.connection.queue_command(now, command)?;
        if let Some(predictor) = &mut self.replica.predictor {
            predictor.predict(command);
        }
        Some(command.number)
    }

    /// Sends a console command, such as `say hello` or `kill`, reliably. One with a zero byte is
    /// refused, since the wire would cut it there.
    pub fn send_command(&mut self, text: &str) -> Result<(), CannotSend> {
        self.connection.send_command(text)
    }

    /// Sends one of the game's [`requests`](World::requests), reliably and in order with commands.
    pub fn send_request(
        &mut self,
        name: &str,
        values: &[RequestValue],
    ) -> Result<(), RequestError> {
        if !self.is_in_game() {
            return Err(CannotSend.into());
        }
        let bytes = request::encode(self.world(), name, values)?;
        Ok(self.connection.send_reliable(&ClientMessage::KeyValues(BitReader::new(&bytes)))?)
    }

    /// Changes a setting that the server knows, such as `name`, `rate`, `cl_interp`,
    /// `cl_distant` or `net_maxroutable`.
    pub fn set_user_info(&mut self, name: &str, value: &str) -> Result<(), CannotSend> {
        check_text(name).and(check_text(value))?;
        self.connection.set_user_info(name, value)?;
        self.config.set_user_info(name, value);
        self.replica.world.memory = self.config.interpolation;
        self.connection.set_routable(self.config.datagram_bytes);
        Ok(())
    }

    /// Replaces [`Config::ticket`] for the time when the server restarts, as the first may have
    /// expired by then.
    pub fn renew_ticket(&mut self, ticket: &str) {
        ticket.clone_into(&mut self.config.ticket);
    }

    /// Ends the connection. The next [`poll_transmit`](Self::poll_transmit) tells the server.
    pub fn disconnect(&mut self) {
        self.connection.leave();
        self.announce();
    }

    /// How far the client has come. [`SignonState::None`] means that the connection is over.
    pub fn state(&self) -> SignonState {
        self.connection.state()
    }

    /// Whether snapshots arrive and commands are accepted.
    pub fn is_in_game(&self) -> bool {
        self.state() == SignonState::Full
    }

    /// Why the connection is over, if it is.
    pub fn disconnect_reason(&self) -> Option<&DisconnectReason> {
        self.connection.disconnect_reason()
    }

    /// The key that the server has proved, once it has accepted a sealed connection. Unless it is
    /// temporary, keep it for the next [`Config::server_key`].
    pub fn server_key(&self) -> Option<ServerKey> {
        self.connection.server_key()
    }

    /// Ping, loss and traffic.
    pub fn stats(&self) -> NetStats {
        self.connection.stats()
    }

    /// What the client can see.
    pub fn world(&self) -> &World {
        &self.replica.world
    }

    /// The server tick, with its fraction, at which to draw others at `now`. It is the tick that lag
    /// compensation goes back to for a command queued at `now`, give or take half a tick.
    pub fn render_tick(&self, now: Time) -> f64 {
        let clock = self.connection.clock();
        let delay = (self.config.interpolation.as_secs_f32() / clock.interval()).round();
        clock.tick_at(now) - f64::from(delay)
    }

    /// Where the entity `index` appears at `now`.
    pub fn pose(&self, index: u16, now: Time) -> Option<Pose> {
        self.world().pose_at(index, self.render_tick(now))
    }

    /// The players beyond the view as they appear at `now`, the nearest first.
    pub fn distant_players(&self, now: Time) -> Vec<DistantPlayer> {
        self.world().distant_players_at(self.render_tick(now))
    }

    /// Turns prediction on for this level. Call it after each [`Event::LevelLoading`]. Returns false,
    /// and does nothing, unless `map` is the server's by its digest.
    pub fn predict_on(&mut self, map: Arc<Map>) -> bool {
        let matches = map.md5() == self.world().info.map_md5;
        if matches {
            self.replica.predictor =
                Some(Predictor::new(map, &self.config.movements, self.world()));
        }
        matches
    }

    /// The map that [`predict_on`](Self::predict_on) was given for this level. Once the client is
    /// in a game with [dynamic brushes](World::has_dynamic_brushes), it is without those.
    pub fn map(&self) -> Option<&Arc<Map>> {
        self.replica.predictor.as_ref().map(Predictor::map)
    }

    /// The player's own place, before the server confirms it. Needs [`predict_on`](Self::predict_on),
    /// and the game's [`movement`](World::movement) if it has its own.
    pub fn prediction(&self) -> Option<Prediction> {
        self.replica.predictor.as_ref()?.prediction()
    }

    /// Records a demo into an empty `sink`, such as a file, from the next full update, which the
    /// client now asks for, to the end of the level. An earlier recording is ended.
    pub fn record(&mut self, sink: impl Write + Seek + Send + 'static) {
        self.replica.recorder = Some(Recorder::new(Box::new(sink), self.config.name.clone()));
        self.connection.request_full_update();
    }

    /// Whether a recording was asked for and goes on.
    pub fn is_recording(&self) -> bool {
        self.replica.recorder.as_ref().is_some_and(|recorder| !recorder.has_ended())
    }

    /// Ends the recording, if one was asked for, and returns its length or the first write error.
    pub fn stop_recording(&mut self) -> Option<io::Result<Duration>> {
        let header = self.replica.recorder.take()?.finish();
        Some(header.map(|header| Duration::try_from_secs_f32(header.seconds).unwrap_or_default()))
    }

    fn announce(&mut self) {
        let (before, state) = (self.announced, self.state());
        self.announced = state;
        let event = match (before, state, self.disconnect_reason()) {
            _ if before == state => return,
            (_, _, Some(reason)) => Event::Disconnected(reason.clone()),
            (SignonState::Challenge, ..) => Event::Connected,
            (_, SignonState::Full, _) => Event::InGame,
            _ => return,
        };
        self.replica.world.events.push(event);
    }
}
