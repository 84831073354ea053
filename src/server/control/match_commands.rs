//! The commands that tell how the match stands, and the one that starts it afresh.

use std::time::Duration;

use super::extension::{CommandContext, ServerConsole};
use super::level_commands::{permit, running_game};
use super::rotation;
use super::server::Server;
use crate::console::{Call, Command, Cvar, Flags, Outcome, Source};
use crate::server::link::Order;

const USUAL_SCORES: usize = 10;
/// A player's answer travels on its reliable channel.
const MAX_SCORES_FOR_PLAYERS: usize = 32;
const MAX_RESTART_SECONDS: f32 = 3600.0;

type Run = fn(&mut Server, &mut Call<'_>) -> Outcome;

pub(super) fn register(console: &mut ServerConsole) {
    let commands: [(_, _, _, Run); 4] = [
        ("scores [N]", "Lists the best 10 players, or the best N.", Flags::CLIENT, scores),
        ("timeleft", "Prints how long the game has left.", Flags::CLIENT, time_left),
        ("nextmap", "Prints the map that comes next.", Flags::CLIENT, next_map),
        (
            "mp_restartgame SECONDS",
            "Resets the level, scores and clock after that long, and runs no config. 0 cancels.",
            Flags::NONE,
            restart_game,
        ),
    ];
    for (usage, help, flags, run) in commands {
        let run =
            move |context: &mut CommandContext, call: &mut Call<'_>| run(&mut context.server, call);
        console.offer_command(Command::new(usage, help, run).with(flags));
    }
    let help = "Slow mode: seconds that a player has to wait between two lines of chat.";
    console.offer_cvar(Cvar::number("sv_chat_interval", 0, help).within(0..=3600));
}

fn scores(server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let wanted = call.args.get(0).map_or(Ok(USUAL_SCORES), str::parse).map_err(|_| call.usage())?;
    let (most, asker) = match call.source {
        Source::Client(user_id) => (wanted.min(MAX_SCORES_FOR_PLAYERS), Some(user_id)),
        _ => (wanted, None),
    };
    let standings = server.shared().roster.standings();
    call.print("rank  score userid name");
    let own = standings.iter().skip(most).find(|it| Some(it.profile.user_id.into()) == asker);
    for standing in standings.iter().take(most).chain(own) {
        let (rank, score, who) = (standing.rank, standing.score, &standing.profile);
        call.print(format!("{rank:>4} {score:>6} {:>6} \"{}\"", who.user_id, who.name));
    }
    Ok(())
}

fn time_left(server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let (limit, rotation) = (call.cvars["mp_timelimit"].as_seconds() * 60, &server.levels.rotation);
    let seconds = limit.saturating_sub(rotation.played).as_secs_f64().ceil() as u64;
    call.print(match rotation.ended_after {
        Some(_) => "The game is over".to_owned(),
        None if limit.is_zero() => "No time limit".to_owned(),
        None => format!("Time remaining: {}:{:02}", seconds / 60, seconds % 60),
    });
    Ok(())
}

fn next_map(server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let next = rotation::next_map(server, call.cvars, running_game(server)?.map.name());
    call.print(format!("Next map: {next}"));
    Ok(())
}

fn restart_game(server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let seconds = call.args.get(0).and_then(|text| text.parse().ok());
    let seconds = seconds.filter(|it| (0.0..=MAX_RESTART_SECONDS).contains(it));
    let seconds: f32 =
        seconds.ok_or_else(|| format!("{}, from 0 to {MAX_RESTART_SECONDS}", call.usage()))?;
    if seconds == 0.0 {
        if server.levels.rotation.restart_at.take().is_some() {
            announce(server, call, "The game will not restart.".into());
        }
        return Ok(());
    }
    // Configs for srcds end with this, to apply their settings. The game has only just begun.
    if server.levels.configuring && server.levels.config == Some(call.job()) {
        return Ok(());
    }
    permit(server, call, running_game(server)?.map.name())?;
    server.levels.rotation.restart_at = Some(server.now() + Duration::from_secs_f32(seconds));
    announce(server, call, format!("The game restarts in {seconds} s."));
    Ok(())
}

fn announce(server: &mut Server, call: &mut Call<'_>, text: String) {
    call.print(&text);
    server.order(Order::Say(text.into()));
}
