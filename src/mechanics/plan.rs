//! What a map says about its mechanisms. It stays the same for the whole level.

use std::sync::OnceLock;

use crate::game::{Collider, EntityId, Vec3};

pub struct Plan {
    pub parts: Vec<Part>,
    /// One for each part, once all are spawned.
    ids: OnceLock<Vec<Option<EntityId>>>,
}

impl Plan {
    pub fn new(parts: Vec<Part>) -> Self {
        Self { parts, ids: OnceLock::new() }
    }

    pub fn set_ids(&self, ids: Vec<Option<EntityId>>) {
        self.ids.get_or_init(|| ids);
    }

    pub fn id(&self, part: usize) -> Option<EntityId> {
        self.ids.get()?[part]
    }
}

/// One mechanism.
pub struct Part {
    pub kind: Kind,
    pub origin: Vec3,
    pub angles: Vec3,
    pub shape: Option<Collider>,
    /// Disabled, or locked.
    pub starts_off: bool,
    pub links: Vec<Link>,
}

impl Part {
    /// Whether clients are told of it.
    pub fn is_seen(&self) -> bool {
        matches!(self.kind, Kind::Mover(_) | Kind::Breakable { .. })
    }

    /// Whether players need to tell it that they touch it.
    pub fn minds_touch(&self) -> bool {
        match &self.kind {
            Kind::Trigger { action: Some(Action::Hurt { .. }), .. } => true,
            Kind::Trigger { wait, .. } => !self.links.is_empty() || wait.is_none(),
            Kind::Mover(mover) => mover.on_touch,
            Kind::Breakable { on_touch, .. } => *on_touch,
            Kind::Relay { .. } => false,
        }
    }
}

pub enum Kind {
    /// It fires again after `wait` seconds, and without that goes after the first time.
    Trigger {
        action: Option<Action>,
        wait: Option<f32>,
    },
    Mover(Mover),
    /// Without health, damage does not break it.
    Breakable {
        health: Option<i32>,
        on_touch: bool,
    },
    Relay {
        once: bool,
        /// It fires again while outputs still wait out their delays.
        overlaps: bool,
    },
}

/// What a trigger does to a player in it.
#[derive(Clone, Copy)]
pub enum Action {
    Teleport {
        to: Vec3,
        angles: Vec3,
    },
    /// From a landmark to a destination, which keeps the player's angles.
    Shift(Vec3),
    Hurt {
        per_second: f32,
    },
    Push(Vec3),
}

/// A door or a button. Its travel runs from 0, at rest, to 1, where it is open or pressed.
pub struct Mover {
    pub is_door: bool,
    /// How far it slides, and how many degrees it turns.
    pub slide: Vec3,
    pub turn: Vec3,
    /// From the hinge to its middle, if it swings away from who opens it.
    pub leaf: Option<Vec3>,
    pub seconds: f32,
    /// It returns by itself after this long.
    pub wait: Option<f32>,
    pub toggles: bool,
    /// It rests out of its place, and goes back into that to "open".
    pub is_reversed: bool,
    pub starts_open: bool,
    /// Nothing could open it, so it is out of the way for good.
    pub stands_open: bool,
    pub on_touch: bool,
    pub on_use: bool,
    pub on_damage: bool,
}

/// An output, with one of its targets.
pub struct Link {
    pub event: Event,
    pub target: usize,
    pub input: Input,
    pub delay: f32,
    /// How often it may fire.
    pub times: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Triggered,
    /// One more player touches it, or one fewer. Then the first, and the last.
    StartTouch,
    EndTouch,
    StartTouchAll,
    EndTouchAll,
    Opening,
    Opened,
    Closing,
    Closed,
    UsedWhileLocked,
    Damaged,
    Broken,
}

impl Event {
    pub const COUNT: usize = Self::Broken as usize + 1;

    /// The event of the output `key`, in small letters, if that kind ever has it.
    pub fn named(key: &str, kind: &Kind) -> Option<Self> {
        Self::of_key(key).filter(|event| {
            matches!(
                (event, kind),
                (Self::Triggered, Kind::Trigger { .. } | Kind::Relay { .. })
                    | (Self::StartTouch | Self::StartTouchAll, Kind::Trigger { .. })
                    | (Self::EndTouch | Self::EndTouchAll, Kind::Trigger { wait: Some(_), .. })
                    | (Self::Opening | Self::Opened | Self::Closing | Self::Closed, Kind::Mover(_))
                    | (Self::UsedWhileLocked | Self::Damaged, Kind::Mover(_))
                    | (Self::Damaged | Self::Broken, Kind::Breakable { .. })
            )
        })
    }

    fn of_key(key: &str) -> Option<Self> {
        Some(match key {
            "ontrigger" | "onhurtplayer" => Self::Triggered,
            "onstarttouch" => Self::StartTouch,
            "onendtouch" => Self::EndTouch,
            "onstarttouchall" | "ontouching" => Self::StartTouchAll,
            "onendtouchall" => Self::EndTouchAll,
            "onopen" | "onpressed" => Self::Opening,
            "onfullyopen" | "onin" => Self::Opened,
            "onclose" => Self::Closing,
            "onfullyclosed" | "onout" => Self::Closed,
            "onlockeduse" | "onuselocked" => Self::UsedWhileLocked,
            "ondamaged" | "onhealthchanged" => Self::Damaged,
            "onbreak" => Self::Broken,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    /// Enable or unlock, and the opposite.
    SwitchOn,
    SwitchOff,
    Switch,
    Open,
    Close,
    OpenOrClose,
    Press,
    Trigger,
    CancelPending,
    Break,
    Kill,
}

impl Input {
    /// What the input `name`, in small letters, means to that kind.
    pub fn named(name: &str, kind: &Kind) -> Option<Self> {
        use Kind::{Breakable, Mover, Relay, Trigger};
        Some(match (name, kind) {
            ("kill" | "killhierarchy", _) => Self::Kill,
            ("enable", Trigger { .. } | Relay { .. }) | ("unlock", Mover(_)) => Self::SwitchOn,
            ("disable", Trigger { .. } | Relay { .. }) | ("lock", Mover(_)) => Self::SwitchOff,
            ("toggle", Trigger { .. } | Relay { .. }) => Self::Switch,
            ("open" | "pressin", Mover(_)) => Self::Open,
            ("close" | "pressout", Mover(_)) => Self::Close,
            ("toggle", Mover(_)) => Self::OpenOrClose,
            ("press" | "use", Mover(_)) => Self::Press,
            ("trigger", Relay { .. }) => Self::Trigger,
            ("cancelpending", Relay { .. }) => Self::CancelPending,
            ("break" | "shatter", Breakable { .. }) => Self::Break,
            _ => return None,
        })
    }
}
