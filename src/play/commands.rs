//! The player's console: its commands and cvars, and where the others go.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use headwater_client::unstable::resolve;
use headwater_client::{Config, Encryption, UdpClient};
use headwater_protocol::wire::datagram::{MAX_ROUTABLE, MIN_ROUTABLE};

use super::binds;
use super::keys::server_name;
use super::replay::Replay;
use super::session::{Activity, PlayerSession};
use crate::admin::rcon::client::RconClient;
use crate::admin::tickets::check_level;
use crate::console::{Call, Command, Console, Cvar, Flags, GameDir, Outcome};
use crate::server::rules::Rules;
use crate::service::demos;

const RCON_TIMEOUT: Duration = Duration::from_secs(10);

type SessionCommand = fn(&mut PlayerSession, &mut Call<'_>) -> Outcome;

const COMMANDS: [(&str, &str, SessionCommand); 16] = [
    ("connect HOST[:PORT] [SOURCE-TAG]", "Joins a server.", connect),
    ("disconnect", "Leaves the server, or ends the demo.", disconnect),
    ("retry", "Joins the last server again.", retry),
    (
        "spectate [NAME]",
        "Watches in place of playing. Then it follows that player, or flies.",
        spectate,
    ),
    (
        "forgetserver HOST[:PORT]",
        "Forgets a server's key, so that its next one is taken.",
        forget_server,
    ),
    ("playerkey", "Prints the player's public key.", player_key),
    ("cmd COMMAND", "Sends a command to the server, as this player.", cmd),
    ("rcon COMMAND", "Runs a command on the console of rcon_address, or of this server.", rcon),
    (
        "record NAME",
        "Records NAME.dem in the game directory, until `stop` or the level's end.",
        record,
    ),
    ("stop", "Ends the recording.", stop),
    ("playdemo FILE", "Plays a demo.", playdemo),
    (demos::LIST_USAGE, demos::LIST_HELP, |session, call| {
        demos::list(&mut session.background, call)
    }),
    ("getpos", "Prints the player's place and angles.", getpos),
    ("net_status", "Prints the connection's ping, loss and traffic.", net_status),
    ("quit", "Leaves the server and ends the program.", quit),
    ("exit", "The same as `quit`.", quit),
];

fn cvars() -> [Cvar; 15] {
    let defaults = Config::new("player");
    [
        Cvar::text("name", &defaults.name, "The player's name."),
        Cvar::text("password", "", "The password for joining a server.").with(Flags::PROTECTED),
        Cvar::text("ticket", "", "A ticket from the game's back end.")
            .long()
            .with(Flags::PROTECTED),
        Cvar::text("cl_encryption", "1", "0 is plain, 1 seals if the server can, and 2 insists.")
            .checked(|text| check_level(text, 2)),
        Cvar::number("rate", defaults.rate, "The most bytes a second to receive.").at_least(1000),
        Cvar::number("cl_updaterate", defaults.update_rate, "Snapshots a second to ask for.")
            .at_least(1),
        Cvar::number("cl_interp", 0.1, "Seconds in the past to show others.").within(0..=1),
        Cvar::number("cl_distant", 1, "1 asks for the players beyond the view.").within(0..=1),
        Cvar::switch(
            "cl_spectate",
            false,
            "1 joins as a spectator, whose `password` is the server's tv_password.",
        ),
        Cvar::number(
            "net_maxroutable",
            defaults.datagram_bytes as u32,
            "The longest datagram, each way.",
        )
        .within(MIN_ROUTABLE as u32..=MAX_ROUTABLE as u32),
        Cvar::number(
            "cl_showprops",
            0,
            "1 shows the props of the player and of the nearest entity.",
        )
        .within(0..=1),
        Cvar::number("cl_timeout", 30, "Seconds of silence that end a new connection.").at_least(1),
        Cvar::text(
            "cl_version",
            &defaults.version,
            "The version to claim, for a server's sv_version.",
        ),
        Cvar::text("rcon_address", "", "The HOST[:PORT] for `rcon`, if not the server played on."),
        Cvar::text("rcon_password", "", "The password for `rcon`.").with(Flags::PROTECTED),
    ]
}

/// A game may have a `spectate` of its own.
fn commands(
    game: &dyn Rules,
) -> impl Iterator<Item = (&'static str, &'static str, SessionCommand)> {
    let has_own = binds::is_of_game("spectate", game);
    COMMANDS.into_iter().filter(move |(usage, ..)| !(has_own && usage.starts_with("spectate")))
}

pub fn console(dir: GameDir, game: &dyn Rules) -> Console<PlayerSession> {
    let mut console = Console::new(dir.clone());
    for (usage, help, run) in commands(game) {
        console.add_command(Command::new(usage, help, run));
    }
    binds::register(&mut console, game);
    cvars().into_iter().for_each(|cvar| console.add_cvar(cvar));
    for (name, dir) in [("playdemo", dir.clone()), ("listdemo", dir)] {
        console.set_completer(name, move |_| dir.list("", ".dem"));
    }
    console.set_fallback(forward);
    console
}

/// Commands that are sent as the player's own, even to a listen server whose console could run
/// them. The game's console commands are never among them.
pub fn player_commands(game: &dyn Rules) -> impl Iterator<Item = &'static str> {
    let is_for_console = |name| game.commands().iter().any(|it| it.name == name && !it.for_players);
    let own = game.commands().iter().map(|it| it.name).filter(move |&name| !is_for_console(name));
    own.chain(
        [
            "say",
            "kill",
            "setpos",
            "setang",
            "request",
            "spec_player",
            "spec_next",
            "spec_prev",
            "spec_fly",
            "spec_overview",
        ]
        .into_iter()
        .filter(move |&it| !is_for_console(it)),
    )
}

