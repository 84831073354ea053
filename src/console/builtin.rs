//! The commands that every console has: scripting, and looking at what is registered.

use headwater_protocol::text::leading_number;

use headwater_files::{FileError, strip_suffix};

use super::buffer::{Origin, Script};
use super::call::{Call, Outcome};
use super::command::{Command, CommandAction, ListingRow, Registry};
use super::cvar::{Cvar, Cvars, number_text};
use super::flags::Flags;
use super::launch::doubtful_secret;
use super::syntax::Args;

/// Aliases that can be defined at once.
const MAX_ALIASES: usize = 4096;

pub(super) fn register<C>(registry: &mut Registry<C>, cvars: &mut Cvars) {
    let mut add = |usage, help, run| {
        let command = Command::with_action(usage, help, CommandAction::Console(run));
        registry.commands.insert(command.name.clone(), command);
    };
    add("alias [NAME [COMMANDS]]", "Names a list of commands, or lists the aliases.", alias);
    add("cvarlist [PREFIX]", "Lists the commands and cvars.", cvarlist);
    add("differences", "Lists the cvars that differ from their defaults.", differences);
    add("echo [TEXT]", "Prints its arguments.", echo);
    add("exec FILE", "Runs `cfg/FILE`, before whatever follows.", exec);
    add("find TEXT", "Lists the commands and cvars whose name or help holds the text.", find);
    add("help [NAME]", "Describes a command or cvar.", help);
    add("incrementvar CVAR MIN MAX STEP", "Adds to a cvar, wrapping at the ends.", incrementvar);
    add("stuffcmds", "Runs the launch line's `+` commands, if they have not run yet.", stuffcmds);
    add("toggle CVAR [VALUE...]", "Switches a cvar on or off, or to the next value.", toggle);
    add("version", "Prints the program's and the protocol's version.", version);
    add("wait [TICKS]", "Delays the rest of the submitted text. The server goes on.", wait);
    let help = "1 prints details such as load times, and unlocks development commands.";
    cvars.insert(Cvar::switch("developer", false, help));
}

fn alias<C>(registry: &mut Registry<C>, call: &mut Call<'_>) -> Outcome {
    let definition = Args::parse(call.args.tail());
    let name = definition.name().to_ascii_lowercase();
    if name.is_empty() {
        call.print("Current alias commands:");
        registry.aliases.iter().for_each(|(name, text)| call.print(format!("{name} : {text}")));
    } else if registry.aliases.len() < MAX_ALIASES || registry.aliases.contains_key(&name) {
        registry.aliases.insert(name, definition.value().to_owned());
    } else {
        return Err(format!("Not defining \"{name}\": there are {MAX_ALIASES} aliases already"));
    }
    Ok(())
}

fn echo<C>(_: &mut Registry<C>, call: &mut Call<'_>) -> Outcome {
    let line: String = call.args.all().iter().flat_map(|argument| [argument, " "]).collect();
    call.print(line);
    Ok(())
}

fn exec<C>(_: &mut Registry<C>, call: &mut Call<'_>) -> Outcome {
    let name = Some(call.args.value()).filter(|name| !name.is_empty()).ok_or(call.usage())?;
    let has_extension = [".cfg", ".rc"].iter().any(|end| strip_suffix(name, end).is_some());
    let mut file = format!("cfg/{name}");
    if !has_extension && call.dir.search(&file).is_err() {
        file.push_str(".cfg");
    }
    // `name` is also checked without `cfg/`, which would make an absolute path look relative.
    match call.dir.path(name).and_then(|_| call.dir.search_text(&file)) {
        Ok(text) => call.job.insert(Script::parse(Origin::File(file), &text), text.len()),
        Err(FileError::Missing) => {
            call.print(format!("'{name}' not present; not executing."));
            Ok(())
        }
        Err(error) => Err(format!("Not running {name}: {error}")),
    }
}

fn stuffcmds<C>(registry: &mut Registry<C>, call: &mut Call<'_>) -> Outcome {
    let mut given = std::mem::take(&mut registry.launch_commands).into_iter().peekable();
    let mut commands = Vec::new();
    while let Some(command) = given.next() {
        let lacks_secret =
            call.cvars.get(&command).is_some_and(|it| it.flags().contains(Flags::PROTECTED));
        if !lacks_secret {
            commands.push(command);
        } else if let Some(word) =
            given.next_if(|it| !it.contains(' ') && !registry.knows(it, call.cvars))
        {
            let (note, is_taken) = doubtful_secret(&command, '+');
            call.print(note);
            commands.extend(is_taken.then(|| format!("{command} +{word}")));
        } else {
            call.print(format!("+{command} has no value, so is ignored"));
        }
    }
    if commands.is_empty() { Ok(()) } else { call.job.insert(Script::of_launch_line(&commands), 0) }
}

