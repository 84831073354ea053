//! What a client's handle stands for: settings that outlast a connection, and the connection.

use std::time::Duration;

use headwater_client::{
    CannotSend, Client, Config, DistantPlayer, Entity, KeyPair, Movement, PropValue, SignonState,
    Time, UserCommand,
};
use headwater_protocol::props;

use crate::error::{Error, Result};
use crate::event::{KeyedEvent, Value};
use crate::settings;
use crate::types::{
    HwCommand, HwError, HwEvent, HwKind, HwPose, HwPrediction, HwProp, HwState, HwStatus, HwText,
};

/// Names that one client may look up.
const MAX_PROPS: usize = 4096;

pub struct Session {
    config: Config,
    client: Option<Client>,
    /// The last one polled.
    pub event: KeyedEvent,
    /// By name, since a name's place in a class may change with the level or the server.
    props: Vec<String>,
}

impl Session {
    pub fn new() -> Self {
        let mut config = Config::new("player");
        // So that the player replaces its own ghost when it connects again. If the system has no
        // random numbers, connecting says so.
        config.key_pair = KeyPair::generate().ok();
        Self { config, client: None, event: KeyedEvent::NONE, props: Vec::new() }
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let mut config = self.config.clone();
        if settings::set(&mut config, name, value)?
            && let Some(client) = &mut self.client
            && client.state() != SignonState::None
        {
            client.set_user_info(name, value).map_err(|CannotSend| cannot_send(client))?;
        }
        self.config = config;
        Ok(())
    }

    pub fn add_movement<M: Movement>(&mut self) {
        self.config.add_movement::<M>();
    }

    pub fn connect(&mut self) {
        self.client = Some(Client::new(self.config.clone()));
    }

    pub fn client(&mut self) -> Result<&mut Client> {
        let idle = || HwError::State.because("The client has not been told to connect.");
        self.client.as_mut().ok_or_else(idle)
    }

    pub fn send_command(&mut self, text: &str) -> Result<()> {
        let client = self.client()?;
        client.send_command(text).map_err(|CannotSend| cannot_send(client))
    }

    pub fn queue_command(&mut self, now: Time, command: &HwCommand) -> Result<()> {
        let HwCommand { angles, movement, buttons, impulse } = *command;
        let is_finite = angles.iter().chain(&movement).all(|number| number.is_finite());
        let impulse = u8::try_from(impulse).ok().filter(|_| is_finite);
        let impulse = impulse.ok_or_else(|| {
            HwError::Argument.because("A command takes finite numbers, and an impulse up to 255.")
        })?;
        let (angles, movement) = (angles.into(), movement.into());
        let command = UserCommand { angles, movement, buttons, impulse, ..UserCommand::default() };
        let client = self.client()?;
        match client.queue_command(now, command) {
            Some(_) => Ok(()),
            None if client.is_in_game() => Err(HwError::Full.because("15 commands wait already.")),
            None => Err(HwError::State.because("The player is not in the game.")),
        }
    }

    pub fn poll_event(&mut self) -> HwEvent {
        let mut events = std::iter::from_fn(|| self.client.as_mut()?.poll_event());
        self.event = events.find_map(KeyedEvent::of).unwrap_or(KeyedEvent::NONE);
        self.event.kind
    }

    pub fn status(&self) -> HwStatus {
        let Some(client) = &self.client else {
            return HwStatus { state: HwState::Idle as i32, ..HwStatus::default() };
        };
        let (stats, world) = (client.stats(), client.world());
        let state = match client.state() {
            SignonState::None => HwState::Ended,
            SignonState::Challenge => HwState::Connecting,
            SignonState::Full => HwState::Playing,
            _ => HwState::Loading,
        };
        HwStatus {
            state: state as i32,
            may_retry: client.disconnect_reason().is_some_and(|it| it.is_temporary()).into(),
            tick: world.tick().unwrap_or(0),
            viewer: world.viewer().map_or(0, Entity::index).into(),
            tick_interval: world.tick_interval().as_secs_f64(),
            ping: stats.ping.as_secs_f64(),
            loss: stats.loss.into(),
            bytes_received: stats.bytes_received,
            bytes_sent: stats.bytes_sent,
            snapshots: stats.snapshots,
            packets_lost: stats.packets_lost,
        }
    }

