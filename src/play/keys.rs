//! What the terminal client keeps in `$XDG_CONFIG_HOME/headwater`: the player's key, and the keys
//! of the servers that it has met.
//!
//! ```text
//! known_servers:  headwater-servers 1
//!                 HOST:PORT KEY
//! ```

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use headwater_client::{KeyPair, PublicKey};
use headwater_files::key_file;
use headwater_protocol::text_file;

const SERVERS_FILE: &str = "known_servers";
const SERVERS_FORMAT: &str = "headwater-servers 1";

pub struct PlayerKeys {
    /// `None` if the system has no random numbers. Each connection then reports that.
    pub pair: Option<KeyPair>,
    pub instance: u8,
    dir: Option<PathBuf>,
    /// Held for as long as this window has its instance number.
    _lock: Option<File>,
}

impl PlayerKeys {
    /// If the key cannot be kept, the player gets one for this run, and a note says why.
    pub fn open() -> (Self, Option<String>) {
        let named =
            std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
        let dir = named
            .or_else(|| Some(std::env::home_dir()?.join(".config")))
            .map(|it| it.join("headwater"));
        let kept =
            dir.as_deref().ok_or_else(|| "there is no home directory".to_owned()).and_then(|dir| {
                let path = dir.join("player.key");
                let both =
                    || io::Result::Ok((key_file::read_or_create(&path)?, take_instance(dir)?));
                both().map_err(|error| format!("{}: {error}", path.display()))
            });
        match kept {
            Ok((pair, (instance, lock))) => {
                (Self { pair: Some(pair), instance, dir, _lock: Some(lock) }, None)
            }
            Err(cause) => {
                let keys = Self { pair: KeyPair::generate().ok(), instance: 0, dir, _lock: None };
                (keys, Some(format!("You are a new player for this run only: {cause}")))
            }
        }
    }

    /// The key that the server had. A file that cannot be read is an error, and never a first visit.
    pub fn known_key(&self, server: &str) -> Result<Option<PublicKey>, String> {
        Ok(self.read_servers()?.into_iter().find(|(name, _)| name == server).map(|(_, key)| key))
    }

    /// Remembers `key` for the server, or forgets the server. Returns whether it was known.
    pub fn set_known_key(&self, server: &str, key: Option<PublicKey>) -> Result<bool, String> {
        let dir = self.dir.as_deref().ok_or("there is no home directory")?;
        let failed = |error: io::Error| format!("{}: {error}", dir.join(SERVERS_FILE).display());
        // Other windows write it too.
        let lock = fs::create_dir_all(dir).and_then(|()| File::open(dir)).map_err(failed)?;
        lock.lock().map_err(failed)?;
        let mut servers = self.read_servers()?;
        let was_known = servers.extract_if(.., |(name, _)| name == server).count() > 0;
        servers.extend(key.map(|key| (server.to_owned(), key)));
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(dir)?;
            writeln!(file, "{SERVERS_FORMAT}")?;
            servers.iter().try_for_each(|(name, key)| writeln!(file, "{name} {key}"))?;
            file.as_file().sync_all()?;
            file.persist(dir.join(SERVERS_FILE))?;
            Ok(was_known)
        };
        write().map_err(failed)
    }

    fn read_servers(&self) -> Result<Vec<(String, PublicKey)>, String> {
        let Some(path) = self.dir.as_ref().map(|dir| dir.join(SERVERS_FILE)) else {
            return Ok(Vec::new());
        };
        let text = match fs::read(&path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Vec::new());
            }
            read => {
                text_file::decode(&read.map_err(|error| format!("{}: {error}", path.display()))?)
            }
        };
        let lines = (1..)
            .zip(text.lines())
            .map(|(number, line)| (number, line.split_whitespace().collect::<Vec<_>>()));
        let is_entry = |(_, words): &(usize, Vec<&str>)| {
            !words.is_empty() && words.join(" ") != SERVERS_FORMAT
        };
        let entry = |(number, words): (usize, Vec<&str>)| {
            let entry = if let [name, key] = words[..] {
                key.parse().ok().map(|key| (name.to_lowercase(), key))
            } else {
                None
            };
            entry.ok_or_else(|| {
                format!(
                    "{}, line {number}, is neither \"{SERVERS_FORMAT}\" nor a server and its key",
                    path.display()
                )
            })
        };
        lines.filter(is_entry).map(entry).collect()
    }
}

/// The name under which a server is remembered: the host as it was typed, since its address may
/// change. `None` for loopback, where servers come and go.
pub fn server_name(typed: &str, address: SocketAddr) -> Option<String> {
    let host =
        typed.trim().split(':').next().unwrap_or_default().trim_end_matches('.').to_lowercase();
    let is_literal = typed.matches(':').count() > 1 || host.parse() == Ok(address.ip());
    let name = if is_literal { address.to_string() } else { format!("{host}:{}", address.port()) };
    (!address.ip().to_canonical().is_loopback()).then_some(name)
}

/// The lowest number that no other window has. The system takes the lock back when a window dies,
/// so the next one replaces its ghost.
fn take_instance(dir: &Path) -> io::Result<(u8, File)> {
    for instance in 0..=u8::MAX {
        let file = File::create(dir.join(format!("instance-{instance}.lock")))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {}
            locked => return Ok(locked.map(|()| (instance, file))?),
        }
    }
    Err(io::Error::other("256 windows are open"))
}