fn wait<C>(_: &mut Registry<C>, call: &mut Call<'_>) -> Outcome {
    let passes = call.args.get(0).map_or(Ok(1), str::parse).map_err(|_| call.usage())?;
    call.job.wait(passes);
    Ok(())
}

fn version<C>(_: &mut Registry<C>, call: &mut Call<'_>) -> Outcome {
    call.print(concat!(
        "Protocol version 24\nExe version ",
        env!("CARGO_PKG_VERSION"),
        " (headwater)"
    ));
    Ok(())
}

/// The cvar that the first argument names.
fn named_cvar<'a>(call: &'a Call<'_>) -> Result<&'a Cvar, String> {
    let name = call.args.get(0).ok_or(call.usage())?;
    call.cvars.get(name).ok_or_else(|| format!("{name} is not a cvar"))
}

fn toggle<C>(_: &mut Registry<C>, call: &mut Call<'_>) -> Outcome {
    let cvar = named_cvar(call)?;
    let values = &call.args.all()[1..];
    let after = values.iter().skip_while(|&&value| value != cvar.as_str()).nth(1);
    let flipped = if cvar.as_bool() { "0" } else { "1" };
    call.set_cvar(call.args.all()[0], after.or(values.first()).copied().unwrap_or(flipped))
}

fn incrementvar<C>(_: &mut Registry<C>, call: &mut Call<'_>) -> Outcome {
    let value = named_cvar(call)?.as_f64();
    let numbers: Option<Vec<_>> = call.args.all()[1..].iter().map(|a| leading_number(a)).collect();
    let Some(&[(min, _), (max, _), (step, _)]) = numbers.as_deref() else {
        return Err(call.usage());
    };
    // Compared as it will be stored, so that three steps of 0.1 reach 0.3 without passing it.
    let next = match value + step {
        sum if sum as f32 > max as f32 => min,
        sum if (sum as f32) < min as f32 => max,
        sum => sum,
    };
    call.set_cvar(call.args.all()[0], &number_text(next))
}

fn help<C>(registry: &mut Registry<C>, call: &mut Call<'_>) -> Outcome {
    let Some(name) = call.args.get(0).map(str::to_ascii_lowercase) else {
        call.print(
            "help NAME describes a command or cvar, find TEXT searches, cvarlist lists all.",
        );
        return Ok(());
    };
    let text = match (registry.commands.get(&name), call.cvars.get(&name)) {
        (Some(Command { usage, help, flags: Flags::NONE, .. }), _) => format!("{usage}\n - {help}"),
        (Some(Command { usage, help, flags, .. }), _) => format!("{usage}\n {flags}\n - {help}"),
        (None, Some(cvar)) => cvar.to_string(),
        (None, None) => return Err(format!("help: no cvar or command named {name}")),
    };
    call.print(text);
    Ok(())
}

/// A listing may be pasted anywhere, so passwords are hidden.
fn listed_value(cvar: &Cvar) -> &str {
    let secret = cvar.flags().contains(Flags::PROTECTED) && !cvar.as_str().is_empty();
    if secret { "***PROTECTED***" } else { cvar.as_str() }
}

fn list<C>(registry: &Registry<C>, call: &mut Call<'_>, wanted: impl Fn(&ListingRow) -> bool) {
    let row = |ListingRow { name, flags, help, cvar, .. }: ListingRow| {
        format!("{name:<32} : {:<8} : {flags:<18} : {help}", cvar.map_or("cmd", listed_value))
    };
    let rows: Vec<_> = registry.listed(call.cvars).filter(wanted).map(row).collect();
    rows.iter().for_each(|row| call.print(row));
    call.print(format!("{} total convars/concommands", rows.len()));
}

fn cvarlist<C>(registry: &mut Registry<C>, call: &mut Call<'_>) -> Outcome {
    let prefix = call.args.value().to_ascii_lowercase();
    list(registry, call, |entry| entry.name.starts_with(&prefix));
    Ok(())
}

fn find<C>(registry: &mut Registry<C>, call: &mut Call<'_>) -> Outcome {
    let text = call.args.value().to_lowercase();
    if text.is_empty() {
        return Err(call.usage());
    }
    list(registry, call, |it| it.name.contains(&text) || it.help.to_lowercase().contains(&text));
    Ok(())
}

fn differences<C>(_: &mut Registry<C>, call: &mut Call<'_>) -> Outcome {
    let altered = call.cvars.iter().filter(|cvar| cvar.as_str() != cvar.default_value());
    let row = |cvar: &Cvar| {
        let (name, value, default) = (cvar.name(), listed_value(cvar), cvar.default_value());
        format!("\"{name}\" = \"{value}\" ( def. \"{default}\" )")
    };
    altered.map(row).collect::<Vec<_>>().iter().for_each(|row| call.print(row));
    Ok(())
}
