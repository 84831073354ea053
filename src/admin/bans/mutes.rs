//! `mute` and `unmute`, and the listing of all bans and mutes with their notes.

use std::time::Duration;

use super::arguments::{Targets, ban_of};
use super::enforcement::{describe_length, describe_time_left};
use super::list::parse_minutes;
use crate::admin::logs::line::LoggedPlayer;
use crate::admin::players::{self, PlayerId, Players};
use crate::admin::state::{Admin, add_commands};
use crate::console::{Call, Outcome};
use crate::server::control::{Registrar, Server};
use crate::server::link::Order;

pub fn register(registrar: &mut Registrar<'_, Admin>) {
    add_commands(
        registrar,
        &[
            (
                "mute PLAYER [MINUTES [REASON]]",
                "Refuses a player's chat, for that long or until `unmute`.",
                mute,
            ),
            ("unmute PLAYER", "Lifts a mute.", unmute),
            (
                "listbans [TEXT]",
                "Lists the bans and mutes with date, name and reason, or those that have the text.",
                list,
            ),
        ],
    );
}

fn mute(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let (words, whole) = (call.args.words(), call.args.value());
    let (targets, length, reason) = match words[..] {
        [] | ["", ..] => return Err(call.usage()),
        [first, minutes, ..] if let Ok(length) = parse_minutes(minutes) => {
            let targets = Targets::new(server, first, || players::named_by_word(server, call, 0))?;
            (targets, length, call.args.value_after(2))
        }
        [first, _, ..] if PlayerId::parse(first).is_some() => return Err(call.usage()),
        _ => {
            let targets =
                Targets::new(server, whole, || players::named(server, whole, call.source));
            let hint = format!(". {}, with quotes around a name that has spaces", call.usage());
            (
                targets.map_err(|error| {
                    if words.len() > 1 && !error.contains('\n') { error + &hint } else { error }
                })?,
                Duration::ZERO,
                "",
            )
        }
    };
    let present = targets.present(server);
    let ban = ban_of(call, (server.now(), length), present.first().map(|it| &*it.profile), reason);
    targets.add_to(&mut admin.bans.mutes, &ban).map_err(|full| format!("Not muting: {full}"))?;
    if !call.is_scripted() {
        server.shared().stats.control.mutes.add(1);
        announce(
            admin,
            server,
            call,
            (&targets, &present),
            &format!("muted {}", describe_length(length)),
        );
    }
    Ok(())
}

fn unmute(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let text = Some(call.args.value()).filter(|text| !text.is_empty()).ok_or(call.usage())?;
    let targets = Targets::new(server, text, || players::named(server, text, call.source))?;
    let present = targets.present(server);
    let note = targets.note_in(&admin.bans.mutes).unwrap_or_default();
    // Whatever a player is muted under, or it would stay so.
    let was_muted =
        present.iter().fold(targets.remove_from(&mut admin.bans.mutes), |was, player| {
            admin.bans.mutes.remove_all_of(&player.profile) | was
        });
    if !was_muted {
        return Err(format!("\"{text}\" is not muted"));
    }
    announce(admin, server, call, (&targets, &present), "unmuted");
    admin.bans.mutes.warn_of_rest(&note, call);
    Ok(())
}

/// Tells the operator, the player and the log.
fn announce(
    admin: &mut Admin,
    server: &mut Server,
    call: &mut Call<'_>,
    (targets, present): (&Targets, &Players),
    what: &str,
) {
    if present.is_empty() {
        call.print(format!("{} is {what}", targets.texts()[0]));
    }
    for player in present {
        call.print(format!("{} is {what}", players::describe(&player.profile)));
        admin.logs.write(
            call.cvars,
            &format!("Mute: {} was {what} by \"Console\"", LoggedPlayer::new(&player.profile)),
        );
        server.order(Order::Print {
            connection: player.connection,
            text: format!("You are {what}.\n").into(),
        });
    }
}

fn list(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let (wanted, mut count) = (call.args.value().to_lowercase(), 0);
    for (kind, list) in admin.bans.lists() {
        for (target, ban) in list.entries() {
            let row = format!(
                "{kind} {target} : {}{}",
                describe_time_left(ban.expiry, server.now()),
                ban.comment()
            );
            if row.to_lowercase().contains(&wanted) {
                call.print(row);
                count += 1;
            }
        }
    }
    call.print(format!("{count} listed"));
    Ok(())
}