/// The names that this console has and a server's lacks or uses for something else.
pub fn own_names(game: &dyn Rules) -> Vec<String> {
    commands(game)
        .filter_map(|(usage, ..)| usage.split(' ').next())
        .chain(binds::COMMANDS.into_iter().filter(|name| !binds::is_of_game(name, game)))
        .map(str::to_owned)
        .chain(cvars().map(|cvar| cvar.name().to_owned()))
        .collect()
}

/// Passes an unknown command to the local game's console, or else to the server played on.
fn forward(session: &mut PlayerSession, call: &mut Call<'_>) -> Option<Outcome> {
    let name = call.args.name().to_ascii_lowercase();
    let text = format!("{name} {}", call.args.tail()).trim_end().to_owned();
    let is_players = player_commands(&*session.game).any(|it| it.eq_ignore_ascii_case(&name));
    let server = session.local.as_ref().and_then(|local| local.server()).map(Arc::clone);
    if let Some(server) = server.filter(|_| !is_players || session.client().is_err()) {
        let run = move || server.command(&text).unwrap_or_else(|error| error.to_string());
        return Some(session.background.start(call, run));
    }
    if name == "map" && session.local.is_some() {
        session.leave();
        return Some(
            session.local.as_mut()?.restart(Some(&text)).map_err(|error| error.to_string()),
        );
    }
    (is_players || session.client().is_ok()).then(|| session.send(text))
}

fn connect(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    let words = call.args.words();
    let (target, tag) = match words[..] {
        [target] => (target, ""),
        [target, tag] => (target, tag),
        _ => return Err(call.usage()),
    };
    join(session, call, target.to_owned(), tag.to_owned())
}

fn retry(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    let (target, tag) =
        session.last_target.clone().ok_or("Cannot retry: there was no connection")?;
    join(session, call, target, tag)
}

/// A spectator has a slot of another kind, so a player has to join again.
fn spectate(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    let name = call.args.value();
    let is_watching =
        session.has_asked_to_watch || session.world().is_some_and(|it| it.spectating().is_some());
    let is_online = session.client().is_ok();
    call.cvars.set("cl_spectate", "1")?;
    if !is_online {
        call.print("The next connection will watch. To play again: cl_spectate 0");
        return Ok(());
    }
    if !is_watching {
        retry(session, call)?;
    }
    // One who has yet to arrive gets the overview first.
    let has_arrived = session.client()?.is_in_game();
    if has_arrived || !name.is_empty() { session.send(format!("spectate {name}")) } else { Ok(()) }
}

fn join(
    session: &mut PlayerSession,
    call: &mut Call<'_>,
    target: String,
    source_tag: String,
) -> Outcome {
    let names_localhost =
        target.split(':').next().is_some_and(|host| host.eq_ignore_ascii_case("localhost"));
    // Resolved first, so that a misspelt name does not end the current game.
    let address = match session.local_address() {
        Some(local) if names_localhost && !target.contains(':') => local,
        _ => resolve(&target).map_err(|error| error.to_string())?,
    };
    let is_local = session.local_address() == Some(address);
    session.leave();
    if !names_localhost && !is_local {
        session.end_local_game().map_err(|error| error.to_string())?;
    }

    let cvars = &*call.cvars;
    let own_password =
        session.local.as_ref().filter(|_| is_local).and_then(|local| local.password());
    let mut config = Config::new(cvars["name"].as_str());
    config.password = own_password.unwrap_or_else(|| cvars["password"].as_str().to_owned());
    config.version = cvars["cl_version"].as_str().to_owned();
    config.rate = cvars["rate"].as_u32();
    config.update_rate = cvars["cl_updaterate"].as_f32();
    config.interpolation = cvars["cl_interp"].as_seconds();
    config.distant = cvars["cl_distant"].as_bool();
    config.spectate = cvars["cl_spectate"].as_bool();
    session.has_asked_to_watch = config.spectate;
    config.timeout = cvars["cl_timeout"].as_seconds();
    config.datagram_bytes = cvars["net_maxroutable"].as_u32() as usize;
    config.source_tag.clone_from(&source_tag);
    config.movements.extend(session.game.movement());
    if !is_local {
        config.ticket = cvars["ticket"].as_str().to_owned();
    }
    config.encryption =
        Encryption::from_level(cvars["cl_encryption"].as_u32()).unwrap_or(Encryption::Required);
    // A ticket names the server's key itself, with more authority than our memory has.
    let name = server_name(&target, address).filter(|_| config.ticket.trim().is_empty());
    let keys = session.keys();
    (config.key_pair, config.instance) = (keys.pair.clone(), keys.instance);
    config.server_key = name.as_ref().map(|name| keys.known_key(name)).transpose()?.flatten();
    session.is_server_known = config.server_key.is_some();
    session.new_server = name.filter(|_| config.server_key.is_none());
    session.last_target = Some((target, source_tag));
    let client = UdpClient::open(address, config).map_err(|error| error.to_string())?;
    session.activity = Activity::Online(Box::new(client));
    call.print(format!("Connecting to {address}..."));
    Ok(())
}

