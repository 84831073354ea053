//! What the console says of a client's events.

use headwater_client::{Event, GameEvent, Spectating, World};
use headwater_protocol::text::plain_text;

/// With more players in view, only the viewer's kills and deaths are printed, so that the chat
/// stays readable.
const MAX_PLAYERS_FOR_ALL_KILLS: usize = 32;

/// The line for `event`, if it deserves one. Other people's text cannot start a line of its own.
pub fn narrate(event: &Event, world: &World) -> Option<String> {
    let line = match event {
        Event::Print(text) => return Some(text.trim_end().to_owned()),
        Event::Chat { name, text, .. } if name.is_empty() => text.clone(),
        Event::Chat { name, text, is_team: true, .. } => format!("(team) {name}: {text}"),
        Event::Chat { name, text, .. } => format!("{name}: {text}"),
        Event::LevelLoading(map) => format!("Loading {map}..."),
        Event::InGame if world.spectating().is_some() => {
            format!("Watching {} on {}", world.map(), world.host_name())
        }
        Event::InGame => format!("Playing {} on {}", world.map(), world.host_name()),
        Event::Disconnected(reason) => format!("Disconnected: {reason}"),
        Event::Game(event) if event.name() == "player_death" => death(event, world)?,
        _ => return None,
    };
    Some(plain_text(&line, line.len()))
}

fn death(event: &GameEvent, world: &World) -> Option<String> {
    let (victim, attacker) = (event.int("userid")?, event.int("attacker").unwrap_or(0));
    let own = match world.spectating() {
        Some(Spectating::Following(user_id)) => Some(user_id),
        _ => world.viewer().and_then(|viewer| world.player(viewer.index())).map(|it| it.user_id),
    };
    let is_own = own.is_some_and(|own| [victim, attacker].contains(&own.into()));
    if !is_own && world.players().count() > MAX_PLAYERS_FOR_ALL_KILLS {
        return None;
    }
    let name = |user_id: i64| match world.player_by_user_id(user_id as u32) {
        Some(player) => player.name,
        None => format!("#{user_id}"),
    };
    Some(match event.text("weapon") {
        _ if attacker == 0 || attacker == victim => format!("{} died", name(victim)),
        Some(weapon) => format!("{} killed {} ({weapon})", name(attacker), name(victim)),
        None => format!("{} killed {}", name(attacker), name(victim)),
    })
}
