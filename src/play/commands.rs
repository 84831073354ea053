//! The player's console: its commands and cvars, and where the others go.

use std::fs::{
    File, {self},
};
use std::io::{
    ErrorKind, {self},
};
use std::sync::Arc;
use std::time::Duration;

use headwater_client::unstable::resolve;
use headwater_client::{Config, UdpClient};
use headwater_protocol::wire::datagram::{MAX_ROUTABLE, MIN_ROUTABLE};

use super::replay::Replay;
use super::seat::{Activity, Seat};
use crate::admin::rcon;
use crate::console::{Call, Command, Console, Cvar, Cvars, Flags, GameDir, Outcome};
use crate::service::demos;

/// What goes to the server as the player's own command even when its console is at hand.
pub const PLAYER_COMMANDS: [&str; 4] = ["say", "kill", "setpos", "setang"];
/// The cvars that the server is told of.
const USER_INFO: [&str; 5] = ["name", "rate", "cl_updaterate", "cl_interp", "net_maxroutable"];
/// The cvars that a listen server has too.
pub const SHARED_WITH_LOCAL_GAME: [&str; 2] = ["rcon_password", "net_maxroutable"];
const RCON_TIMEOUT: Duration = Duration::from_secs(10);

type Run = fn(&mut Seat, &mut Call<'_>) -> Outcome;

const COMMANDS: [(&str, &str, Run); 13] = [
    ("connect HOST[:PORT] [SOURCE-TAG]", "Joins a server.", connect),
    ("disconnect", "Leaves the server, or ends the demo.", disconnect),
    ("retry", "Joins the last server again.", retry),
    ("cmd COMMAND", "Sends a command to the server, as this player.", cmd),
    ("rcon COMMAND", "Runs a command on the console of rcon_address, or of this server.", rcon),
    (
        "record NAME",
        "Records NAME.dem in the game directory, until `stop` or the level's end.",
        record,
    ),
    ("stop", "Ends the recording.", stop),
    ("playdemo FILE", "Plays a demo.", playdemo),
    (demos::LIST_USAGE, demos::LIST_HELP, |seat, call| demos::list(&mut seat.errands, call)),
    ("getpos", "Prints the player's place and angles.", getpos),
    ("net_status", "Prints the connection's ping, loss and traffic.", net_status),
    ("quit", "Leaves the server and ends the program.", quit),
    ("exit", "The same as `quit`.", quit),
];

fn cvars() -> [Cvar; 10] {
    let usual = Config::new("player");
    [
        Cvar::text("name", &usual.name, "The player's name."),
        Cvar::text("password", "", "The password for joining a server.").with(Flags::PROTECTED),
        Cvar::number("rate", usual.rate, "The most bytes a second to receive.").at_least(1000),
        Cvar::number("cl_updaterate", usual.update_rate, "Snapshots a second to ask for.")
            .at_least(1),
        Cvar::number("cl_interp", 0.1, "Seconds in the past to show others.").within(0..=1),
        Cvar::number(
            "net_maxroutable",
            usual.datagram_bytes as u32,
            "The longest datagram, each way.",
        )
        .within(MIN_ROUTABLE as u32..=MAX_ROUTABLE as u32),
        Cvar::number("cl_timeout", 30, "Seconds of silence that end a new connection.").at_least(1),
        Cvar::text(
            "cl_version",
            &usual.version,
            "The version to claim, for a server's sv_version.",
        ),
        Cvar::text("rcon_address", "", "The HOST[:PORT] for `rcon`, if not the server played on."),
        Cvar::text("rcon_password", "", "The password for `rcon`.").with(Flags::PROTECTED),
    ]
}

pub fn console(dir: GameDir) -> Console<Seat> {
    let mut console = Console::new(dir.clone());
    for (usage, help, run) in COMMANDS {
        console.add_command(Command::new(usage, help, run));
    }
    cvars().into_iter().for_each(|cvar| console.add_cvar(cvar));
    for (name, dir) in [("playdemo", dir.clone()), ("listdemo", dir)] {
        console.set_completer(name, move |_| dir.list("", ".dem"));
    }
    console.set_fallback(forward);
    console
}

/// The names that this console has and a server's lacks or means otherwise.
pub fn own_names() -> Vec<String> {
    let commands = COMMANDS.iter().filter_map(|(usage, ..)| usage.split(' ').next());
    commands.map(str::to_owned).chain(cvars().map(|cvar| cvar.name().to_owned())).collect()
}

/// Tells the server of changed cvars that concern it.
pub fn pass_on_changes(seat: &mut Seat, cvars: &mut Cvars) {
    if seat.client().is_ok_and(|client| !client.is_in_game()) {
        return;
    }
    for name in cvars.take_changes() {
        let value = cvars[&name].as_str();
        if let (true, Ok(client)) = (USER_INFO.contains(&name.as_str()), seat.client()) {
            let _ = client.set_user_info(&name, value);
        }
        let server = seat.local.as_ref().and_then(|local| local.server());
        if let Some(server) = server.filter(|_| SHARED_WITH_LOCAL_GAME.contains(&name.as_str())) {
            let _ = server.submit(&format!("{name} \"{}\"", value.replace('"', "")));
        }
    }
}

/// A name that is not this console's is the local game's, or else for the server played on.
fn forward(seat: &mut Seat, call: &mut Call<'_>) -> Option<Outcome> {
    let name = call.args.name().to_ascii_lowercase();
    let text = format!("{name} {}", call.args.tail()).trim_end().to_owned();
    let is_players = PLAYER_COMMANDS.contains(&name.as_str());
    let server = seat.local.as_ref().and_then(|local| local.server()).map(Arc::clone);
    if let Some(server) = server.filter(|_| !is_players || seat.client().is_err()) {
        let run = move || server.command(&text).unwrap_or_else(|error| error.to_string());
        return Some(seat.errands.start(call, run));
    }
    if name == "map" && seat.local.is_some() {
        seat.leave();
        return Some(seat.local.as_mut()?.restart(Some(&text)).map_err(|error| error.to_string()));
    }
    (is_players || seat.client().is_ok()).then(|| seat.send(text))
}

fn connect(seat: &mut Seat, call: &mut Call<'_>) -> Outcome {
    let words = call.args.words();
    let (target, tag) = match words[..] {
        [target] => (target, ""),
        [target, tag] => (target, tag),
        _ => return Err(call.usage()),
    };
    join(seat, call, target.to_owned(), tag.to_owned())
}

fn retry(seat: &mut Seat, call: &mut Call<'_>) -> Outcome {
    let (target, tag) = seat.last_target.clone().ok_or("Cannot retry: there was no connection")?;
    join(seat, call, target, tag)
}

fn join(seat: &mut Seat, call: &mut Call<'_>, target: String, source_tag: String) -> Outcome {
    let names_localhost =
        target.split(':').next().is_some_and(|host| host.eq_ignore_ascii_case("localhost"));
    // Resolved first, so that a slip in the name ends nothing.
    let address = match seat.local_address() {
        Some(local) if names_localhost && !target.contains(':') => local,
        _ => resolve(&target).map_err(|error| error.to_string())?,
    };
    let is_local = seat.local_address() == Some(address);
    seat.leave();
    if !names_localhost && !is_local {
        seat.end_local_game().map_err(|error| error.to_string())?;
    }

    let cvars = &*call.cvars;
    let own_password = seat.local.as_ref().filter(|_| is_local).and_then(|local| local.password());
    let mut config = Config::new(cvars["name"].as_str());
    config.password = own_password.unwrap_or_else(|| cvars["password"].as_str().to_owned());
    config.version = cvars["cl_version"].as_str().to_owned();
    config.rate = cvars["rate"].as_u32();
    config.update_rate = cvars["cl_updaterate"].as_f32();
    config.interpolation = cvars["cl_interp"].as_seconds();
    config.timeout = cvars["cl_timeout"].as_seconds();
    config.datagram_bytes = cvars["net_maxroutable"].as_u32() as usize;
    config.source_tag.clone_from(&source_tag);
    config.key = Some(seat.key);
    seat.last_target = Some((target, source_tag));
    let client = UdpClient::open(address, config).map_err(|error| error.to_string())?;
    seat.activity = Activity::Online(Box::new(client));
    call.print(format!("Connecting to {address}..."));
    Ok(())
}

fn disconnect(seat: &mut Seat, _: &mut Call<'_>) -> Outcome {
    seat.leave();
    Ok(())
}

fn quit(seat: &mut Seat, _: &mut Call<'_>) -> Outcome {
    seat.wants_quit = true;
    Ok(())
}

fn argument<'a>(call: &Call<'a>) -> Result<&'a str, String> {
    Some(call.args.value()).filter(|text| !text.is_empty()).ok_or_else(|| call.usage())
}

