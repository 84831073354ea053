//! What `banid`, `addip` and `mute` read alike: whom they are for, and why.

use std::time::Duration;

use headwater_protocol::text::plain_text;
use headwater_protocol::time::Time;

use super::enforcement::PlayerBans;
use super::identity::{Identity, accounts_of};
use super::list::{Ban, BanListFull, Expiry, Origin};
use super::target::{Account, Network};
use crate::admin::logs::line::local_time;
use crate::admin::players::{self, PlayerId, Players};
use crate::console::Call;
use crate::server::control::Server;
use crate::server::gate::account_of_key;
use crate::world::profile::Profile;

/// With it, a line of a ban file is still far shorter than the longest that srcds reads.
const MAX_NOTE_BYTES: usize = 200;

pub fn note_of(text: &str) -> Box<str> {
    plain_text(text, MAX_NOTE_BYTES).into()
}

/// The ban that `call` makes. One from a config is noted with its comment, and any other with
/// today's date and the name of `player`.
pub fn ban_of(
    call: &mut Call<'_>,
    (now, length): (Time, Duration),
    player: Option<&Profile>,
    reason: &str,
) -> Ban {
    let is_target = |word: &&str| {
        let is_id = PlayerId::parse(word).is_some_and(|id| !matches!(id, PlayerId::User(_)));
        is_id || word.starts_with('/') || word.parse::<Network>().is_ok()
    };
    if let Some(word) = reason.split([' ', '\t', '"', ',']).find(is_target) {
        call.warn(format!(
            "\"{word}\" is taken as part of the reason. A command has one target, without spaces"
        ));
    }
    let note = match call.is_scripted() {
        true => format!("{reason} {}", call.comment()),
        false => {
            let name = player.map(|it| format!(" \"{}\"", it.name)).unwrap_or_default();
            let colon = if reason.is_empty() { "" } else { ": " };
            format!("{}{name}{colon}{reason}", local_time().date())
        }
    };
    Ban {
        expiry: Expiry::starting(now, length),
        note: note_of(&note),
        origin: if call.is_scripted() { Origin::Unkept } else { Origin::Command },
    }
}

/// What a ban or a mute of a player covers: at least one target.
pub struct Targets {
    account: Option<Account>,
    identities: Vec<Identity>,
}

impl Targets {
    /// An id, key or subject stands for itself, whether or not its player is here. Otherwise `find`
    /// is asked for the player.
    pub fn new(
        server: &Server,
        text: &str,
        find: impl FnOnce() -> Result<Players, String>,
    ) -> Result<Self, String> {
        match PlayerId::parse(text) {
            Some(PlayerId::Account(account)) => {
                Ok(Self { account: Some(account), identities: Vec::new() })
            }
            _ if Identity::is_meant_by(text) => {
                Ok(Self { account: None, identities: vec![text.parse()?] })
            }
            None if Account::is_meant_by(text) => {
                Err(text.parse::<Account>().err().unwrap_or_default())
            }
            _ => match &*find()?[0].profile {
                bot if bot.is_bot => Err(format!("{} is a bot: kick it", players::describe(bot))),
                player => Ok(Self::of(server, player)),
            },
        }
    }

    /// All that `player` is known by. A key needs no entry where the account follows from it.
    fn of(server: &Server, player: &Profile) -> Self {
        let is_implied = |it: &Identity| matches!(*it, Identity::Key(key) if account_of_key(key) == player.account);
        let identities = Identity::all_of(player).filter(|it| !is_implied(it)).collect();
        // One who has proved a key may have taken another's id, who must not suffer for it.
        let is_others =
            |other: &Profile| other.account == player.account && other.key != player.key;
        let is_borrowed = player.key.is_some_and(|key| account_of_key(key) != player.account)
            && !players::find(server, is_others).is_empty();
        Self { account: (!is_borrowed).then_some(Account(player.account)), identities }
    }

    pub fn present(&self, server: &Server) -> Players {
        players::find(server, |profile| {
            self.account.is_some_and(|account| accounts_of(profile).any(|it| it == account))
                || Identity::all_of(profile).any(|it| self.identities.contains(&it))
        })
    }

    pub fn texts(&self) -> Vec<String> {
        let identities = self.identities.iter().map(Identity::to_string);
        self.account.iter().map(Account::to_string).chain(identities).collect()
    }

    pub fn add_to(&self, lists: &mut PlayerBans, ban: &Ban) -> Result<(), BanListFull> {
        self.account.iter().try_for_each(|&it| lists.ids.insert(it, ban.clone()))?;
        self.identities.iter().try_for_each(|&it| lists.identities.insert(it, ban.clone()))
    }

    /// The note of any of them.
    pub fn note_in(&self, lists: &PlayerBans) -> Option<Box<str>> {
        let of_account = self.account.and_then(|it| lists.ids.get(it));
        Some(
            of_account
                .or(self.identities.iter().find_map(|&it| lists.identities.get(it)))?
                .note
                .clone(),
        )
    }

    /// Returns whether any was there.
    pub fn remove_from(&self, lists: &mut PlayerBans) -> bool {
        let had_account = self.account.is_some_and(|it| lists.ids.remove(it));
        self.identities.iter().fold(had_account, |had, &it| lists.identities.remove(it) | had)
    }
}
