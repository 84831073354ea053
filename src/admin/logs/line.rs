//! Lines of the Half-Life log standard.
//!
//! ```text
//! L 12/25/2026 - 09:30:00: "Alice<2><[U:1:7]><Unassigned>" say "hello"
//! ```
//!
//! The standard escapes nothing, and its readers are regular expressions. So whatever could end a
//! field or a line early is replaced before it gets in.

use std::fmt::{self, Display};

use headwater_protocol::text::plain_text;
use jiff::civil::DateTime;

use crate::server::link::Report;
use crate::world::profile::Profile;

/// A longer message is cut, so that its datagram is never fragmented.
const MAX_MESSAGE_BYTES: usize = 1200;

/// A longer field is cut, so that its closing quote survives.
const MAX_FIELD_BYTES: usize = 1024;

/// The server itself, in a player's place.
pub const CONSOLE: &str = "\"Console<0><Console><Console>\"";

pub fn local_time() -> DateTime {
    jiff::ZonedDateTime::now().datetime()
}

/// The whole line for `message`, with its line feed.
pub fn stamp(time: DateTime, message: &str) -> String {
    let (month, day, year) = (time.month(), time.day(), time.year());
    let (hour, minute, second) = (time.hour(), time.minute(), time.second());
    let message = plain_text(message, MAX_MESSAGE_BYTES);
    format!("L {month:02}/{day:02}/{year:04} - {hour:02}:{minute:02}:{second:02}: {message}\n")
}

/// Anybody's text as one field, in quotes.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\"{}\"", plain_text(self.0, MAX_FIELD_BYTES).replace('"', "'"))
    }
}

/// `"name<userid><id><team>"`.
pub struct LoggedPlayer<'a> {
    profile: &'a Profile,
    team: &'static str,
}

impl<'a> LoggedPlayer<'a> {
    /// A player in the game.
    pub fn new(profile: &'a Profile) -> Self {
        Self { profile, team: "Unassigned" }
    }

    fn joining(profile: &'a Profile) -> Self {
        Self { profile, team: "" }
    }
}

impl Display for LoggedPlayer<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Profile { name, user_id, .. } = self.profile;
        let (name, id, team) = (without_brackets(name), self.profile.id_text(), self.team);
        Quoted(&format!("{name}<{user_id}><{id}><{team}>")).fmt(out)
    }
}

/// Otherwise the name `x<1><[U:1:1]><>` would make log readers credit another player.
fn without_brackets(name: &str) -> String {
    name.replace('<', "(").replace('>', ")")
}

/// The message for a shard's report, if it is one that gets logged.
pub fn describe(report: &Report) -> Option<String> {
    Some(match report {
        Report::Connected(who) if who.is_bot => {
            format!("{} connected, address \"none\"", LoggedPlayer::joining(who))
        }
        Report::Connected(who) => {
            format!("{} connected, address \"{}\"", LoggedPlayer::joining(who), who.address)
        }
        Report::Entered(who) => format!("{} entered the game", LoggedPlayer::joining(who)),
        Report::Renamed { before, after } => {
            let name = without_brackets(&after.name);
            format!("{} changed name to {}", LoggedPlayer::new(before), Quoted(&name))
        }
        Report::Disconnected { who, reason } => {
            format!("{} disconnected (reason {})", LoggedPlayer::new(who), Quoted(reason))
        }
        Report::Said { who, text, is_team } => {
            let verb = if *is_team { "say_team" } else { "say" };
            format!("{} {verb} {}", LoggedPlayer::new(who), Quoted(text))
        }
        Report::Killed { killer, victim, weapon } if killer.user_id == victim.user_id => {
            format!("{} committed suicide with {}", LoggedPlayer::new(victim), Quoted(weapon))
        }
        Report::Killed { killer, victim, weapon } => {
            let (killer, victim) = (LoggedPlayer::new(killer), LoggedPlayer::new(victim));
            format!("{killer} killed {victim} with {}", Quoted(weapon))
        }
        Report::Log(message) => message.clone(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NOON: DateTime = jiff::civil::datetime(2026, 2, 3, 12, 4, 5, 0);

    fn profile(name: &str, user_id: u16) -> Arc<Profile> {
        Arc::new(Profile::new(name, user_id, 77, "203.0.113.5:27005".parse().unwrap()))
    }

    #[test]
    fn events_follow_the_log_standard() {
        let (alice, bob) = (profile("Alice", 2), profile("Bob", 3));
        let kill = |victim| Report::Killed { killer: alice.clone(), victim, weapon: "rocket" };
        let cases = [
            (
                Report::Connected(alice.clone()),
                r#""Alice<2><[U:1:77]><>" connected, address "203.0.113.5:27005""#,
            ),
            (Report::Entered(alice.clone()), r#""Alice<2><[U:1:77]><>" entered the game"#),
            (
                kill(bob.clone()),
                r#""Alice<2><[U:1:77]><Unassigned>" killed "Bob<3><[U:1:77]><Unassigned>" with "rocket""#,
            ),
            (
                kill(alice.clone()),
                r#""Alice<2><[U:1:77]><Unassigned>" committed suicide with "rocket""#,
            ),
            (
                Report::Renamed { before: alice.clone(), after: bob },
                r#""Alice<2><[U:1:77]><Unassigned>" changed name to "Bob""#,
            ),
        ];
        for (report, message) in cases {
            let line = stamp(NOON, &describe(&report).unwrap());
            assert_eq!(line, format!("L 02/03/2026 - 12:04:05: {message}\n"));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..Default::default() })]

        #[test]
        fn no_name_or_chat_changes_the_shape_of_a_line(
            name in "[<>\"\n\r\x1b\u{9b}\u{202e}a1é ]{0,40}",
            text in "[<>\"\n\r\x1b\u{9b}\u{2028}\0a1é ]{0,3000}",
        ) {
            let report = Report::Said { who: profile(&name, 2), text: text.into(), is_team: false };
            let line = stamp(NOON, &describe(&report).unwrap());
            let fields: Vec<_> = line.split('"').collect();
            prop_assert_eq!((fields.len(), fields[2], fields[4]), (5, " say ", "\n"));
            prop_assert_eq!(&fields[1][fields[1].find(['<', '>']).unwrap()..], "<2><[U:1:77]><Unassigned>");
            prop_assert!(line.trim_end().chars().all(|c| c == 'é' || matches!(c, ' '..='~')));
        }
    }
}
