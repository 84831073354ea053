//! The message of the day.

use headwater_protocol::text::printable;

use super::extension::ServerConsole;
use super::server::Server;
use crate::console::{FileError, strip_suffix};

/// It goes to every player on the reliable stream, and thousands may join at once.
const MAX_BYTES: usize = 2048;

/// Has the shards greet players with what `motdfile` now holds.
pub(super) fn read(server: &mut Server, console: &mut ServerConsole) {
    let cvar = &console.cvars()["motdfile"];
    let (name, is_default) = (cvar.as_str().to_owned(), cvar.as_str() == cvar.default_value());
    let (text, problem) = match plain_text_of(server, &name) {
        Err(FileError::Missing) if is_default || name.is_empty() => (String::new(), None),
        Err(error) => (String::new(), Some(format!("No message of the day: {name}: {error}"))),
        Ok(None) => (
            String::new(),
            Some(format!("No message of the day: {name} is not plain text in a .txt file")),
        ),
        Ok(Some(text)) => {
            let text: String = text
                .trim_end()
                .replace('\t', " ")
                .chars()
                .filter(|&c| printable(c) || c == '\n')
                .collect();
            let cut = format!("Players get only the first {MAX_BYTES} bytes of {name}");
            (
                text[..text.floor_char_boundary(MAX_BYTES)].to_owned(),
                (text.len() > MAX_BYTES).then_some(cut),
            )
        }
    };
    if let Some(problem) = problem.as_ref().filter(|_| problem != server.levels.motd_problem) {
        console.print(problem);
    }
    server.levels.motd_problem = problem;
    server.set_motd(&text);
}

/// As in srcds, a message in HTML has its plain form in `NAME_text.txt`. Only a `.txt` is read, so
/// that a slip cannot send players a config or a key.
fn plain_text_of(server: &Server, name: &str) -> Result<Option<String>, FileError> {
    let Some(stem) = strip_suffix(name, ".txt") else {
        return if name.is_empty() { Err(FileError::Missing) } else { Ok(None) };
    };
    let text = server.dir.read_setting(name)?;
    if !text.trim_start().starts_with('<') {
        return Ok(Some(text));
    }
    Ok(server.dir.read_setting(&format!("{stem}_text.txt")).ok())
}
