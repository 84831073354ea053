//! Turns the cvars into the [`Settings`] that shards read.

use std::ops::RangeInclusive;
use std::sync::Arc;

use headwater_physics::movement::{MOVE_CVARS, MoveSettings};

use crate::console::{Cvar, Cvars, Flags};
use crate::server::rules::Rules;
use crate::server::settings::Settings;
use crate::world::chat::PlayerSet;
use crate::world::settings::{CvarValue, WorldSettings};

/// A second at the highest tick rate.
pub(super) const MAX_BANKED_TICKS: u32 = 1000;

pub(super) fn from_cvars(
    cvars: &Cvars,
    rules: &dyn Rules,
    motd: &Arc<str>,
    muted: &Arc<PlayerSet>,
) -> Settings {
    let ladders_and_water = rules.features().has_ladders_and_water;
    let mut movement = MoveSettings { ladders_and_water, ..MoveSettings::default() };
    for cvar in MOVE_CVARS {
        movement.set(cvar.name, cvars[cvar.name].as_f32());
    }
    let value = |cvar: &Cvar| CvarValue { text: cvar.as_str().to_owned(), number: cvar.as_f32() };
    // A game's cvar whose name belongs to a command reads as empty.
    let game = rules.cvars().iter().map(|spec| cvars.get(spec.name).map(value).unwrap_or_default());
    let replicated = cvars.flagged(Flags::REPLICATED);
    let hostname = Some(cvars["hostname"].as_str()).filter(|name| !name.is_empty());
    let unlag = cvars["sv_unlag"].as_bool();
    Settings {
        world: WorldSettings {
            movement,
            cheats: cvars["sv_cheats"].as_bool(),
            max_unlag_seconds: if unlag { cvars["sv_maxunlag"].as_f32() } else { 0.0 },
            max_banked_ticks: match cvars["sv_maxusrcmdprocessticks"].as_u32() {
                0 => MAX_BANKED_TICKS,
                ticks => ticks,
            },
            muted: Arc::clone(muted),
            chat_interval_seconds: cvars["sv_chat_interval"].as_f32(),
            game: game.collect(),
        },
        hostname: hostname.unwrap_or(rules.description()).to_owned(),
        motd: Arc::clone(motd),
        view_size: cvars["sv_viewsize"].as_u32() as usize,
        distant_players: cvars["sv_distantplayers"].as_u32() as u16,
        timeout: cvars["sv_timeout"].as_seconds(),
        signon_timeout: cvars["sv_signon_timeout"].as_seconds(),
        rate: limits(&cvars["sv_minrate"], &cvars["sv_maxrate"]),
        update_rate: limits(&cvars["sv_minupdaterate"], &cvars["sv_maxupdaterate"]),
        max_routable: cvars["net_maxroutable"].as_u32().min(cvars["sv_maxroutable"].as_u32())
            as usize,
        string_commands_per_second: cvars["sv_quota_stringcmdspersecond"].as_u32(),
        name_change_cooldown: cvars["sv_namechange_cooldown_seconds"].as_seconds(),
        replicated: replicated.map(|it| (it.name().to_owned(), it.as_str().to_owned())).collect(),
        ..Settings::default()
    }
}

/// A maximum of 0 is no limit.
fn limits(min: &Cvar, max: &Cvar) -> RangeInclusive<f32> {
    min.as_f32()..=if max.as_f32() > 0.0 { max.as_f32() } else { f32::INFINITY }
}
