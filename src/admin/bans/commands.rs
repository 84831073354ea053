//! `banid`, `addip` and the other ban commands.

use headwater_protocol::time::Time;

use super::arguments::{Targets, ban_of};
use super::enforcement::{KICK_REASON, PlayerBans, describe, describe_length, describe_time_left};
use super::file;
use super::identity::Identity;
use super::list::{BanList, Origin, parse_minutes};
use super::target::{BanTarget, Network};
use crate::admin::logs::line::LoggedPlayer;
use crate::admin::players;
use crate::admin::state::{Admin, add_commands};
use crate::console::{Call, Cvar, Outcome, Source};
use crate::server::control::{Registrar, Server};

pub fn register(registrar: &mut Registrar<'_, Admin>) {
    add_commands(
        registrar,
        &[
            (
                "banid MINUTES PLAYER [kick] [REASON]",
                "Bans a player who is here, or an id, `key:KEY` or `sub:SUBJECT`. 0 minutes is permanent.",
                ban_id,
            ),
            (
                "addip MINUTES ADDRESS [REASON]",
                "Bans an address or a range, and drops its players.",
                ban_ip,
            ),
            ("banip MINUTES ADDRESS [REASON]", "The same as `addip`.", ban_ip),
            ("removeid ID|POSITION", "Lifts a ban of `listid`.", remove_id),
            ("removeip ADDRESS|POSITION", "Lifts a ban of `listip`.", remove_ip),
            ("listid", "Lists the banned ids, keys and subjects.", list_ids),
            ("listip", "Lists the address filter.", |admin, server, call| {
                show(&admin.bans.addresses, 1, server.now(), call)
            }),
            (
                "writeid",
                "Saves the permanent id bans in `cfg/banned_user.cfg` and `cfg/banned_keys.cfg`.",
                write_ids,
            ),
            (
                "writeip",
                "Saves the permanent address bans in `cfg/banned_ip.cfg`.",
                |admin, _, call| write(&mut admin.bans.addresses, None, call),
            ),
        ],
    );
    let help = "1 shuts out the addresses of `listip`; 0 admits only them.";
    registrar.cvar(Cvar::switch("sv_filterban", true, help));
    registrar.cvar(Cvar::switch("sv_logbans", false, "Logs each ban."));
}

fn ban_id(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let [minutes, id, ref options @ ..] = call.args.words()[..] else { return Err(call.usage()) };
    let length = parse_minutes(minutes)?;
    let targets = Targets::new(server, id, || players::named_by_word(server, call, 1))?;
    let kick_at = options.iter().position(|option| option.eq_ignore_ascii_case("kick"));
    let (kick, reason) =
        (kick_at.is_some(), call.args.value_after(2 + usize::from(kick_at == Some(0))));
    // Ban files are long and run at every map, so their lines print nothing and skip the roster
    // search.
    let is_quiet = call.source == Source::Cfg && !kick;
    let present = if is_quiet { Vec::new() } else { targets.present(server) };
    let ban = ban_of(call, (server.now(), length), present.first().map(|it| &*it.profile), reason);
    targets
        .add_to(&mut admin.bans.players, &ban)
        .map_err(|full| format!("Not banning {id}: {full}"))?;
    if is_quiet {
        return Ok(());
    }
    server.shared().stats.control.bans.add((ban.origin == Origin::Command).into());
    let targets = targets.texts();
    if kick {
        players::kick(server, &present, KICK_REASON);
    }
    let length = describe_length(length);
    if call.cvars["sv_logbans"].as_bool() {
        let who = match present.first() {
            Some(player) => LoggedPlayer::new(&player.profile).to_string(),
            None => format!("\"<><{}><>\"", targets[0]),
        };
        let action = if kick && !present.is_empty() { "kicked and banned" } else { "banned" };
        let message = format!("Banid: {who} was {action} \"{length}\" by \"Console\"");
        admin.logs.write(call.cvars, &message);
    }
    targets.iter().for_each(|target| call.print(format!("Banned {target} {length}")));
    for player in present.iter().map(|it| players::describe(&it.profile)) {
        call.print(if kick {
            format!("Kicked {player}")
        } else {
            format!("That is {player}, who stays until kicked")
        });
    }
    Ok(())
}

/// Keys and subjects are numbered on from the ids.
fn list_ids(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let PlayerBans { ids, identities } = &admin.bans.players;
    show(ids, 1, server.now(), call)?;
    if identities.len() == 0 { Ok(()) } else { show(identities, ids.len() + 1, server.now(), call) }
}

