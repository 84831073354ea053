//! The console, the launch line, the host and the terminal.

#[path = "../support/data.rs"]
mod data;
#[path = "../support/process.rs"]
mod process;
#[path = "../support/vbsp.rs"]
#[allow(dead_code)]
mod vbsp;
#[path = "../support/virtual_match.rs"]
mod virtual_match;

mod game_dir;
mod launch_line;
mod levels;
mod real_configs;
mod reference;
mod rotation;
mod scripting;
mod stage;
mod start_up;
mod terminal;
