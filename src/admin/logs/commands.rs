//! `log`, `logaddress_add` and the other log commands.

use crate::admin::state::{Admin, add_commands};
use crate::console::{Call, Cvar, Flags, Outcome, Source};
use crate::server::control::{Registrar, Server};

/// Receivers of `logaddress_add`.
const MAX_ADDRESSES: usize = 32;

pub fn register(registrar: &mut Registrar<'_, Admin>) {
    add_commands(
        registrar,
        &[
            ("log [on|off]", "Starts or stops the game log.", switch),
            ("logaddress_add HOST:PORT", "Sends the log there too, over UDP.", add_address),
            ("logaddress_del HOST:PORT", "Stops sending the log there.", remove_address),
            ("logaddress_delall", "Stops sending the log anywhere.", remove_addresses),
            ("logaddress_list", "Lists where the log is sent.", list_addresses),
        ],
    );
    registrar.completing("log", |_, _| vec!["on".into(), "off".into()]);
    for cvar in [
        Cvar::switch("sv_logfile", true, "Writes the log to files."),
        Cvar::switch("sv_logecho", true, "Prints the log to the console."),
        Cvar::switch("sv_log_onefile", false, "Keeps one log file instead of one for each map."),
        Cvar::switch("sv_logflush", false, "Accepted and ignored: lines are written at once.")
            .with(Flags::IGNORED),
        Cvar::text("sv_logsdir", "logs", "Folder for log files, within the game directory.")
            .checked(check_folder),
        Cvar::text("sv_logsecret", "0", "Sent with each forwarded log line, unless 0.")
            .with(Flags::PROTECTED),
    ] {
        registrar.cvar(cvar);
    }
    for (name, help) in [
        (
            "sv_logs_max_mb",
            "Megabytes, from 1, beyond which the oldest log files are deleted; 0 is no limit.",
        ),
        ("sv_logs_max_days", "Days after which a log file is deleted; 0 is never."),
    ] {
        registrar.yielding().cvar(Cvar::number(name, 0, help).at_least(0));
    }
}

fn check_folder(folder: &str) -> Result<(), String> {
    if folder.starts_with(['/', '\\']) || folder.split(['/', '\\']).any(|name| name == "..") {
        return Err("the path leads outside the game directory; link to it from within".into());
    }
    Ok(())
}

fn switch(admin: &mut Admin, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    let logs = &mut admin.logs;
    match call.args.value().to_ascii_lowercase().as_str() {
        "on" | "1" => {
            logs.start(call.dir.root()).map_err(|error| format!("Cannot start the log: {error}"))?
        }
        "off" | "0" => {
            logs.on = false;
            logs.apply_cvars(call.cvars);
        }
        "" => {}
        _ => return Err(call.usage()),
    }
    call.print(if logs.on { "Server logging enabled." } else { "Server logging disabled." });
    Ok(())
}

/// The argument as `HOST:PORT`, in one spelling.
fn address(call: &Call<'_>) -> Result<String, String> {
    // Tools that know srcds's tokeniser also write `HOST PORT`.
    let text = call.args.words().join(":").to_ascii_lowercase();
    match text.rsplit_once(':').map(|(host, port)| (host.trim_end_matches(':'), port.parse())) {
        Some((host, Ok(port @ 1..=u16::MAX))) if !host.is_empty() => Ok(format!("{host}:{port}")),
        _ => Err(call.usage()),
    }
}

fn add_address(admin: &mut Admin, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    let (address, addresses) = (address(call)?, admin.logs.addresses());
    if !addresses.contains(&address) {
        if addresses.len() >= MAX_ADDRESSES {
            return Err(format!("Not adding {address}: the log goes to {MAX_ADDRESSES} already"));
        }
        addresses.push(address.clone());
    }
    call.print(format!("logaddress_add:  {address}"));
    if !admin.logs.on && call.source != Source::Cfg {
        call.print("Nothing is sent before \"log on\".");
    }
    Ok(())
}

fn remove_address(admin: &mut Admin, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    let (address, addresses) = (address(call)?, admin.logs.addresses());
    let index = addresses.iter().position(|known| *known == address);
    addresses
        .remove(index.ok_or_else(|| format!("logaddress_del:  {address} is not in the list"))?);
    call.print(format!("logaddress_del:  {address}"));
    Ok(())
}

fn remove_addresses(admin: &mut Admin, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    admin.logs.addresses().clear();
    call.print("logaddress_delall:  all addresses cleared");
    Ok(())
}

fn list_addresses(admin: &mut Admin, _: &mut Server, call: &mut Call<'_>) -> Outcome {
    let addresses = &admin.logs.destinations.addresses;
    call.print(match addresses.len() {
        0 => "logaddress_list:  no addresses in the list".to_owned(),
        1 => "logaddress_list: 1 entry".to_owned(),
        count => format!("logaddress_list: {count} entries"),
    });
    addresses.iter().for_each(|address| call.print(address));
    Ok(())
}
