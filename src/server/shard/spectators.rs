//! A shard's spectators: what they may type, and their cameras as the viewers of a tick.

use glam::Vec3;
use headwater_protocol::wire::message::NetMessage;
use headwater_protocol::wire::user_message::SayText2;

use super::client::{Client, ClientState};
use super::client_table::ClientTable;
use super::served_level::ServedLevel;
use crate::replication::MAX_VIEW_SIZE;
use crate::server::settings::Settings;
use crate::server::stats::{Refusal, ShardStats};
use crate::tv::camera::{Camera, CameraRequest, Sight};
use crate::tv::camera_props::CameraProps;
use crate::world::frame::Frame;
use crate::world::groups::Membership;
use crate::world::notice::{ByLane, Lane};
use crate::world::setup::PLAYER_CLASS;
use crate::world::spatial::NO_CLUSTER;
use crate::world::viewers::{Pins, Viewer, Viewers};

pub const GREETING: &str =
    "You are watching. Attack follows a player, jump flies, and `spectate NAME` finds one.\n";
pub const ADVICE_FOR_PLAYERS: &str = "To watch, join again with cl_spectate 1.\n";
const OVERVIEW_VIEW_SIZE: usize = 16;
/// A spectator that is this far behind misses the console's chat.
const MAX_BACKLOG_BYTES: usize = 8 << 10;

/// Why `client` cannot be in this level, if it cannot.
pub fn objection(
    client: &Client,
    level: &ServedLevel,
    settings: &Settings,
) -> Option<&'static str> {
    match (client.is_spectator, level.is_replay()) {
        (false, true) => Some("The server now shows a broadcast. Join again to watch it."),
        (true, false) if !settings.tv.is_live => Some(Refusal::NotLive.reason()),
        _ => None,
    }
}

/// The most players in the near view of a spectator, and in its distant layer. Over a large crowd
/// nobody is near, so the layer gets the room that they would take.
pub fn limits(client: &Client, frame: &Frame, settings: &Settings) -> (usize, u16) {
    let distant = if client.wants_distant { settings.tv.distant_players } else { 0 };
    let is_overview = client.cold.camera.as_ref().is_some_and(|camera| camera.is_overview());
    let is_all_far = is_overview && distant > 0 && frame.player_index.len() > MAX_VIEW_SIZE;
    (
        if is_all_far { settings.view_size.min(OVERVIEW_VIEW_SIZE) } else { settings.view_size },
        distant,
    )
}

/// Runs a spectator's command. Returns false if it is none of the camera's.
pub fn run_command(client: &mut Client, name: &str, tail: &str) -> bool {
    let request = match (name.to_ascii_lowercase().as_str(), tail) {
        ("spectate" | "spec_fly", "") => Ok(CameraRequest::Fly),
        ("spectate" | "spec_player", name) if !name.is_empty() => {
            Ok(CameraRequest::Follow(name.to_owned()))
        }
        ("spec_player", _) => Err("Usage: spec_player NAME\n"),
        ("spec_fly" | "setpos", place) => {
            point(place).map(CameraRequest::FlyFrom).ok_or("Usage: spec_fly [X Y Z]\n")
        }
        ("spec_next", _) => Ok(CameraRequest::Next),
        ("spec_prev", _) => Ok(CameraRequest::Previous),
        ("spec_overview", _) => Ok(CameraRequest::Overview),
        ("say" | "say_team", _) => Err("Spectators cannot chat.\n"),
        _ => return false,
    };
    match request {
        Ok(request) => {
            client.cold.camera.get_or_insert_with(|| Camera::new().into()).request(request)
        }
        Err(answer) => client.print(answer),
    }
    true
}

fn point(text: &str) -> Option<Vec3> {
    let numbers: Vec<f32> =
        text.split_whitespace().map(|it| it.parse().ok()).collect::<Option<_>>()?;
    Some(Vec3::from_array(numbers.try_into().ok()?))
}

/// Chat from the console, where no game is there to pass it on.
pub fn say(clients: &mut ClientTable, text: &str, stats: &ShardStats) {
    let message = SayText2 { sender: 0, is_team: false, name: "Console".into(), text: text.into() };
    let mut missed = ByLane::default();
    for client in clients.list.iter_mut().filter(|it| matches!(it.state, ClientState::InGame(_))) {
        match client.channel.backlog() < MAX_BACKLOG_BYTES {
            true => client.queue(|out| message.write(out)),
            false => missed[Lane::Chat as usize] += 1,
        }
    }
    stats.count_dropped_notices(missed);
}

pub struct Cameras {
    pub viewers: Viewers,
    /// For the running level, once it has had a spectator.
    props: Option<CameraProps>,
}

impl Cameras {
    pub fn new(slots: usize) -> Self {
        Self { viewers: Viewers::new(slots), props: None }
    }

    pub fn end_level(&mut self) {
        self.viewers.clear();
        self.props = None;
    }

    /// Moves every camera for the level's latest frame.
    pub fn update(
        &mut self,
        clients: &mut ClientTable,
        level: &ServedLevel,
        seconds_per_tick: f32,
    ) {
        self.viewers.clear();
        if clients.spectators() == 0 {
            return;
        }
        let (header, groups) = (&level.offer.header, level.offer.spectator_groups);
        let props = self.props.get_or_insert_with(|| CameraProps::new(header.class(PLAYER_CLASS)));
        level.with_frame(|frame| {
            let sight = Sight { frame, groups, area: header.area, seconds_per_tick };
            for client in clients
                .list
                .iter_mut()
                .filter(|it| it.is_spectator && it.state.in_world().is_some())
            {
                update_camera(client, sight, props, &mut self.viewers);
            }
        });
    }
}

fn update_camera(
    client: &mut Client,
    sight: Sight<'_>,
    props: &CameraProps,
    viewers: &mut Viewers,
) {
    let slot = client.slot();
    let camera = client.cold.camera.get_or_insert_with(|| Camera::new().into());
    let (answer, news) = (camera.update(sight), camera.take_news());

    let pins = camera.pinned.map(|id| Pins::from_iter([id]));
    let viewer = Viewer {
        id: sight.frame.ids.camera(),
        slot,
        origin: camera.origin,
        // It may be anywhere, also inside a wall.
        cluster: NO_CLUSTER,
        props: props.encode(camera, &mut viewers.arena),
        has_handles: false,
        groups: Membership::always(sight.groups),
        relevance_changed: camera.pinned_at,
        forced_angles: camera.forced_angles,
        pins: viewers.add_pins(pins.as_ref()),
    };
    viewers.push(viewer);

    if let Some(message) = news.map(NetMessage::SetConVar) {
        client.queue(|out| message.write(out));
    }
    answer.inspect(|answer| client.print(&format!("{answer}\n")));
}
