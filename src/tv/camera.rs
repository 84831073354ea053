//! A spectator's viewpoint: above the crowd, flying, or with a player.

use glam::Vec3;
use headwater_physics::heading;
use headwater_physics::movement::{eye_angles, fly};
use headwater_protocol::props::spectating;
use headwater_protocol::wire::usercmd::{UserCommand, buttons};

use crate::world::frame::Frame;
use crate::world::id::EntityId;
use crate::world::profile::Profile;
use crate::world::spatial::within_world;
use crate::world::viewers::ForcedAngles;

/// Finding a player reads them all, so one spectator does that only this often.
const SEARCH_SECONDS: f32 = 0.25;
/// Above the feet of a followed player. A flight begins there.
const EYE_HEIGHT: f32 = 64.0;
/// A small map is looked at from as far as one of this width.
const MIN_OVERVIEW_WIDTH: f32 = 1500.0;

/// Where a spectator asks to be.
#[derive(Clone, Debug, PartialEq)]
pub enum CameraRequest {
    Overview,
    Fly,
    FlyFrom(Vec3),
    /// A name, a part of one, or `#` and a user id.
    Follow(String),
    /// The player in the next slot. One who follows nobody gets the player that it looks at.
    Next,
    Previous,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Overview,
    Flying,
    /// By these two, since a replay gives a player another id after some seeks.
    Following {
        slot: u32,
        user_id: u16,
    },
}

/// The world as the spectators of a level may see it.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    pub frame: &'a Frame,
    pub groups: u64,
    /// What the overview takes in.
    pub area: (Vec3, Vec3),
    pub seconds_per_tick: f32,
}

impl<'a> Sight<'a> {
    /// A spectator cannot tell a hidden player from one who has left.
    fn player(&self, slot: u32) -> Option<&'a Profile> {
        let profile = self.frame.user_info.profile(slot)?;
        self.frame.masks.shows(slot, self.groups).then_some(profile)
    }

    fn players(self) -> impl DoubleEndedIterator<Item = (u32, &'a Profile)> + Clone {
        (0..self.frame.user_info.slots() as u32)
            .filter_map(move |slot| Some((slot, self.player(slot)?)))
    }

    fn named(self, text: &str) -> Option<(u32, &'a Profile)> {
        let user_id = text.strip_prefix('#').and_then(|digits| digits.parse().ok());
        let lower = text.to_lowercase();
        let exact = self.players().find(|(_, it)| it.name == text || Some(it.user_id) == user_id);
        let partial = self.players().filter(|(_, it)| it.name.to_lowercase().contains(&lower));
        exact.or_else(|| partial.min_by_key(|(_, it)| it.name.len()))
    }
}

pub struct Camera {
    pub origin: Vec3,
    pub angles: Vec3,
    pub last_command: u32,
    pub packets_lost: u16,
    pub forced_angles: ForcedAngles,
    /// The followed player, while it can be seen, and the last tick in which that changed.
    pub pinned: Option<EntityId>,
    pub pinned_at: u32,
    mode: Mode,
    /// What the client was last told.
    told: Option<Mode>,
    buttons: u32,
    /// The latest one wins.
    request: Option<CameraRequest>,
    next_search: u32,
}

impl Camera {
    pub fn new() -> Self {
        Self {
            origin: Vec3::ZERO,
            angles: Vec3::ZERO,
            last_command: 0,
            packets_lost: 0,
            forced_angles: ForcedAngles::default(),
            pinned: None,
            pinned_at: 0,
            mode: Mode::Overview,
            told: None,
            buttons: 0,
            request: Some(CameraRequest::Overview),
            next_search: 0,
        }
    }

    pub fn is_overview(&self) -> bool {
        self.mode == Mode::Overview
    }

    pub fn request(&mut self, request: CameraRequest) {
        self.request = Some(request);
    }

    /// A camera affects nobody, so commands run as they come.
    pub fn run_command(&mut self, command: &UserCommand, seconds_per_tick: f32) {
        (self.last_command, self.angles) = (command.number, eye_angles(command.angles));
        let pressed = command.buttons & !std::mem::replace(&mut self.buttons, command.buttons);
        let requests = [
            (buttons::ATTACK, CameraRequest::Next),
            (buttons::ATTACK2, CameraRequest::Previous),
            (buttons::JUMP, CameraRequest::Fly),
            (buttons::RELOAD, CameraRequest::Overview),
        ];
        if let Some((_, request)) = requests.into_iter().find(|(button, _)| pressed & button != 0) {
            self.request(request);
        }
        if !matches!(self.mode, Mode::Following { .. }) && command.movement != Vec3::ZERO {
            self.origin = fly(self.origin, command, seconds_per_tick);
            self.mode = Mode::Flying;
        }
    }

