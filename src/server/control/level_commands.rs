//! The commands that start, change, pause and end levels.

use std::sync::Arc;

use glam::Vec3;
use headwater_physics::map::{MAX_COORDINATE, Map};

use super::extension::{CommandContext, ServerConsole};
use super::level_state::{Destination, LevelMode};
use super::maps::{self, LoadError};
use super::server::Server;
use crate::console::{Call, Command, Flags, Outcome, Source, nearest};
use crate::server::host::HostState;

type Run = fn(&mut Server, &mut Call<'_>) -> Outcome;

pub(super) fn register(console: &mut ServerConsole) {
    let command = |usage, help, run: Run| {
        Command::new(usage, help, move |context: &mut CommandContext, call| {
            run(&mut context.server, call)
        })
    };
    let taking_a_map = [
        command(
            "map MAP [setpos X Y Z] [setang PITCH YAW ROLL]",
            "Starts a new game and disconnects everybody. Players appear where it says.",
            |server, call| new_game(server, call, LevelMode::Normal),
        ),
        command("map_background MAP", "As `map`, but takes no remote players.", |server, call| {
            new_game(server, call, LevelMode::Background)
        }),
        command(
            "map_commentary MAP",
            "As `map`, with `commentary 1` for the game.",
            |server, call| new_game(server, call, LevelMode::Commentary),
        ),
        command("changelevel MAP", "Changes the map and keeps the players.", changelevel),
        command(
            "changelevel2 MAP LANDMARK",
            "As `changelevel`; players keep their state and their place relative to the landmark.",
            changelevel2,
        ),
    ];
    for command in taking_a_map {
        console.add_command(
            command.completing(|context| maps::installed(context.server.map_sources())),
        );
    }
    let others = [
        command(
            "maps [TEXT]",
            "Lists the installed maps whose name holds the text; `*` is all.",
            list,
        ),
        command("restart", "Starts the level afresh and keeps the players.", restart),
        command(
            "pause",
            "Pauses or resumes the game. Players need `sv_pausable`.",
            |server, call| set_paused(server, call, !server.levels.paused),
        )
        .with(Flags::CLIENT),
        command("unpause", "Resumes the game.", |server, call| set_paused(server, call, false))
            .with(Flags::CLIENT),
        command("setpause [0]", "Pauses the game, or with 0 resumes it.", |server, call| {
            set_paused(server, call, call.args.get(0) != Some("0"))
        }),
        command(
            "maxplayers [N]",
            "Prints the number of slots, which the launch line sets.",
            maxplayers,
        ),
        command("quit", "Tells every client and ends the server.", quit),
        command("exit", "The same as `quit`.", quit),
    ];
    others.into_iter().for_each(|command| console.add_command(command));
}

fn new_game(server: &mut Server, call: &mut Call<'_>, mode: LevelMode) -> Outcome {
    let words = call.args.words();
    let [name, placing @ ..] = words.as_slice() else { return Err(call.usage()) };
    let (mut start_origin, mut start_angles) = (None, None);
    for group in placing.chunks(4) {
        let place = match group[0].to_ascii_lowercase().as_str() {
            "setpos" => &mut start_origin,
            "setang" => &mut start_angles,
            _ => return Err(call.usage()),
        };
        *place = Some(vector(&group[1..]).ok_or_else(|| {
            format!("{} takes three numbers from -{MAX_COORDINATE} to {MAX_COORDINATE}", group[0])
        })?);
    }
    let map = load(server, call, name, &format!("map load failed: {name} not found or invalid"))?;
    let level = Destination { start_origin, start_angles, ..Destination::new(map, mode) };
    server.levels.host.new_game(level);
    await_level(server, call)
}

fn vector(words: &[&str]) -> Option<Vec3> {
    let number = |word: &&str| word.parse().ok().filter(|n: &f32| n.abs() <= MAX_COORDINATE);
    let numbers: Vec<f32> = words.iter().map(number).collect::<Option<_>>()?;
    Some(Vec3::from_array(numbers.try_into().ok()?))
}

fn changelevel(server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let [name] = call.args.words()[..] else { return Err(call.usage()) };
    let map = load(server, call, name, &format!("Failed to find map {name}"))?;
    let level = Destination::new(map, continuing_mode(server));
    match server.replay() {
        // Its clients were admitted only to watch.
        Some(_) => server.levels.host.new_game(level),
        None => server.levels.host.change_level(level),
    }
    await_level(server, call)
}

fn changelevel2(server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let [name, landmark] = call.args.words()[..] else { return Err(call.usage()) };
    let find = |map: &Map| {
        map.landmark(landmark)
            .ok_or_else(|| format!("{} has no info_landmark {landmark}", map.name()))
    };
    let from = find(&running_game(server)?.map)?;
    let map = load(server, call, name, &format!("Failed to find map {name}"))?;
    let carry_offset = Some(find(&map)? - from);
    let level = Destination { carry_offset, ..Destination::new(map, continuing_mode(server)) };
    server.levels.host.carry_to(level);
    await_level(server, call)
}

fn restart(server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let level =
        Destination { carry_offset: None, runs_configs: true, ..running_game(server)?.clone() };
    if server.levels.configuring && server.levels.config == Some(call.job()) {
        return Err("Ignoring restart in the config that runs at every map".to_owned());
    }
    permit(server, call, level.map.name())?;
    server.levels.host.change_level(level);
    await_level(server, call)
}

/// Commentary lasts for a game, and a background level gives way to a real one.
fn continuing_mode(server: &Server) -> LevelMode {
    let mode = server.levels.current.as_ref().map(|level| level.mode);
    mode.filter(|&mode| mode != LevelMode::Background).unwrap_or(LevelMode::Normal)
}

pub(super) fn running(server: &Server) -> Result<&Destination, String> {
    server.levels.current.as_ref().ok_or_else(|| "No map is running".to_owned())
}

pub(super) fn running_game(server: &Server) -> Result<&Destination, String> {
    refuse_in_broadcast(server).and(running(server))
}

pub(super) fn refuse_in_broadcast(server: &Server) -> Outcome {
    server.replay().map_or(Ok(()), |_| Err("No game is running: this is a broadcast".to_owned()))
}

/// Whether this command may change the level to `name`.
pub(super) fn permit(server: &Server, call: &Call<'_>, name: &str) -> Outcome {
    let levels = &server.levels;
    if levels.configuring && levels.config == Some(call.job()) && !levels.is_stand_in {
        return Err(format!(
            "Not changing to {name}: this config runs at every map, so it would loop"
        ));
    }
    match levels.host.state() {
        HostState::Idle => Ok(()),
        HostState::Shutdown => Err("The server is shutting down".to_owned()),
        _ => (server.rules.allow_level_change(name))
            .map_err(|reason| format!("The game refuses the change to {name}: {reason}")),
    }
}

/// Loads the map that a command names. An error starts with `failure`, which is srcds's wording.
fn load(
    server: &mut Server,
    call: &Call<'_>,
    name: &str,
    failure: &str,
) -> Result<Arc<Map>, String> {
    if name.is_empty() {
        return Err(call.usage());
    }
    permit(server, call, name)?;
    server.load(name).map_err(|error| {
        server.levels.has_failed = true;
        let installed = maps::installed(server.map_sources());
        match (&error, nearest(name, installed.iter().map(String::as_str))) {
            (LoadError::Missing(_), Some(near)) => format!("{failure}. Did you mean \"{near}\"?"),
            _ => format!("{failure}: {error}"),
        }
    })
}

/// What follows the command sees the new level. The host itself waits for the start-up script and
/// the server's config, though, so there the command only chooses.
pub(super) fn await_level(server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let levels = &mut server.levels;
    if levels.host.state() != HostState::Idle && levels.config != Some(call.job()) {
        levels.suspended.push(call.suspend());
    }
    Ok(())
}

fn list(server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let text = call.args.value().trim_matches('*').to_lowercase();
    call.print("-------------");
    for name in maps::installed(server.map_sources()) {
        if name.to_lowercase().contains(&text) {
            call.print(format!("PENDING:   (fs) {name}"));
        }
    }
    Ok(())
}

fn set_paused(server: &mut Server, call: &mut Call<'_>, paused: bool) -> Outcome {
    if matches!(call.source, Source::Client(_)) && !call.cvars["sv_pausable"].as_bool() {
        return Err("Players cannot pause this server: sv_pausable is 0".to_owned());
    }
    if paused != server.levels.paused {
        running(server)?;
        server.set_paused(paused);
        call.print(if paused { "The game is paused" } else { "The game goes on" });
    }
    Ok(())
}

fn maxplayers(server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let slots = server.shared().max_players.to_string();
    if call.args.get(0).is_some_and(|wanted| wanted != slots) {
        return Err(format!(
            "maxplayers stays {slots}: set it with -maxplayers on the launch line"
        ));
    }
    call.print(format!("\"maxplayers\" is \"{slots}\""));
    Ok(())
}

fn quit(server: &mut Server, _: &mut Call<'_>) -> Outcome {
    server.quit();
    Ok(())
}
