//! The program as a client: a console around the client, in a terminal interface or on plain pipes.

mod binds;
mod commands;
mod controls;
mod frontend;
mod keys;
mod local;
mod narration;
mod plain;
mod replay;
mod session;
mod tui;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use self::frontend::Frontend;
use self::local::LocalGame;
use self::session::{PlayerSession, SHARED_WITH_LOCAL_GAME};
use crate::console::launch::Launch;
use crate::console::{Args, GameDir, Source};
use crate::runtime::Error;
use crate::server::rules::Rules;
use crate::service;

/// On the launch line, these start the client instead of a dedicated server.
const CLIENT_START_COMMANDS: [&str; 2] = ["connect", "playdemo"];

/// Whether `launch` asks for the client rather than a dedicated server.
pub fn is_wanted(launch: &Launch) -> bool {
    launch.listen || CLIENT_START_COMMANDS.into_iter().any(|name| launch.has_command(name))
}

/// Plays until `quit` or a signal. `rules` have the movement to predict with, and are those of the
/// local game, if there is to be one.
pub fn run(rules: Arc<dyn Rules>, launch: Launch) -> ExitCode {
    // By now the terminal is restored, so the message stays on the screen.
    play(rules, launch).map_or_else(service::fail, |()| ExitCode::SUCCESS)
}

fn play(rules: Arc<dyn Rules>, mut launch: Launch) -> Result<(), Error> {
    let signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&signalled))
            .map_err(Error::system("handle signals"))?;
    }
    let dir = GameDir::new(launch.game_dir.clone().unwrap_or_else(|| ".".into()));
    let mut console = commands::console(dir.clone(), &*rules);
    launch.notes.iter().for_each(|note| console.print(note));

    let mut script = std::mem::take(&mut launch.commands);
    let mut local = None;
    let game = Arc::clone(&rules);
    if launch.listen {
        (launch.commands, script) = split_script(script, &*game);
        if !script
            .iter()
            .any(|command| CLIENT_START_COMMANDS.contains(&Args::parse(command).name()))
        {
            script.insert(0, "connect localhost".to_owned());
        }
        local = Some(LocalGame::start(rules, launch)?);
    }
    // Cvars are set first, so that `+connect HOST +password X` uses the password.
    script.sort_by_key(|command| console.cvars().get(Args::parse(command).name()).is_none());
    console.set_launch_commands(script);
    console.submit("stuffcmds", Source::Terminal).expect("a new console has room");
    let mut session = PlayerSession::new(dir, game, local);

    let mut frontend: Box<dyn Frontend> = if io::stdin().is_terminal() && io::stdout().is_terminal()
    {
        Box::new(tui::TerminalUi::open().map_err(Error::system("take over the terminal"))?)
    } else {
        Box::new(plain::PlainConsole::open().map_err(Error::system("read standard input"))?)
    };
    let mut served = Ok(());
    while served.is_ok() && !session.wants_quit && !signalled.load(Ordering::Relaxed) {
        session.tick(&mut console);
        served = frontend.serve(&console.take_output(), &mut session, &mut console);
    }
    let outcome = session.close(&mut console);
    let served =
        served.and_then(|()| frontend.serve(&console.take_output(), &mut session, &mut console));
    // A closed window sends SIGHUP, and then the terminal is expected to fail.
    let served = if signalled.load(Ordering::Relaxed) { Ok(()) } else { served };
    outcome.and(served.map_err(Error::system("use the terminal")))
}

/// Divides a listen server's `+` commands into the server's and the player's.
fn split_script(script: Vec<String>, game: &dyn Rules) -> (Vec<String>, Vec<String>) {
    let named = |command: &String, names: &[&str]| names.contains(&Args::parse(command).name());
    let mut own = commands::own_names(game);
    own.extend(commands::player_commands(game).map(str::to_owned));
    let own: Vec<&str> = own.iter().map(String::as_str).collect();
    let for_server =
        |command: &&String| !named(command, &own) || named(command, &SHARED_WITH_LOCAL_GAME);
    let server = script.iter().filter(for_server).cloned().collect();
    (server, script.into_iter().filter(|command| named(command, &own)).collect())
}
