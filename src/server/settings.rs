//! The cvars that shards read, as one immutable value.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::wire::datagram::DEFAULT_ROUTABLE;

use crate::world::settings::WorldSettings;

/// What the control thread sends to the shards whenever a cvar changes.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub world: WorldSettings,
    /// `hostname`.
    pub hostname: String,
    /// The message of the day, or nothing.
    pub motd: Arc<str>,
    /// `sv_viewsize`, 0 to 254.
    pub view_size: usize,
    /// `sv_distantplayers`.
    pub distant_players: u16,
    /// `sv_timeout`: silence after which a client in the game is dropped.
    pub timeout: Duration,
    /// `sv_signon_timeout`: the time that a client has to get into the game, however much it sends.
    pub signon_timeout: Duration,
    /// `sv_minrate` to `sv_maxrate`, in bytes a second. The end wins where they cross.
    pub rate: RangeInclusive<f32>,
    /// `sv_minupdaterate` to `sv_maxupdaterate`. The end wins where they cross.
    pub update_rate: RangeInclusive<f32>,
    /// The longest datagram to a client: the lesser of `net_maxroutable` and `sv_maxroutable`.
    pub max_routable: usize,
    /// `sv_quota_stringcmdspersecond`.
    pub string_commands_per_second: u32,
    /// `sv_namechange_cooldown_seconds`.
    pub name_change_cooldown: Duration,
    pub tv: TvSettings,
    /// Every replicated cvar, as name and value, always in the same order.
    pub replicated: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TvSettings {
    /// `tv_live`.
    pub is_live: bool,
    /// `tv_name`, or nothing.
    pub name: String,
    /// `tv_maxrate`, or 0.
    pub max_rate: f32,
    /// `tv_distantplayers`.
    pub distant_players: u16,
    /// `tv_snapshotrate`, while a recording or a feed has a use for frames.
    pub capture_rate: Option<f32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            world: WorldSettings::default(),
            hostname: String::new(),
            motd: Arc::default(),
            view_size: 64,
            distant_players: 1024,
            timeout: Duration::from_secs(65),
            signon_timeout: Duration::from_secs(120),
            rate: 3500.0..=f32::INFINITY,
            update_rate: 10.0..=1000.0,
            max_routable: DEFAULT_ROUTABLE,
            string_commands_per_second: 40,
            name_change_cooldown: Duration::from_secs(30),
            replicated: Vec::new(),
            tv: TvSettings::default(),
        }
    }
}
