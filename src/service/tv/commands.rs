//! The console's commands for recordings and relays.

use std::fmt::Display;
use std::fs::File;

use super::extension::{Input, Tv};
use super::playback::{Playback, SPEEDS};
use super::recordings::{EXTENSION, with_extension};
use super::relay::Relay;
use super::waiting_level::waiting_level;
use crate::console::{Call, Flags, Outcome, Source};
use crate::server::control::{Registrar, Server};
use crate::tv::recording::Recording;

type Run = fn(&mut Tv, &mut Server, &mut Call<'_>) -> Outcome;

pub fn register(registrar: &mut Registrar<'_, Tv>) {
    let commands: [(_, _, _, Run); 8] = [
        (
            "tv_record NAME",
            "Records the whole world to NAME.hwm, until the level ends.",
            Flags::NONE,
            record,
        ),
        ("tv_stoprecord", "Ends the recording.", Flags::NONE, stop_recording),
        (
            "tv_relay HOST:PORT",
            "Makes this a relay of the server with that `tv_port`. `map` ends that.",
            Flags::NONE,
            relay,
        ),
        (
            "tv_status",
            "Prints how spectators, the recording, the feed and the replay stand.",
            Flags::NONE,
            status,
        ),
        (
            "listmatch FILE",
            "Checks a recording, and prints its map, length and most players.",
            Flags::NONE,
            list,
        ),
        (
            "playmatch FILE",
            "Serves a recording to spectators, in place of the game.",
            Flags::NONE,
            play,
        ),
        (
            "match_speed FACTOR",
            "Plays at 0.05 to 16 times the speed. Spectators need `sv_pausable`.",
            Flags::CLIENT,
            set_speed,
        ),
        (
            "match_seek [tick] POSITION",
            "Goes to 90, 1:30, +10 or -10 seconds, or to a tick. Spectators need `sv_pausable`.",
            Flags::CLIENT,
            seek,
        ),
    ];
    for (usage, help, flags, run) in commands {
        registrar.command(usage, help, flags, run);
    }
    for name in ["listmatch", "playmatch"] {
        registrar.completing(name, |_, server| server.dir().list("", EXTENSION));
    }
}

fn argument<'a>(call: &Call<'a>) -> Result<&'a str, String> {
    Some(call.args.value()).filter(|text| !text.is_empty()).ok_or_else(|| call.usage())
}

fn record(tv: &mut Tv, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    if matches!(tv.input, Input::Playback(_)) {
        return Err("A recording is being played, so there is nothing to record".to_owned());
    }
    // Otherwise it would begin with the last frames of the level before, and end with them.
    if server.shared().captures.has_old_level() && tv.waiting_record.is_none() {
        let name = argument(call)?.to_owned();
        tv.waiting_record = Some((call.suspend(), name));
        return Ok(());
    }
    // One whose level has just ended is not in the way.
    tv.recordings.poll(&tv.outputs).iter().for_each(|line| call.print(line));
    tv.recordings.start(argument(call)?, call.dir, &tv.outputs).map(|answer| call.print(answer))
}

fn stop_recording(tv: &mut Tv, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    let closing = tv.recordings.stop(&tv.outputs).ok_or("Not recording")?;
    tv.recordings.is_auto_held = true;
    tv.background.start(call, || closing.wait())
}

fn relay(tv: &mut Tv, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let target = argument(call)?;
    let has_port = target
        .rsplit_once(':')
        .is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok());
    if !has_port || target.contains(char::is_whitespace) {
        return Err(format!("{}, where PORT is that server's tv_port", call.usage()));
    }
    // A config may run again.
    if matches!(&tv.input, Input::Relay(relay, _) if relay.server == target) {
        return Ok(());
    }
    server.permit_replay(call, target)?;
    let relay = Relay::start(target, &tv.outputs)
        .map_err(|error| format!("Cannot start a thread: {error}"))?;
    tv.set_input(Input::Relay(relay, None));
    server.show_for(call, waiting_level(server.shared().tick_interval))
}

/// Returns the file's name too.
fn open(call: &Call<'_>) -> Result<(String, File), String> {
    let typed = argument(call)?;
    let name = with_extension(typed);
    let path = call.dir.find(&name).or_else(|error| call.dir.find(typed).or(Err(error)));
    let file = File::open(path.map_err(|error| unreadable(&name, error))?)
        .map_err(|error| unreadable(&name, error))?;
    Ok((name, file))
}

fn unreadable(name: &str, cause: impl Display) -> String {
    format!("Cannot read {name}: {cause}")
}

