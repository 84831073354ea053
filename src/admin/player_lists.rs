//! The whitelist, and the list of those for whom slots are kept.

use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;

use super::bans::identity::Identity;
use super::players::PlayerId;
use super::state::Admin;
use super::watched_file::WatchedFile;
use crate::console::{Cvar, Cvars, GameDir};
use crate::server::control::{Registrar, Server};
use crate::server::gate::{AddressRule, PlayerList};

/// A file may open with this and its version. Without, it is of version 1.
const FORMAT: &str = "headwater-players";
/// Bad lines that are named at one reading.
const MAX_PROBLEMS_SHOWN: usize = 10;

pub fn register(registrar: &mut Registrar<'_, Admin>) {
    let help = "A file of keys, subjects and addresses. If set, only those may join.";
    registrar.cvar(Cvar::text("sv_whitelist_file", "", help));
    let help = "Slots kept for those in `sv_reserved_file`, and for trusted addresses.";
    registrar.cvar(Cvar::number("sv_reserved_slots", 0, help).within(0..=u16::MAX));
    let help = "A file of the keys, subjects and addresses that may take a reserved slot.";
    registrar.cvar(Cvar::text("sv_reserved_file", "", help));
}

/// Keeps the gates' lists the same as the files'.
#[derive(Default)]
pub struct PlayerLists {
    whitelist: WatchedFile,
    reserved: WatchedFile,
}

impl PlayerLists {
    /// Returns what the operator should know. A file that has gone leaves its list as it was, and
    /// one that was never read leaves it empty.
    pub fn refresh(&mut self, server: &mut Server, cvars: &Cvars, dir: &GameDir) -> Vec<String> {
        let (now, mut notes) = (server.now(), Vec::new());
        let name = cvars["sv_whitelist_file"].as_str();
        if self.whitelist.rename(name) {
            server.gate_mut().whitelist = (!name.is_empty()).then(Arc::default);
        }
        if let Some(text) = self.whitelist.poll(now, |name| dir.read_setting(name)) {
            let list = server.gate_mut().whitelist.get_or_insert_default();
            reload(list, name, text, &mut notes);
            if list.entries == 0 {
                notes.push(
                    "Nobody can join: the whitelist is empty. sv_whitelist_file \"\" turns it off."
                        .into(),
                );
            }
        }
        let name = cvars["sv_reserved_file"].as_str();
        if self.reserved.rename(name) {
            server.gate_mut().reserved_for = Arc::default();
        }
        if let Some(text) = self.reserved.poll(now, |name| dir.read_setting(name)) {
            reload(&mut server.gate_mut().reserved_for, name, text, &mut notes);
        }
        notes
    }
}

fn reload(
    list: &mut Arc<PlayerList>,
    name: &str,
    text: Result<&str, String>,
    notes: &mut Vec<String>,
) {
    match text.and_then(parse) {
        Ok((new, problems)) => {
            let shown = problems.iter().take(MAX_PROBLEMS_SHOWN);
            notes.extend(shown.map(|(line, problem)| format!("{problem} ({name}:{line})")));
            let skipped = match problems.len() {
                0 => String::new(),
                count => format!(", and {count} skipped"),
            };
            notes.push(format!("Entries in {name}: {}{skipped}", new.entries));
            *list = Arc::new(new);
        }
        Err(cause) => notes.push(format!(
            "Cannot use {name}: {cause}. Entries that stay in use: {}",
            list.entries
        )),
    }
}

/// Also returns what is wrong with each word that was skipped, and its line.
fn parse(text: &str) -> Result<(PlayerList, Vec<(usize, String)>), String> {
    let (mut list, mut rules, mut problems) = (PlayerList::default(), Vec::new(), Vec::new());
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.split("//").next().unwrap_or_default();
        let is_separator = |c: char| c.is_whitespace() || ",;\"\u{feff}\u{200b}".contains(c);
        let words = line.split(is_separator).filter(|word| !word.is_empty());
        // Within a word a # may be part of a subject.
        let mut words = words.take_while(|word| !word.starts_with('#'));
        while let Some(word) = words.next() {
            if word == FORMAT {
                words.next().filter(|&version| version == "1").ok_or("it is of a later version")?;
                continue;
            }
            let block = word.parse().or(word.parse::<IpAddr>().map(IpNet::from));
            let bare_key = word.parse().ok().map(|key| PlayerId::Identity(Identity::Key(key)));
            match (block, bare_key.or(PlayerId::parse(word))) {
                (Ok(block), _) => rules.push(AddressRule::from(block)),
                (_, Some(PlayerId::Identity(Identity::Key(key)))) => _ = list.keys.insert(key),
                (_, Some(PlayerId::Identity(Identity::Subject(subject)))) => {
                    list.subjects.insert(subject.to_string());
                }
                (_, Some(PlayerId::Account(_))) => {
                    problems.push((
                        number,
                        format!("Anybody can claim the id {word}; list the key that whois shows"),
                    ));
                }
                _ => problems.push((
                    number,
                    format!("\"{word:.64}\" is no key:, sub:, address or CIDR block"),
                )),
            }
        }
    }
    list.entries = rules.len() + list.keys.len() + list.subjects.len();
    list.addresses = rules.into_iter().collect();
    Ok((list, problems))
}
