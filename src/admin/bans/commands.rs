//! `banid`, `addip` and the other ban commands.

use headwater_protocol::time::Time;

use super::enforcement::{Bans, KICK_REASON, describe, describe_length};
use super::file;
use super::identity::{Identity, accounts_of};
use super::list::{BanList, Expiry, parse_minutes};
use super::target::{Account, BanTarget, Network};
use crate::admin::logs::line::LoggedPlayer;
use crate::admin::players;
use crate::admin::state::{Admin, add_commands};
use crate::console::{Call, Cvar, Outcome, Source};
use crate::server::control::{Registrar, Server};
use crate::server::gate::account_of_key;

pub fn register(registrar: &mut Registrar<'_, Admin>) {
    add_commands(
        registrar,
        &[
            (
                "banid MINUTES ID [kick]",
                "Bans an id, a userid, `key:KEY` or `sub:SUBJECT`. 0 minutes is permanent.",
                ban_id,
            ),
            ("addip MINUTES ADDRESS", "Bans an address or a range, and drops its players.", ban_ip),
            ("banip MINUTES ADDRESS", "The same as `addip`.", ban_ip),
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
    let expiry = Expiry::starting(server.now(), length);
    let (account, identities) = targets_of(server, id)?;
    let full = |full| format!("Not banning {id}: {full}");
    account.iter().try_for_each(|&it| admin.bans.ids.insert(it, expiry)).map_err(full)?;
    identities.iter().try_for_each(|&it| admin.bans.identities.insert(it, expiry)).map_err(full)?;

    let kick = options.iter().any(|option| option.eq_ignore_ascii_case("kick"));
    // Ban files are long and run at every map, so their lines print nothing and skip the roster
    // search.
    if call.source == Source::Cfg && !kick {
        return Ok(());
    }
    let present = players::find(server, |profile| {
        accounts_of(profile).any(|it| account == Some(it))
            || Identity::all_of(profile).any(|it| identities.contains(&it))
    });
    let targets =
        account.iter().map(Account::to_string).chain(identities.iter().map(Identity::to_string));
    let targets: Vec<_> = targets.collect();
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
    Ok(())
}

/// What a ban on `id` covers: at least one target. For a userid that is all that its player is
/// known by. A key needs no ban of its own where the player's account follows from it.
fn targets_of(server: &Server, id: &str) -> Result<(Option<Account>, Vec<Identity>), String> {
    if Identity::is_meant_by(id) {
        return Ok((None, vec![id.parse()?]));
    }
    if players::user_id(id).is_none() {
        return Ok((Some(id.parse()?), Vec::new()));
    }
    let player = &players::find_by_id(server, id)?[0].profile;
    let is_implied =
        |it: &Identity| matches!(*it, Identity::Key(key) if account_of_key(key) == player.account);
    Ok((
        Some(Account(player.account)),
        Identity::all_of(player).filter(|it| !is_implied(it)).collect(),
    ))
}

/// Keys and subjects are numbered on from the ids.
fn list_ids(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let Bans { ids, identities, .. } = &admin.bans;
    show(ids, 1, server.now(), call)?;
    if identities.len() == 0 { Ok(()) } else { show(identities, ids.len() + 1, server.now(), call) }
}

fn remove_id(admin: &mut Admin, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    let (Bans { ids, identities, .. }, text) = (&mut admin.bans, call.args.value());
    let positions = ids.len() + 1..=ids.len() + identities.len();
    match Identity::is_meant_by(text) || text.parse().is_ok_and(|it| positions.contains(&it)) {
        true => remove(identities, *positions.start(), call),
        false => remove(ids, 1, call),
    }
}

/// Keys and subjects have a file of their own, which srcds and older servers could not read. The
/// usual file runs it, so that a config which loads that one loads both.
fn write_ids(admin: &mut Admin, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    let Bans { ids, identities, .. } = &mut admin.bans;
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
    let added = admin.bans.addresses.insert(network, Expiry::starting(server.now(), length));
    added.map_err(|full| format!("Not adding {address}: {full}"))?;
    if call.source == Source::Cfg {
        return Ok(());
    }
    let denies = call.cvars["sv_filterban"].as_bool();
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
        _ => remove(&mut admin.bans.addresses, 1, call),
    }
}

/// `first` is the position of its first ban.
fn remove<T: BanTarget>(list: &mut BanList<T>, first: usize, call: &mut Call<'_>) -> Outcome {
    let [text, ..] = call.args.words()[..] else { return Err(call.usage()) };
    let target = match text.parse::<u32>() {
        Ok(position) => {
            let ban =
                (position as usize).checked_sub(first).and_then(|index| list.iter().nth(index));
            ban.ok_or_else(|| format!("The {} filter list has no entry {position}", T::HEADING))?.0
        }
        Err(_) => text.parse()?,
    };
    if !list.remove(target) {
        return Err(format!("{target} is not in the {} filter list", T::HEADING));
    }
    call.print(format!("{}: filter removed for {target}", call.args.name()));
    Ok(())
}

fn show<T: BanTarget>(list: &BanList<T>, first: usize, now: Time, call: &mut Call<'_>) -> Outcome {
    let count = match list.len() {
        0 => "empty".to_owned(),
        1 => "1 entry".to_owned(),
        count => format!("{count} entries"),
    };
    call.print(format!("{} filter list: {count}", T::HEADING));
    for (position, (target, expiry)) in (first..).zip(list.iter()) {
        let left = match expiry {
            Expiry::Permanent => "permanent".to_owned(),
            Expiry::Until(end) => format!("{:.3} min", (end - now).as_secs_f64() / 60.0),
        };
        call.print(format!("{position} {target} : {left}"));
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