fn cmd(seat: &mut Seat, call: &mut Call<'_>) -> Outcome {
    seat.send(argument(call)?.to_owned())
}

fn rcon(seat: &mut Seat, call: &mut Call<'_>) -> Outcome {
    let command = argument(call)?.to_owned();
    let password = call.cvars["rcon_password"].as_str().to_owned();
    if password.is_empty() {
        return Err("Set rcon_password first".to_owned());
    }
    let address = match call.cvars["rcon_address"].as_str() {
        "" => seat.client().map_err(|_| "Connect, or set rcon_address, first")?.server_addr(),
        text => resolve(text).map_err(|error| error.to_string())?,
    };
    seat.errands.start(call, move || {
        rcon::Client::connect(address, &password, RCON_TIMEOUT)
            .and_then(|mut client| client.run(&command))
            .unwrap_or_else(|error| format!("rcon {address}: {error}"))
    })
}

fn record(seat: &mut Seat, call: &mut Call<'_>) -> Outcome {
    let name = demos::with_extension(argument(call)?);
    if let Some(path) = &seat.recording {
        return Err(format!("Already recording {}", path.display()));
    }
    let client = seat.client()?;
    let path = call.dir.path(&name).map_err(|error| format!("Cannot record {name}: {error}"))?;
    let create = || -> io::Result<File> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::create_new(&path)
    };
    client.record(create().map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => format!("Cannot record {name}: it exists; choose another name"),
        _ => format!("Cannot record {name}: {error}"),
    })?);
    call.print(format!("Recording to {}", path.display()));
    seat.recording = Some(path);
    Ok(())
}