fn forget_server(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    let target = argument(call)?;
    let name = server_name(target, resolve(target).map_err(|error| error.to_string())?);
    let was_known = name.map(|name| session.keys().set_known_key(&name, None)).transpose()?;
    call.print(if was_known == Some(true) {
        format!("The key of {target} is forgotten")
    } else {
        format!("No key of {target} is known")
    });
    Ok(())
}

fn player_key(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    call.print(session.keys().pair.as_ref().ok_or("This system has no random numbers")?.public());
    Ok(())
}

fn disconnect(session: &mut PlayerSession, _: &mut Call<'_>) -> Outcome {
    session.leave();
    Ok(())
}

fn quit(session: &mut PlayerSession, _: &mut Call<'_>) -> Outcome {
    session.wants_quit = true;
    Ok(())
}

fn argument<'a>(call: &Call<'a>) -> Result<&'a str, String> {
    Some(call.args.value()).filter(|text| !text.is_empty()).ok_or_else(|| call.usage())
}

fn cmd(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    // Only a command that is quoted as a whole loses its quotes.
    session
        .send(if call.args.all().len() > 2 { call.args.tail() } else { argument(call)? }.to_owned())
}

fn rcon(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    let command = argument(call)?.to_owned();
    let password = call.cvars["rcon_password"].as_str().to_owned();
    if password.is_empty() {
        return Err("Set rcon_password first".to_owned());
    }
    let address = match call.cvars["rcon_address"].as_str() {
        "" => session.client().map_err(|_| "Connect, or set rcon_address, first")?.server_addr(),
        text => resolve(text).map_err(|error| error.to_string())?,
    };
    session.background.start(call, move || {
        RconClient::connect(address, &password, RCON_TIMEOUT)
            .and_then(|mut client| client.run(&command))
            .unwrap_or_else(|error| format!("rcon {address}: {error}"))
    })
}

fn record(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    let name = demos::with_extension(argument(call)?);
    if let Some(path) = &session.recording {
        return Err(format!("Already recording {}", path.display()));
    }
    let client = session.client()?;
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
    session.recording = Some(path);
    Ok(())
}

fn stop(session: &mut PlayerSession, _: &mut Call<'_>) -> Outcome {
    session.stop_recording().then_some(()).ok_or_else(|| "Not recording".to_owned())
}

fn playdemo(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    let demo = demos::open(call)?;
    session.leave();
    call.print(format!("Playing a demo of {:.1} s", demo.header().seconds));
    session.activity = Activity::Demo(Box::new(Replay::new(demo)));
    Ok(())
}

fn getpos(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    let viewer = session.world().and_then(|world| world.viewer());
    let place = viewer.and_then(|viewer| viewer.origin()).ok_or("Not in a game")?;
    let angles = session.controls.angles;
    call.print(format!(
        "setpos {:.2} {:.2} {:.2};setang {:.2} {:.2} 0",
        place.x, place.y, place.z, angles.x, angles.y
    ));
    Ok(())
}

fn net_status(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    let client = session.client()?;
    let stats = client.stats();
    call.print(format!(
        "server: {} (sign-on state {})",
        client.server_addr(),
        client.state() as u8
    ));
    let seal = client.server_key().map(|it| format!("sealed, server key {}", it.key));
    call.print(seal.as_deref().unwrap_or("not sealed"));
    call.print(format!("ping: {} ms, loss: {:.1}%", stats.ping.as_millis(), stats.loss * 100.0));
    call.print(format!("in: {} packets, {} bytes", stats.packets_received, stats.bytes_received));
    call.print(format!("out: {} packets, {} bytes", stats.packets_sent, stats.bytes_sent));
    if let Some(prediction) = client.prediction() {
        let (good, bad) = (prediction.confirmations, prediction.corrections);
        call.print(format!("prediction: {good} confirmed, {bad} corrected"));
    }
    Ok(())
}