fn remove_id(admin: &mut Admin, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    let (PlayerBans { ids, identities }, text) = (&mut admin.bans.players, call.args.value());
    let positions = ids.len() + 1..=ids.len() + identities.len();
    let note =
        match Identity::is_meant_by(text) || text.parse().is_ok_and(|it| positions.contains(&it)) {
            true => remove(identities, *positions.start(), call)?,
            false => remove(ids, 1, call)?,
        };
    admin.bans.players.warn_of_rest(&note, call);
    Ok(())
}

/// Keys and subjects have a file of their own, which srcds and older servers could not read. The
/// usual file runs it, so that a config which loads that one loads both.
fn write_ids(admin: &mut Admin, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    let PlayerBans { ids, identities } = &mut admin.bans.players;
    let has_file = call.dir.find(&format!("cfg/{}", Identity::FILE)).is_ok();
    let needs_file = has_file || identities.permanent().next().is_some();
    if needs_file {
        write(identities, None, call)?;
    }
    write(ids, needs_file.then_some(Identity::FILE), call)
}

fn ban_ip(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let [minutes, address, ..] = call.args.words()[..] else { return Err(call.usage()) };
    let (length, network) = (parse_minutes(minutes)?, address.parse::<Network>()?);
    let denies = call.cvars["sv_filterban"].as_bool();
    let inside =
        || players::find(server, |it| network.block().contains(&it.address.ip().to_canonical()));
    let inside = if call.is_scripted() { Vec::new() } else { inside() };
    let only = inside.first().filter(|_| inside.len() == 1).map(|it| &*it.profile);
    let mut ban = ban_of(call, (server.now(), length), only, call.args.value_after(2));
    // An entry that admits must not come back as a ban.
    ban.origin = if denies { ban.origin } else { Origin::Unkept };
    let is_new_ban = ban.origin == Origin::Command;
    admin
        .bans
        .addresses
        .insert(network, ban)
        .map_err(|full| format!("Not adding {address}: {full}"))?;
    if call.source == Source::Cfg {
        return Ok(());
    }
    server.shared().stats.control.bans.add(is_new_ban.into());
    if denies && call.cvars["sv_logbans"].as_bool() {
        admin.logs.write(call.cvars, &describe(network, length));
    }
    let verb = if denies { "Banned" } else { "Admitted" };
    call.print(format!("{verb} {} {}", network.block(), describe_length(length)));
    Ok(())
}

fn remove_ip(admin: &mut Admin, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    match call.args.value().parse() {
        Ok(network) if admin.rcon.unblock(network) => {
            call.print(format!("removeip: {network} may use RCON again"));
            Ok(())
        }
        _ => remove(&mut admin.bans.addresses, 1, call).map(drop),
    }
}

/// `first` is the position of its first ban. Returns the ban's note.
fn remove<T: BanTarget>(
    list: &mut BanList<T>,
    first: usize,
    call: &mut Call<'_>,
) -> Result<Box<str>, String> {
    let [text, ..] = call.args.words()[..] else { return Err(call.usage()) };
    let target = match text.parse::<u32>() {
        Ok(position) => {
            let ban =
                (position as usize).checked_sub(first).and_then(|index| list.iter().nth(index));
            ban.ok_or_else(|| format!("The {} filter list has no entry {position}", T::HEADING))?.0
        }
        Err(_) => text.parse()?,
    };
    let note = list.get(target).map(|ban| ban.note.clone());
    let note = note.ok_or_else(|| format!("{target} is not in the {} filter list", T::HEADING))?;
    list.remove(target);
    call.print(format!("{}: filter removed for {target}", call.args.name()));
    Ok(note)
}

fn show<T: BanTarget>(list: &BanList<T>, first: usize, now: Time, call: &mut Call<'_>) -> Outcome {
    let count = match list.len() {
        0 => "empty".to_owned(),
        1 => "1 entry".to_owned(),
        count => format!("{count} entries"),
    };
    call.print(format!("{} filter list: {count}", T::HEADING));
    for (position, (target, expiry)) in (first..).zip(list.iter()) {
        call.print(format!("{position} {} : {}", target.listed(), describe_time_left(expiry, now)));
    }
    Ok(())
}

fn write<T: BanTarget>(
    list: &mut BanList<T>,
    also_runs: Option<&str>,
    call: &mut Call<'_>,
) -> Outcome {
    file::write(list, call.dir, also_runs)
        .map_err(|error| format!("cfg/{} is unchanged: {error}", T::FILE))?;
    call.print(format!("Writing cfg/{}.", T::FILE));
    Ok(())
}