fn stop(seat: &mut Seat, _: &mut Call<'_>) -> Outcome {
    seat.stop_recording().then_some(()).ok_or_else(|| "Not recording".to_owned())
}

fn playdemo(seat: &mut Seat, call: &mut Call<'_>) -> Outcome {
    let demo = demos::open(call)?;
    seat.leave();
    call.print(format!("Playing a demo of {:.1} s", demo.header().seconds));
    seat.activity = Activity::Demo(Box::new(Replay::new(demo)));
    Ok(())
}

fn getpos(seat: &mut Seat, call: &mut Call<'_>) -> Outcome {
    let viewer = seat.world().and_then(|world| world.viewer());
    let place = viewer.and_then(|viewer| viewer.origin()).ok_or("Not in a game")?;
    let angles = seat.controls.angles;
    call.print(format!(
        "setpos {:.2} {:.2} {:.2};setang {:.2} {:.2} 0",
        place.x, place.y, place.z, angles.x, angles.y
    ));
    Ok(())
}

fn net_status(seat: &mut Seat, call: &mut Call<'_>) -> Outcome {
    let client = seat.client()?;
    let stats = client.stats();
    call.print(format!(
        "server: {} (sign-on state {})",
        client.server_addr(),
        client.state() as u8
    ));
    call.print(format!("ping: {} ms, loss: {:.1}%", stats.ping.as_millis(), stats.loss * 100.0));
    call.print(format!("in: {} packets, {} bytes", stats.packets_received, stats.bytes_received));
    call.print(format!("out: {} packets, {} bytes", stats.packets_sent, stats.bytes_sent));
    if let Some(prediction) = client.prediction() {
        let (good, bad) = (prediction.confirmations, prediction.corrections);
        call.print(format!("prediction: {good} confirmed, {bad} corrected"));
    }
    Ok(())
}
