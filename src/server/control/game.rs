//! The game's cvars and commands. A command runs on a shard, which answers a tick later.

use std::time::Duration;

use super::extension::{CommandContext, ServerConsole};
use super::server::Server;
use crate::console::{Call, Command, Cvar, Flags, Outcome};
use crate::server::link::Order;
use crate::server::rules::Rules;
use crate::world::settings::CvarSpec;

/// How long a text stays suspended for a shard's answer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

/// Registers what the game declares. The server's own names stay the server's.
pub(super) fn register(console: &mut ServerConsole, rules: &dyn Rules) {
    let in_use =
        console.entries().into_iter().filter(|entry| !entry.flags.contains(Flags::IGNORED));
    let in_use: Vec<String> = in_use.map(|entry| entry.name.to_owned()).collect();
    let is_free = |name: &str| !in_use.contains(&name.to_ascii_lowercase());

    for spec in rules.cvars().iter().filter(|spec| is_free(spec.name)) {
        console.add_cvar(cvar(spec));
    }
    for (index, spec) in rules.commands().iter().enumerate().filter(|(_, spec)| is_free(spec.name))
    {
        let run = move |context: &mut CommandContext, call: &mut Call| {
            send(&mut context.server, call, index)
        };
        let flags = flags(&[(spec.cheat, Flags::CHEAT), (spec.for_players, Flags::CLIENT)]);
        console
            .add_command(Command::new(spec.name, spec.help, run).with(flags).with_any_arguments());
    }

    let help =
        "Any text makes the game's chance repeat, from the next level on. Empty keeps it secret.";
    console.offer_cvar(Cvar::text("sv_randomseed", "", help).with(Flags::PROTECTED));
    let help = "Seconds that an ending server waits for the game's saves.";
    console.offer_cvar(Cvar::number("sv_savewait", 10, help).within(0..=3600));
}

/// Call it once every extension has registered its own.
pub(super) fn warn_of_taken_names(console: &mut ServerConsole, rules: &dyn Rules) {
    let entries = console.entries();
    let is_the_games = |name: &str, help: &str| {
        entries.iter().any(|entry| entry.name.eq_ignore_ascii_case(name) && entry.help == help)
    };
    let commands =
        rules.commands().iter().filter(|it| !it.for_players && !is_the_games(it.name, it.help));
    let commands = commands.map(|it| ("console command", it.name));
    let cvars = rules.cvars().iter().filter(|it| console.cvars().get(it.name).is_none());
    let taken = Vec::from_iter(commands.chain(cvars.map(|it| ("cvar", it.name))));
    for (kind, name) in taken {
        console.print(format!(
            "Warning: the server has a {name} of its own, so the game's {kind} of that name cannot be \
             reached. Give it another name."
        ));
    }
}

fn cvar(spec: &CvarSpec) -> Cvar {
    let cvar = match spec.default.parse::<f64>() {
        Ok(default) if default.is_finite() => Cvar::number(spec.name, default, spec.help),
        _ => Cvar::text(spec.name, spec.default, spec.help),
    };
    let cvar = cvar.with(flags(&[
        (spec.notify, Flags::NOTIFY),
        // Replicating a secret would tell it to everybody.
        (spec.replicated && !spec.protected, Flags::REPLICATED),
        (spec.cheat, Flags::CHEAT),
        (spec.protected, Flags::PROTECTED),
    ]));
    match spec.bounds {
        Some((min, max)) => cvar.within(min..=max),
        None => cvar,
    }
}

fn flags(options: &[(bool, Flags)]) -> Flags {
    options.iter().filter(|(set, _)| *set).fold(Flags::NONE, |all, &(_, flag)| all | flag)
}

fn send(server: &mut Server, call: &mut Call<'_>, index: usize) -> Outcome {
    let spec = &server.rules.commands()[index];
    if spec.for_players {
        return Err(format!("{} is for players who are in the game", spec.name));
    }
    if server.map().is_none() {
        return Err(format!("{} needs a running map: put it in server.cfg", spec.name));
    }
    let deadline = server.now() + ANSWER_TIMEOUT;
    let pending = &mut server.pending_commands;
    pending.tickets += 1;
    let ticket = pending.tickets;
    pending.waiting.push_back((ticket, call.suspend(), deadline));
    server.sync_settings(call.cvars);
    server.order(Order::GameCommand { index, tail: call.args.tail().into(), ticket });
    Ok(())
}

pub(super) fn answer(server: &mut Server, console: &mut ServerConsole, ticket: u64, output: &str) {
    let waiting = &mut server.pending_commands.waiting;
    let at = waiting.iter().position(|&(sent, ..)| sent == ticket);
    if let Some((_, job, _)) = at.and_then(|at| waiting.remove(at)) {
        console.resume(job, output);
    }
}

pub(super) fn give_up_on_late_commands(server: &mut Server, console: &mut ServerConsole) {
    let now = server.now();
    let waiting = &mut server.pending_commands.waiting;
    while let Some((_, job, _)) = waiting.pop_front_if(|(.., deadline)| *deadline <= now) {
        console.resume(job, "The game did not answer the command in time");
    }
}
