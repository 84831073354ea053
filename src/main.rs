//! The server and its client.

use std::process::ExitCode;

use headwater::deathmatch::Deathmatch;

fn main() -> ExitCode {
    headwater::main(Deathmatch::default())
}