    pub fn text(&mut self, which: i32) -> Result<String> {
        const MAP: i32 = HwText::Map as i32;
        const HOST_NAME: i32 = HwText::HostName as i32;
        const REASON: i32 = HwText::Reason as i32;
        const EVENT_NAME: i32 = HwText::EventName as i32;
        const PLAYER_KEY: i32 = HwText::PlayerKey as i32;
        const SECRET_KEY: i32 = HwText::SecretKey as i32;
        const SERVER_KEY: i32 = HwText::ServerKey as i32;
        const KEY_TO_REMEMBER: i32 = HwText::KeyToRemember as i32;
        let pair = self.config.key_pair.as_ref();
        Ok(match which {
            PLAYER_KEY => pair.map(|pair| pair.public().to_string()).unwrap_or_default(),
            SECRET_KEY => pair.map(KeyPair::secret_text).unwrap_or_default(),
            SERVER_KEY | KEY_TO_REMEMBER => {
                let key = self
                    .client()?
                    .server_key()
                    .filter(|it| which == SERVER_KEY || !it.is_temporary);
                key.map(|it| it.key.to_string()).unwrap_or_default()
            }
            MAP => self.client()?.world().map().to_owned(),
            HOST_NAME => self.client()?.world().host_name().to_owned(),
            REASON => {
                self.client()?.disconnect_reason().map(|it| it.to_string()).unwrap_or_default()
            }
            EVENT_NAME => self.event.name.clone(),
            _ => return Err(HwError::Argument.because(format!("{which} is no HwText."))),
        })
    }

    pub fn prediction(&mut self) -> Result<HwPrediction> {
        let none = || HwError::State.because("Nothing is predicted without a map and a snapshot.");
        let prediction = self.client()?.prediction().ok_or_else(none)?;
        Ok(HwPrediction {
            origin: prediction.origin.into(),
            velocity: prediction.velocity.into(),
            eye: prediction.eye_position.into(),
            confirmations: prediction.confirmations as u32,
            corrections: prediction.corrections as u32,
        })
    }

    /// The entities by rising index, then the distant players from the nearest on.
    pub fn poses(&mut self, now: Time) -> Result<impl Iterator<Item = HwPose>> {
        let client = &*self.client()?;
        let entities = client.world().entities().iter();
        let near = entities.filter_map(move |entity| near_pose(client, entity, now));
        Ok(near.chain(client.distant_players(now).into_iter().map(distant_pose)))
    }

    pub fn entity(&mut self, index: u32) -> Result<&Entity> {
        let world = self.client()?.world();
        let entity = index.try_into().ok().and_then(|index| world.entity(index));
        entity.ok_or_else(|| HwError::NotFound.because(format!("No entity {index} is in view.")))
    }

    pub fn find_prop(&mut self, name: &str) -> Result<usize> {
        if let Some(at) = self.props.iter().position(|known| known == name) {
            return Ok(at + 1);
        }
        if self.props.len() == MAX_PROPS {
            return Err(HwError::Full.because("Too many props have been looked up."));
        }
        self.props.push(name.to_owned());
        Ok(self.props.len())
    }

    pub fn prop(&mut self, index: u32, prop: HwProp) -> Result<Value> {
        let entity = self.entity(index)?.clone();
        let name = usize::try_from(prop).ok().and_then(|at| self.props.get(at.checked_sub(1)?));
        let name = name.ok_or_else(|| HwError::Handle.because(format!("{prop} is no prop.")))?;
        let value = match entity.prop(name) {
            // Its z may travel in a prop of its own.
            Some(PropValue::VectorXY(_)) => entity.vector(name).map(PropValue::Vector),
            value => value,
        };
        let value = value.ok_or_else(|| {
            HwError::NotFound.because(format!("{} has no prop {name:?}.", entity.class_name()))
        })?;
        Ok(Value::from(&value))
    }
}

/// The host's clock, which is in seconds from any start.
pub fn time(seconds: f64) -> Result<Time> {
    // Far beyond any clock in seconds, and short of where nanoseconds overflow.
    const MAX_SECONDS: f64 = 1e10;
    let span = (0.0..MAX_SECONDS).contains(&seconds).then(|| Duration::from_secs_f64(seconds));
    let wrong = || HwError::Argument.because(format!("{seconds} is no time in seconds."));
    span.map(|span| Time::ZERO + span).ok_or_else(wrong)
}

pub fn cannot_send(client: &Client) -> Error {
    match client.state() {
        SignonState::None | SignonState::Challenge => {
            HwError::State.because("It is not connected.")
        }
        _ => HwError::Full.because("Too much is waiting to be sent."),
    }
}

fn near_pose(client: &Client, entity: &Entity, now: Time) -> Option<HwPose> {
    let (world, index) = (client.world(), entity.index());
    let pose = client.pose(index, now)?;
    let kind = match world.viewer() {
        Some(viewer) if viewer.index() == index => HwKind::Viewer,
        _ if world.is_player(index) => HwKind::Player,
        _ => HwKind::Entity,
    };
    Some(HwPose {
        origin: pose.origin.into(),
        angles: pose.angles.into(),
        opacity: 1.0,
        user_id: world.user_id(index).unwrap_or(0),
        health: entity.int(props::HEALTH).unwrap_or(0) as i32,
        index,
        serial: entity.serial(),
        kind: kind as u8,
        tag: 0,
        flags: entity.int(props::FLAGS).unwrap_or(0) as u16,
    })
}

fn distant_pose(player: DistantPlayer) -> HwPose {
    HwPose {
        origin: player.pose.origin.into(),
        angles: player.pose.angles.into(),
        opacity: player.opacity,
        user_id: player.user_id,
        kind: HwKind::Distant as u8,
        tag: player.tag,
        ..HwPose::default()
    }
}