fn list(tv: &mut Tv, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    let (name, file) = open(call)?;
    tv.background.start(call, move || {
        Recording::open(file).map_or_else(|error| unreadable(&name, error), Recording::list)
    })
}

fn play(tv: &mut Tv, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let (name, file) = open(call)?;
    server.permit_replay(call, &name)?;
    let recording = Recording::open(file).map_err(|error| unreadable(&name, error))?;
    let fault =
        recording.fault().map(|fault| format!("Warning: {name} plays only so far, as {fault}."));
    let groups = call.cvars["tv_showhidden"].as_bool().then_some(u64::MAX);
    let playback = Playback::start(name, recording, groups, &tv.notes.0)
        .map_err(|error| format!("Cannot start a thread: {error}"))?;

    call.print(format!(
        "Playing {} at {}, while somebody watches.",
        playback.name,
        playback.position_of(playback.tick())
    ));
    fault.inspect(|fault| call.print(fault));
    let source = playback.source.clone();
    tv.recordings.stop_quietly(&tv.outputs);
    tv.set_input(Input::Playback(playback));
    server.show_for(call, source)
}

fn playback<'t>(tv: &'t mut Tv, call: &Call<'_>) -> Result<&'t mut Playback, String> {
    match &mut tv.input {
        Input::Playback(_)
            if matches!(call.source, Source::Client(_)) && !call.cvars["sv_pausable"].as_bool() =>
        {
            Err("Spectators cannot steer this recording: sv_pausable is 0".to_owned())
        }
        Input::Playback(playback) => Ok(playback),
        _ => Err("No recording is being played".to_owned()),
    }
}

fn set_speed(tv: &mut Tv, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    let playback = playback(tv, call)?;
    let speed = argument(call)?.parse().ok().filter(|speed| SPEEDS.contains(speed));
    playback.speed = speed
        .ok_or_else(|| format!("{}, from {} to {}", call.usage(), SPEEDS.start(), SPEEDS.end()))?;
    call.print(format!("Playing at {} times the speed", playback.speed));
    Ok(())
}

fn seek(tv: &mut Tv, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    let playback = playback(tv, call)?;
    let tick = match call.args.words()[..] {
        [word, tick] if word.eq_ignore_ascii_case("tick") => tick.parse().ok(),
        [time] => {
            seconds(time).map(|seconds| playback.tick_after(seconds, time.starts_with(['+', '-'])))
        }
        _ => None,
    };
    let tick =
        tick.ok_or_else(|| format!("{}, such as 90, 1:30, +10, -10 or tick 5000", call.usage()))?;
    playback.seek(tick).map(|answer| call.print(answer))
}

/// Reads `[+|-][[H:]M:]S`.
fn seconds(text: &str) -> Option<f64> {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let parts = text.strip_prefix(['+', '-']).unwrap_or(text).splitn(3, ':');
    let number =
        |part: &str| part.parse().ok().filter(|it: &f64| it.is_finite() && it.is_sign_positive());
    parts.into_iter().try_fold(0.0, |sum, part| Some(sum * 60.0 + sign * number(part)?))
}

fn status(tv: &mut Tv, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let (shared, cvars) = (server.shared(), &*call.cvars);
    let showing = match &tv.input {
        Input::Game if cvars["tv_live"].as_bool() => "the game, live".to_owned(),
        Input::Game => "the game, which cannot be watched live (tv_live 0)".to_owned(),
        Input::Relay(relay, _) if shared.stats.tv.is_fed.get() == 1 => {
            format!("the feed of {}", relay.server)
        }
        Input::Relay(relay, _) => format!("nothing new, for want of a feed from {}", relay.server),
        Input::Playback(it) => {
            format!("{} at {}, speed {}", it.name, it.position_of(it.tick()), it.speed)
        }
    };
    let spectators =
        shared.roster.rows().filter(|(entry, _)| shared.roster.is_spectator(entry)).count();
    let slots = cvars["tv_maxclients"].as_u32();

    call.print(format!("showing   : {showing}"));
    call.print(format!("spectators: {spectators} ({slots} max)"));
    call.print(format!(
        "recording : {}",
        tv.recordings.path().map_or("no".to_owned(), |path| path.display().to_string())
    ));
    let delay = tv.outputs.lock().log.as_ref().map(|(_, log)| log.delay).unwrap_or_default();
    call.print(format!(
        "feed      : {}",
        tv.feed
            .as_ref()
            .map_or("no".to_owned(), |feed| format!("{} (TCP), {delay:?} late", feed.address))
    ));
    tv.feed
        .iter()
        .flat_map(|feed| feed.relays())
        .for_each(|relay| call.print(format!("relay     : {relay}")));
    Ok(())
}
