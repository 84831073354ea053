//! Runs one command: as an alias, a command or a cvar, in that order.

use super::buffer::{Origin, Script};
use super::call::{Call, Outcome};
use super::command::{CommandAction, Registry};
use super::flags::Flags;
use super::source::Source;
use super::spelling::nearest;
use super::unknown::means_another;

pub(super) fn dispatch<C>(
    registry: &mut Registry<C>,
    context: &mut C,
    call: &mut Call<'_>,
) -> Outcome {
    let name = call.args.name().to_ascii_lowercase();
    let from_player = matches!(call.source, Source::Client(_));
    let reachable = |flags: Flags| !from_player || flags.contains(Flags::CLIENT);
    let follows_secret = std::mem::take(&mut call.job.follows_secret);

    if let Some(text) = registry.aliases.get(&name) {
        // Operators alias over a command to disable it, so a player is told that it is unknown.
        if from_player {
            return Err(unknown(call.args.name()));
        }
        return call.job.insert(Script::parse(Origin::Alias(name), text), text.len());
    }
    if let Some(command) = registry.commands.get(&name).filter(|c| reachable(c.flags)) {
        call.cvars.permit(&name, command.flags)?;
        call.usage.clone_from(&command.usage);
        let unused = call.args.words().into_iter().nth(command.most_words);
        match command.action {
            CommandAction::Context(ref run) => run(context, call)?,
            CommandAction::Console(run) => run(registry, call)?,
        }
        return unused.map_or(Ok(()), |word| {
            Err(format!("Ignoring \"{word}\" and all after it. {}", call.usage()))
        });
    }
    match call.cvars.get(&name).filter(|cvar| reachable(cvar.flags())) {
        Some(cvar) if from_player => {
            let line = format!("\"{name}\" = \"{}\"", cvar.public_value());
            call.print(line);
        }
        Some(cvar) if call.args.all().is_empty() => call.print(cvar.to_string()),
        Some(_) => call.set_cvar(&name, call.args.value())?,
        None if from_player => return Err(unknown(call.args.name())),
        None if follows_secret => {
            return Err(
                "A password ends at a semicolon, and the rest is no command; quote it".into()
            );
        }
        None => return handle_unknown(registry, context, call, &name),
    }
    Ok(())
}

fn unknown(name: &str) -> String {
    format!("Unknown command \"{name}\"")
}

fn handle_unknown<C>(
    registry: &mut Registry<C>,
    context: &mut C,
    call: &mut Call<'_>,
    name: &str,
) -> Outcome {
    // What follows the sign may be a password, and so is never shown.
    let name = match name.split_once('=') {
        Some((name, _)) if registry.knows(name, call.cvars) => {
            return Err(format!("{name} is unchanged: put a space before its value, and no ="));
        }
        Some((name, _)) if !name.is_empty() => name,
        _ => name,
    };
    let is_summarised = call.job.location().is_some() && !call.cvars.is_on("developer");
    if is_summarised {
        // The server's own configs run at every map, and are told once.
        let is_new = match call.job.source {
            Source::Cfg => registry.reported.insert(name),
            _ => !call.job.unknown.contains(name),
        };
        if !is_new {
            return Ok(());
        }
        // A file of junk is not worth a search for each of its words.
        if call.job.unknown.is_full() {
            call.job.unknown.insert(name);
            return Ok(());
        }
    }
    let message = unknown(&call.args.name()[..name.len()]);
    if name.starts_with('#') || name.starts_with("/*") {
        return Err(format!("{message}. A comment starts with //"));
    }
    let near = nearest(name, registry.names(call.cvars).into_iter());
    let flags = near.and_then(|near| call.cvars.get(near)).map_or(Flags::NONE, |it| it.flags());
    let near = near.filter(|near| !flags.contains(Flags::IGNORED) && !means_another(name, near));
    let hint = near.map(|near| format!("{message}. Did you mean \"{near}\"?"));
    let fallback = registry.fallback.filter(|_| !flags.contains(Flags::PROTECTED));
    match (fallback.and_then(|run| run(context, call)), hint) {
        (Some(outcome), _) => outcome,
        (None, Some(hint)) => Err(hint),
        (None, None) if is_summarised => {
            call.job.unknown.insert(name);
            Ok(())
        }
        (None, None) => Err(message),
    }
}
