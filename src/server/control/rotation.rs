//! When a level is over, and which map follows it.

use std::sync::Arc;

use headwater_physics::map::Map;

use super::extension::ServerConsole;
use super::level_state::Destination;
use super::server::Server;
use crate::console::{FileError, GameDir};
use crate::server::host::HostState;
use crate::server::link::Order;

/// Ends the game at `mp_timelimit`, and changes the level `mp_chattime` after any end.
pub(super) fn poll(server: &mut Server, console: &mut ServerConsole) {
    let levels = &mut server.levels;
    if levels.host.state() != HostState::Run || levels.host.has_request() {
        return;
    }
    let rotation = &mut levels.rotation;
    let limit = console.cvars()["mp_timelimit"].as_seconds() * 60;
    if !limit.is_zero() && rotation.played >= limit {
        rotation.end_game();
    }
    let Some(ended_after) = rotation.ended_after else { return };
    let chat_time = console.cvars()["mp_chattime"].as_seconds();
    if rotation.played >= ended_after + chat_time {
        let Some(Destination { map, mode, .. }) = levels.current.clone() else { return };
        let next = override_map(server, console).or_else(|| cycle_map(server, console, map.name()));
        let next = next.unwrap_or(map);
        console.print(format!("The game is over. Next map: {}", next.name()));
        server.levels.host.change_level(Destination::new(next, mode));
    } else if !std::mem::replace(&mut rotation.announced, true) {
        let notice = format!("Game over. The map changes in {:.0} s.", chat_time.as_secs_f32());
        server.order(Order::Say(notice.into()));
    }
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
    let stock = file.eq_ignore_ascii_case("mapcycle.txt").then_some("cfg/mapcycle_default.txt");
    let in_cfg = format!("cfg/{file}");
    let mut places = [in_cfg.as_str(), file].into_iter().chain(stock).map(|it| dir.read_text(it));
    places.find(|read| !matches!(read, Err(FileError::Missing))).unwrap_or(Err(FileError::Missing))
}
