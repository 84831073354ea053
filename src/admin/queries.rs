//! Keeps the gate's answers to server browsers fresh.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::time::Time;
use headwater_protocol::wire::query::Player;

use crate::console::{Cvar, Cvars, Flags};
use crate::server::control::{ControlEvent, Extension, Registrar, Server};
use crate::server::gate::{Description, QueryReplies};
use crate::server::link::Report;

/// Scores and times change without an event, so replies are rebuilt at least this often.
const MAX_AGE: Duration = Duration::from_secs(1);

/// The same after a join, a leave or a change of name. It bounds how often the roster is read.
const MAX_AGE_AFTER_CHANGE: Duration = Duration::from_millis(100);

/// No Steam game has this id, and qstat joins split replies only if its low byte is 0x80 or more.
const DEFAULT_APP_ID: u32 = 0xFFFF;

pub fn register(registrar: &mut Registrar<'_, impl Extension>) {
    for cvar in [
        Cvar::text("sv_tags", "", "Comma-separated tags for server browsers.").with(Flags::NOTIFY),
        Cvar::text("sv_contact", "", "How to reach the operator.").with(Flags::NOTIFY),
        Cvar::number("sv_visiblemaxplayers", -1, "Slots to advertise, if above 0."),
        Cvar::number("sv_appid", DEFAULT_APP_ID, "Steam app id that server browsers are told.")
            .within(0..=0xFF_FFFF),
        Cvar::text("sv_gamefolder", "headwater", "Game folder that clients and browsers are told."),
        Cvar::text("sv_gamedescription", "", "Game name for browsers. Empty is the game's own."),
        Cvar::text("sv_region", "-1", "Accepted and ignored: the server is on no master list.")
            .with(Flags::IGNORED),
    ] {
        registrar.cvar(cvar);
    }
}

#[derive(Default)]
pub struct QueryRefresher {
    built: Time,
    due: Time,
}

impl QueryRefresher {
    pub fn handle_event(&mut self, event: &ControlEvent<'_>) {
        use Report::{Connected, Disconnected, Renamed};
        match event {
            ControlEvent::CvarChanged(_) | ControlEvent::LevelStarted(_) => self.due = Time::ZERO,
            ControlEvent::Report(Connected(_) | Disconnected { .. } | Renamed { .. }) => {
                self.due = self.due.min(self.built + MAX_AGE_AFTER_CHANGE);
            }
            _ => {}
        }
    }

    pub fn refresh(&mut self, server: &mut Server, cvars: &Cvars, port: u16) {
        if server.now() >= self.due
            && let Some(description) = describe(server, cvars, port)
        {
            server.gate_mut().replies = Arc::new(QueryReplies::new(&description));
            (self.built, self.due) = (server.now(), server.now() + MAX_AGE);
        }
    }
}

/// `None` before the first map.
fn describe(server: &Server, cvars: &Cvars, port: u16) -> Option<Description> {
    let map = server.map()?.name().to_owned();
    let text_or = |name: &str, fallback: &str| match cvars[name].as_str() {
        "" => fallback.to_owned(),
        text => text.to_owned(),
    };
    // On a relay, whoever comes from a browser is a spectator.
    let (roster, is_replay) = (&server.shared().roster, server.replay().is_some());
    let mut rows: Vec<_> =
        if is_replay { roster.rows().collect() } else { roster.players().collect() };
    rows.sort_by_key(|(_, status)| Reverse(status.score));
    let players = rows.iter().take(u8::MAX.into()).map(|(player, status)| Player {
        name: player.profile.name.clone(),
        score: status.score,
        seconds: (server.now() - player.connected_at).as_secs_f32(),
    });
    let rule = |cvar: &Cvar| (cvar.name().to_owned(), cvar.public_value().to_owned());
    Some(Description {
        name: text_or("hostname", server.description()),
        map,
        folder: cvars["sv_gamefolder"].as_str().to_owned(),
        description: text_or("sv_gamedescription", server.description()),
        version: text_or("sv_version", env!("CARGO_PKG_VERSION")),
        app_id: cvars["sv_appid"].as_u32(),
        port: Some(port),
        dedicated: server.shared().dedicated,
        password: cvars[if is_replay { "tv_password" } else { "sv_password" }]
            .as_password()
            .is_some(),
        tags: tags(cvars),
        player_count: rows.len(),
        bot_count: rows.iter().filter(|(player, _)| player.profile.is_bot).count(),
        max_players: advertised_slots(server, cvars),
        players: players.collect(),
        rules: cvars.flagged(Flags::NOTIFY).map(rule).collect(),
    })
}

fn advertised_slots(server: &Server, cvars: &Cvars) -> usize {
    match cvars["sv_visiblemaxplayers"].as_u32() {
        _ if server.replay().is_some() => cvars["tv_maxclients"].as_u32() as usize,
        0 => server.shared().max_players,
        visible => visible as usize,
    }
}

/// `sv_tags`, tidied: configs also write `sv_tags "a", "b"`.
pub fn tags(cvars: &Cvars) -> String {
    let tags = cvars["sv_tags"].as_str().split(',').map(|tag| tag.trim_matches([' ', '"']));
    tags.filter(|tag| !tag.is_empty()).collect::<Vec<_>>().join(",")
}