    /// Moves it for the frame's tick. Returns what to print on the spectator's console.
    pub fn update(&mut self, sight: Sight<'_>) -> Option<&'static str> {
        let frame = sight.frame;
        let request = self.request.take_if(|_| frame.tick >= self.next_search);
        let refusal = request.and_then(|request| self.grant(request, sight).err());

        let pinned = match self.mode {
            Mode::Following { slot, user_id } => {
                sight.player(slot).filter(|it| it.user_id == user_id).map(|_| frame.id(slot))
            }
            Mode::Overview | Mode::Flying => None,
        };
        if std::mem::replace(&mut self.pinned, pinned) != pinned {
            self.pinned_at = frame.tick;
        }
        let feet = pinned.map(|id| frame.positions[id.index as usize].origin);
        self.origin = feet.map_or(self.origin, |feet| within_world(feet + Vec3::Z * EYE_HEIGHT));
        refusal
    }

    fn grant(&mut self, request: CameraRequest, sight: Sight<'_>) -> Result<(), &'static str> {
        let player = match (request, self.mode) {
            (CameraRequest::Overview, _) => {
                self.look_over(sight);
                return Ok(());
            }
            (CameraRequest::Fly, _) => {
                self.mode = Mode::Flying;
                return Ok(());
            }
            (CameraRequest::FlyFrom(origin), _) => {
                (self.origin, self.mode) = (within_world(origin), Mode::Flying);
                return Ok(());
            }
            (CameraRequest::Follow(name), _) => {
                sight.named(&name).ok_or("No such player can be seen.")
            }
            (CameraRequest::Next, Mode::Following { slot, .. }) => {
                let later = sight.players().find(|&(other, _)| other > slot);
                later.or(sight.players().next()).ok_or(NOBODY)
            }
            (CameraRequest::Previous, Mode::Following { slot, .. }) => {
                let earlier = sight.players().rfind(|&(other, _)| other < slot);
                earlier.or(sight.players().next_back()).ok_or(NOBODY)
            }
            (CameraRequest::Next | CameraRequest::Previous, _) => {
                self.looked_at(sight).ok_or(NOBODY)
            }
        };
        self.next_search = sight.frame.tick + (SEARCH_SECONDS / sight.seconds_per_tick) as u32;
        let (slot, profile) = player?;
        self.mode = Mode::Following { slot, user_id: profile.user_id };
        Ok(())
    }

    /// From above the southern edge, so that a wall there hides nobody. A map reaches a little beyond
    /// its spawn points.
    fn look_over(&mut self, Sight { area: (low, high), frame, .. }: Sight<'_>) {
        let width = (high - low).truncate().max_element().max(MIN_OVERVIEW_WIDTH);
        self.origin = within_world(low.midpoint(high) + Vec3::new(0.0, -0.62, 0.68) * width);
        self.forced_angles = ForcedAngles { tick: frame.tick, pitch: 60.0, yaw: 90.0 };
        self.mode = Mode::Overview;
    }

    fn looked_at<'a>(&self, sight: Sight<'a>) -> Option<(u32, &'a Profile)> {
        let pitch = heading(self.angles.x);
        let way = (heading(self.angles.y) * pitch.x).extend(-pitch.y);
        let alignment = |slot: u32| {
            (sight.frame.positions[slot as usize].origin - self.origin).normalize_or_zero().dot(way)
        };
        sight.players().max_by(|a, b| alignment(a.0).total_cmp(&alignment(b.0)))
    }

    /// The cvars that tell the client what the camera does, if that has changed.
    pub fn take_news(&mut self) -> Option<Vec<(String, String)>> {
        let (mode, target) = match self.mode {
            _ if self.told.replace(self.mode) == Some(self.mode) => return None,
            Mode::Overview => (spectating::OVERVIEW, 0),
            Mode::Flying => (spectating::FLYING, 0),
            Mode::Following { user_id, .. } => (spectating::FOLLOWING, user_id),
        };
        Some(vec![
            (spectating::MODE.into(), mode.into()),
            (spectating::TARGET.into(), target.to_string()),
        ])
    }
}

const NOBODY: &str = "There is nobody to follow.";
