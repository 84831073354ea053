//! `banid`, `addip` and the other ban commands.

use headwater_protocol::time::Time;

use super::enforcement::{KICK_REASON, describe, describe_length};
use super::file;
use super::list::{BanList, Expiry, parse_minutes};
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
    let expiry = Expiry::starting(server.now(), length);
    admin.bans.ids.insert(account, expiry).map_err(|full| format!("Not banning {id}: {full}"))?;

    let kick = options.iter().any(|option| option.eq_ignore_ascii_case("kick"));
    // Ban files are long and run at every map, so their lines print nothing and skip the roster
    // search.
    if call.source == Source::Cfg && !kick {
        return Ok(());
    }
    let present = players::find(server, |profile| profile.account == account.0);
    if kick {
        players::kick(server, &present, KICK_REASON);
    }
    let length = describe_length(length);
    if call.cvars["sv_logbans"].as_bool() {
        let who = match present.first() {
            Some(player) => LoggedPlayer::new(&player.profile).to_string(),
            None => format!("\"<><{account}><>\""),
        };
        let action = if kick && !present.is_empty() { "kicked and banned" } else { "banned" };
        let message = format!("Banid: {who} was {action} \"{length}\" by \"Console\"");
        admin.logs.write(call.cvars, &message);
    }
    call.print(format!("Banned {account} {length}"));
    Ok(())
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
        _ => remove(&mut admin.bans.addresses, call),
    }
}

fn remove<T: BanTarget>(list: &mut BanList<T>, call: &mut Call<'_>) -> Outcome {
    let [text, ..] = call.args.words()[..] else { return Err(call.usage()) };
    let target = match text.parse::<u32>() {
        Ok(position) => {
            let ban = position.checked_sub(1).and_then(|index| list.iter().nth(index as usize));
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

fn show<T: BanTarget>(list: &BanList<T>, now: Time, call: &mut Call<'_>) -> Outcome {
    let count = match list.len() {
        0 => "empty".to_owned(),
        1 => "1 entry".to_owned(),
        count => format!("{count} entries"),
    };
    call.print(format!("{} filter list: {count}", T::HEADING));
    for (position, (target, expiry)) in (1..).zip(list.iter()) {
        let left = match expiry {
            Expiry::Permanent => "permanent".to_owned(),
            Expiry::Until(end) => format!("{:.3} min", (end - now).as_secs_f64() / 60.0),
        };
        call.print(format!("{position} {target} : {left}"));
    }
    Ok(())
}

fn write<T: BanTarget>(list: &mut BanList<T>, call: &mut Call<'_>) -> Outcome {
    file::write(list, call.dir)
        .map_err(|error| format!("cfg/{} is unchanged: {error}", T::FILE))?;
    call.print(format!("Writing cfg/{}.", T::FILE));
    Ok(())
}
