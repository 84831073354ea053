//! The console, the launch line, the host and the terminal.

mod game_dir;
mod launch_line;
mod levels;
mod matches;
mod real_configs;
mod reference;
mod rotation;
mod scripting;
mod slips;
mod stage;
mod start_up;
mod terminal;
