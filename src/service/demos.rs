//! Demo files in the game directory, and `listdemo`, which every console has.

use std::fs::File;
use std::io::BufReader;

use headwater_client::Playback;

use super::background::BackgroundJobs;
use crate::console::{Call, FileError, Flags, Outcome, strip_suffix};
use crate::server::control::{Extension, Registrar, Server, ServerConsole};

pub const LIST_USAGE: &str = "listdemo FILE";
pub const LIST_HELP: &str = "Prints a demo's header and counts its entity records and props.";

pub type DemoFile = Playback<BufReader<File>>;

/// `name`, ending in `.dem`.
pub fn with_extension(name: &str) -> String {
    if strip_suffix(name, ".dem").is_some() { name.to_owned() } else { format!("{name}.dem") }
}

/// Opens the demo that `call` names, with or without its extension.
pub fn open(call: &Call<'_>) -> Result<DemoFile, String> {
    let name = Some(call.args.value()).filter(|name| !name.is_empty()).ok_or(call.usage())?;
    let path = call.dir.find(&with_extension(name)).or_else(|_| call.dir.find(name));
    let file = path.and_then(|path| File::open(path).map_err(FileError::from));
    let cannot = |cause: &dyn std::fmt::Display| format!("Cannot read {name}: {cause}");
    Playback::new(BufReader::new(file.map_err(|error| cannot(&error))?))
        .map_err(|error| cannot(&error))
}

/// `listdemo`.
pub fn list(background: &mut BackgroundJobs, call: &mut Call<'_>) -> Outcome {
    let demo = open(call)?;
    background.start(call, || match demo.list() {
        (listing, None) => listing,
        (listing, Some(damage)) => format!("{listing}\nThe demo is damaged; {damage}"),
    })
}

/// Gives a server's console `listdemo`.
#[derive(Default)]
pub(super) struct Demos(BackgroundJobs);

impl Extension for Demos {
    fn register(registrar: &mut Registrar<'_, Self>) {
        registrar.command(LIST_USAGE, LIST_HELP, Flags::NONE, |me, _, call| list(&mut me.0, call));
    }

    fn poll(&mut self, _: &mut Server, console: &mut ServerConsole) {
        self.0.resume(console);
    }
}
