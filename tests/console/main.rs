//! The console, the launch line, the host and the terminal.

mod launch_line;
mod scripting;
