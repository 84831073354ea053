//! `banid`, `addip` and their kin.

use headwater_protocol::time::Time;

use super::list::{List, Term, parse_minutes};
use super::subject::{Network, Subject};
use super::{KICK_REASON, describe, file, phrase};
use crate::admin::extension::add_commands;
use crate::admin::logs::Player;
use crate::admin::{Admin, players};
use crate::console::{Call, Cvar, Outcome, Source};
use crate::server::control::{Registrar, Server};

pub fn register(registrar: &mut Registrar<'_, Admin>) {
    add_commands(
        registrar,
        &[
            ("banid MINUTES ID [kick]", "Bans an id or a userid. 0 minutes is permanent.", ban_id),
            ("addip MINUTES ADDRESS", "Bans an address or a range, and drops its players.", ban_ip),
            ("banip MINUTES ADDRESS", "The same as `addip`.", ban_ip),
            ("removeid ID|POSITION", "Lifts a ban of `listid`.", |admin, _, call| {
                remove(&mut admin.bans.ids, call)
            }),
            ("removeip ADDRESS|POSITION", "Lifts a ban of `listip`.", remove_ip),
            ("listid", "Lists the banned ids.", |admin, server, call| {
                show(&admin.bans.ids, server.now(), call)
            }),
            ("listip", "Lists the address filter.", |admin, server, call| {
                show(&admin.bans.addresses, server.now(), call)
            }),
            (
                "writeid",
                "Saves the permanent id bans in `cfg/banned_user.cfg`.",
                |admin, _, call| write(&mut admin.bans.ids, call),
            ),
            (
                "writeip",
                "Saves the permanent address bans in `cfg/banned_ip.cfg`.",
                |admin, _, call| write(&mut admin.bans.addresses, call),
            ),
        ],
    );
    let help = "1 shuts out the addresses of `listip`; 0 admits only them.";
    registrar.cvar(Cvar::switch("sv_filterban", true, help));
    registrar.cvar(Cvar::switch("sv_logbans", false, "Logs each ban."));
}

fn ban_id(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let [minutes, id, ref options @ ..] = call.args.words()[..] else { return Err(call.usage()) };
    let (length, account) = (parse_minutes(minutes)?, players::account_of(server, id)?);
    let term = Term::starting(server.now(), length);
    admin.bans.ids.insert(account, term).map_err(|full| format!("Not banning {id}: {full}"))?;

    let kick = options.iter().any(|option| option.eq_ignore_ascii_case("kick"));
    // A ban file runs at every map: it is no news, and too long to search the roster for each line.
    if call.source == Source::Cfg && !kick {
        return Ok(());
    }
    let present = players::find(server, |profile| profile.account == account.0);
    if kick {
        players::kick(server, &present, KICK_REASON);
    }
    let length = phrase(length);
    if call.cvars["sv_logbans"].as_bool() {
        let who = match present.first() {
            Some(player) => Player::new(&player.profile).to_string(),
            None => format!("\"<><{account}><>\""),
        };
        let deed = if kick && !present.is_empty() { "kicked and banned" } else { "banned" };
        let message = format!("Banid: {who} was {deed} \"{length}\" by \"Console\"");
        admin.logs.write(call.cvars, &message);
    }
    call.print(format!("Banned {account} {length}"));
    Ok(())
}

fn ban_ip(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let [minutes, address, ..] = call.args.words()[..] else { return Err(call.usage()) };
    let (length, network) = (parse_minutes(minutes)?, address.parse::<Network>()?);
    let added = admin.bans.addresses.insert(network, Term::starting(server.now(), length));
    added.map_err(|full| format!("Not adding {address}: {full}"))?;
    if call.source == Source::Cfg {
        return Ok(());
    }
    let denies = call.cvars["sv_filterban"].as_bool();
    if denies && call.cvars["sv_logbans"].as_bool() {
        admin.logs.write(call.cvars, &describe(network, length));
    }
    let verb = if denies { "Banned" } else { "Admitted" };
    call.print(format!("{verb} {} {}", network.block(), phrase(length)));
    Ok(())
}

fn remove_ip(admin: &mut Admin, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    match call.args.value().parse() {
        Ok(network) if admin.rcon.pardon(network) => {
            call.print(format!("removeip: {network} may use RCON again"));
            Ok(())
        }
        _ => remove(&mut admin.bans.addresses, call),
    }
}

fn remove<S: Subject>(list: &mut List<S>, call: &mut Call<'_>) -> Outcome {
    let [text, ..] = call.args.words()[..] else { return Err(call.usage()) };
    let subject = match text.parse::<u32>() {
        Ok(position) => {
            let ban = position.checked_sub(1).and_then(|index| list.iter().nth(index as usize));
            ban.ok_or_else(|| format!("The {} filter list has no entry {position}", S::HEADING))?.0
        }
        Err(_) => text.parse()?,
    };
    if !list.remove(subject) {
        return Err(format!("{subject} is not in the {} filter list", S::HEADING));
    }
    call.print(format!("{}: filter removed for {subject}", call.args.name()));
    Ok(())
}

fn show<S: Subject>(list: &List<S>, now: Time, call: &mut Call<'_>) -> Outcome {
    let count = match list.len() {
        0 => "empty".to_owned(),
        1 => "1 entry".to_owned(),
        count => format!("{count} entries"),
    };
    call.print(format!("{} filter list: {count}", S::HEADING));
    for (position, (subject, term)) in (1..).zip(list.iter()) {
        let left = match term {
            Term::Permanent => "permanent".to_owned(),
            Term::Until(end) => format!("{:.3} min", (end - now).as_secs_f64() / 60.0),
        };
        call.print(format!("{position} {subject} : {left}"));
    }
    Ok(())
}

fn write<S: Subject>(list: &mut List<S>, call: &mut Call<'_>) -> Outcome {
    file::write(list, call.dir)
        .map_err(|error| format!("cfg/{} is unchanged: {error}", S::FILE))?;
    call.print(format!("Writing cfg/{}.", S::FILE));
    Ok(())
}
