//! Finds or makes the key by which clients know this server.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use headwater_files::key_file;
use headwater_protocol::seal::KeyPair;

use crate::admin::service_managers::agones;
use crate::console::launch::Launch;
use crate::runtime::Error;
use crate::server::gate::ServerKey;

const FILE: &str = "server.key";

/// Also returns what the operator should know. A key that is there but cannot be read is an error:
/// going on with another would alarm every player, and void every ticket.
pub fn find(options: &Launch, owns_process: bool) -> Result<(ServerKey, Option<String>), Error> {
    let kept = |pair, note| Ok((ServerKey { pair, is_temporary: false }, note));
    let temporary = |note| {
        let pair = KeyPair::generate().map_err(Error::system("get random bytes"))?;
        Ok((ServerKey { pair, is_temporary: true }, note))
    };
    let is_homeless = !owns_process && options.game_dir.is_none();
    if options.temporary_key || options.listen || is_homeless {
        return temporary(None);
    }
    let path = options.game_dir.as_deref().unwrap_or(Path::new(".")).join(FILE);
    let name = path.display();
    match key_file::read(&path) {
        Ok(Some(pair)) => {
            let is_exposed =
                path.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0);
            kept(
                pair,
                is_exposed.then(|| format!("Warning: others can read {name}. Give it mode 0600.")),
            )
        }
        // A pod's game directory goes with the pod, and its address passes to another.
        Ok(None) if owns_process && agones::is_present() => temporary(None),
        Ok(None) => match key_file::create(&path) {
            Ok(pair) => kept(pair, None),
            Err(error) => temporary(Some(format!(
                "The server's key lasts only until it ends: cannot write {name}: {}.",
                error.kind()
            ))),
        },
        Err(cause) => Err(Error::Key { path, cause }),
    }
}
