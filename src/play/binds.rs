//! `bind`, and the commands that press buttons.
//!
//! A terminal reports no key releases. So a key that is bound to `+use` presses that for a moment,
//! and `togglebutton` is there for what has to stay held.

use std::collections::BTreeMap;

use headwater_client::buttons;

use super::controls::InputAction;
use super::session::PlayerSession;
use crate::console::{Call, Command, Console, Outcome, Source};
use crate::server::rules::Rules;

/// Those that a launch line can have.
pub const COMMANDS: [&str; 4] = ["bind", "unbind", "togglebutton", "impulse"];

/// The keys that have a name, besides `f1` to `f12`. Any other printable ASCII key is its own name.
const NAMED_KEYS: [&str; 7] =
    ["space", "tab", "enter", "uparrow", "downarrow", "leftarrow", "rightarrow"];

/// Console text by key name. The names are few, so this has a bound.
#[derive(Default)]
pub struct Binds(BTreeMap<String, String>);

pub fn is_of_game(name: &str, game: &dyn Rules) -> bool {
    let commands = game.commands().iter().map(|it| it.name);
    commands.chain(game.cvars().iter().map(|it| it.name)).any(|it| it.eq_ignore_ascii_case(name))
}

/// A command that `game` has too stays the game's.
pub fn register(console: &mut Console<PlayerSession>, game: &dyn Rules) {
    let mut offer = |command: Command<PlayerSession>| {
        if !is_of_game(command.name(), game) {
            console.add_command(command);
        }
    };
    for (name, bit) in buttons::NAMES {
        for (sign, help, action) in [
            ('+', "Holds that button.", InputAction::Hold(bit)),
            ('-', "Lets go of that button.", InputAction::Release(bit)),
        ] {
            offer(Command::new(
                &format!("{sign}{name}"),
                help,
                move |it: &mut PlayerSession, _| {
                    it.controls.act(action);
                    Ok(())
                },
            ));
        }
    }
    let help = "Has a key run a command, or says what it runs. Alone, it lists the bound keys.";
    offer(Command::new("bind [KEY] [COMMAND]", help, bind).with_any_arguments());
    offer(Command::new("unbind KEY", "Gives a key its usual meaning back.", unbind));
    offer(Command::new(
        "togglebutton NAME",
        "Holds a button, such as speed, or lets go of it.",
        toggle,
    ));
    offer(Command::new(
        "impulse NUMBER",
        "Puts 1 to 255 in the next command, for the game.",
        impulse,
    ));
}

/// Does what `key` is bound to. Returns whether it is bound.
pub fn press(key: &str, session: &mut PlayerSession, console: &mut Console<PlayerSession>) -> bool {
    let Some(text) = session.binds.0.get(key) else { return false };
    match text.strip_prefix('+').and_then(buttons::named) {
        Some(bit) => session.controls.act(InputAction::Press(bit)),
        None => _ = console.submit(text, Source::Terminal).map_err(|busy| console.print(busy)),
    }
    true
}

fn key_name(call: &Call<'_>) -> Result<String, String> {
    let key = call.args.get(0).ok_or_else(|| call.usage())?.to_ascii_lowercase();
    let is_printable = matches!(key.as_bytes(), [byte] if byte.is_ascii_graphic());
    match key.as_str() {
        "`" => Err("That key opens the console, and cannot be bound".to_owned()),
        _ if is_printable
            || NAMED_KEYS.contains(&key.as_str())
            || (1..=12).any(|n| key == format!("f{n}")) =>
        {
            Ok(key)
        }
        _ => Err(format!(
            "{key:?} is no key. Give a character, f1 to f12, or one of {}",
            NAMED_KEYS.join(", ")
        )),
    }
}

fn bind(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    let binds = &mut session.binds.0;
    if call.args.get(0).is_none() {
        binds.iter().for_each(|(key, text)| call.print(format!("bind \"{key}\" \"{text}\"")));
        return Ok(());
    }
    match (key_name(call)?, call.args.value_after(1).trim()) {
        (key, "") => call.print(binds.get(&key).map_or("That key is not bound", String::as_str)),
        (key, text) => _ = binds.insert(key, text.to_owned()),
    }
    Ok(())
}

fn unbind(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    session.binds.0.remove(&key_name(call)?);
    Ok(())
}

fn toggle(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    let bit = call.args.get(0).and_then(|name| buttons::named(name.trim_start_matches('+')));
    let unknown = || format!("The buttons are {}", buttons::NAMES.map(|it| it.0).join(", "));
    session.controls.act(InputAction::Toggle(bit.ok_or_else(unknown)?));
    Ok(())
}

fn impulse(session: &mut PlayerSession, call: &mut Call<'_>) -> Outcome {
    let number = call.args.get(0).and_then(|text| text.parse().ok()).ok_or_else(|| call.usage())?;
    session.controls.act(InputAction::Impulse(number));
    Ok(())
}
