//! When a level is over, and which map follows it.

use std::sync::Arc;

use headwater_physics::map::Map;

use super::extension::ServerConsole;
use super::level_state::{Destination, FinalScores};
use super::server::Server;
use crate::console::{Cvars, FileError, GameDir};
use crate::server::link::Order;

/// Ends the game at `mp_timelimit`, and changes the level `mp_chattime` after any end.
pub(super) fn poll(server: &mut Server, console: &mut ServerConsole) {
    if !server.is_settled() || server.replay().is_some() {
        return;
    }
    let (now, levels) = (server.now(), &mut server.levels);
    let rotation = &mut levels.rotation;
    if rotation.restart_at.take_if(|at| *at <= now).is_some() {
        let Some(level) = levels.current.clone() else { return };
        return levels.host.change_level(Destination {
            carry_offset: None,
            runs_configs: false,
            ..level
        });
    }
    let limit = console.cvars()["mp_timelimit"].as_seconds() * 60;
    if !limit.is_zero() && rotation.played >= limit {
        rotation.end_game("Reached Time Limit");
    }
    let Some(ended_after) = rotation.ended_after else { return };
    let chat_time = console.cvars()["mp_chattime"].as_seconds();
    if rotation.scores == FinalScores::NotAsked {
        rotation.scores = FinalScores::Asked;
        server.order(Order::PublishScores);
    } else if rotation.scores == FinalScores::Known && rotation.played >= ended_after + chat_time {
        let Some(Destination { map, mode, .. }) = levels.current.clone() else { return };
        let next = override_map(server, console).or_else(|| cycle_map(server, console, map.name()));
        let next = next.unwrap_or(map);
        console.print(format!("The game is over. Next map: {}", next.name()));
        server.levels.host.change_level(Destination::new(next, mode));
    }
}

/// Tells the players who has won, and how long the level has left.
pub(super) fn announce_end(server: &mut Server, console: &mut ServerConsole) {
    let seconds = console.cvars()["mp_chattime"].as_f32();
    if seconds > 0.0 {
        server.order(Order::Say(format!("Game over. The map changes in {seconds:.0} s.").into()));
    }
    let standings = server.shared().roster.standings();
    let Some(best) = standings.first().filter(|best| best.score > 0) else { return };
    let result = match standings.iter().take_while(|it| it.rank == 1).count() {
        1 => format!("\"{}\" wins with {}.", best.profile.name, best.score),
        count => format!("{count} players share the win with {}.", best.score),
    };
    console.print(&result);
    server.order(Order::Say(result.into()));
}

/// The map that would follow `current` now, if it loads.
pub(super) fn next_map(server: &Server, cvars: &Cvars, current: &str) -> String {
    let installed =
        |name: &str| super::maps::is_installed(server.map_sources(), name).then(|| name.to_owned());
    let from_cycle = || {
        let text = read_cycle(&server.dir, cvars["mapcyclefile"].as_str()).unwrap_or_default();
        let mut cycle = server.levels.rotation.cycle.clone();
        cycle.update(&text, current);
        cycle.advance(installed)
    };
    installed(cvars["nextlevel"].as_str()).or_else(from_cycle).unwrap_or_else(|| current.to_owned())
}

/// `nextlevel` holds for one change.
fn override_map(server: &mut Server, console: &mut ServerConsole) -> Option<Arc<Map>> {
    let name = Some(console.cvars()["nextlevel"].as_str().to_owned()).filter(|n| !n.is_empty())?;
    console.cvars_mut().set("nextlevel", "").expect("a text cvar may be empty");
    load_or_skip(server, console, &name, "nextlevel")
}

fn cycle_map(server: &mut Server, console: &mut ServerConsole, current: &str) -> Option<Arc<Map>> {
    let file = console.cvars()["mapcyclefile"].as_str().to_owned();
    let text = read_cycle(&server.dir, &file).unwrap_or_else(|error| {
        console.print(format!("Repeating {current}. The map cycle {file} is unusable: {error}"));
        String::new()
    });
    let mut cycle = std::mem::take(&mut server.levels.rotation.cycle);
    cycle.update(&text, current);
    let next = cycle.advance(|name| load_or_skip(server, console, name, &file));
    server.levels.rotation.cycle = cycle;
    next
}

fn load_or_skip(
    server: &mut Server,
    console: &mut ServerConsole,
    name: &str,
    named_by: &str,
) -> Option<Arc<Map>> {
    let warn = |error| console.print(format!("Skipping the map {name:.96} of {named_by}: {error}"));
    server.load(name).map_err(warn).ok()
}

fn read_cycle(dir: &GameDir, file: &str) -> Result<String, FileError> {
    match dir.read_setting(file) {
        Err(FileError::Missing) if file.eq_ignore_ascii_case("mapcycle.txt") => {
            dir.search_text("cfg/mapcycle_default.txt")
        }
        read => read,
    }
}
