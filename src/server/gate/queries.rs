//! What server browsers are told, encoded once and away from the reactor.

use headwater_protocol::wire::query::{Answer, Info, Player, Topic};

/// Five of these and the tags keep A2S_INFO within one datagram.
const MAX_TEXT_BYTES: usize = 127;
const MAX_TAGS_BYTES: usize = 511;
/// Rules beyond this are left out: the reply is 14 datagrams by then.
const MAX_RULES_BYTES: usize = 16 << 10;

/// A server as browsers should see it, with its true numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    /// `hostname`.
    pub name: String,
    /// The current map.
    pub map: String,
    /// The game's directory.
    pub folder: String,
    /// The game's name.
    pub description: String,
    /// The product version.
    pub version: String,
    /// The Steam app id.
    pub app_id: u32,
    /// The game port, if it is known.
    pub port: Option<u16>,
    /// False for a listen server.
    pub dedicated: bool,
    /// Whether joining takes a password.
    pub password: bool,
    /// `sv_tags`.
    pub tags: String,
    /// Clients that are connected, and bots.
    pub player_count: usize,
    /// How many of those are bots.
    pub bot_count: usize,
    /// The slots to advertise.
    pub max_players: usize,
    /// Only the first 255 are listed.
    pub players: Vec<Player>,
    /// The notify cvars, with their public values.
    pub rules: Vec<(String, String)>,
}

/// The three answers, ready to send. The default is to answer nothing.
#[derive(Debug, Default)]
pub struct QueryReplies([Vec<u8>; 3]);

impl QueryReplies {
    /// Counts are single bytes on the wire, so they saturate, and a server with room shows a free
    /// slot. The true numbers go into the tags and the rules as `cp` and `mp`.
    pub fn new(server: &Description) -> Self {
        let (count, slots) = (server.player_count, server.max_players);
        let saturate = |number: usize| u8::try_from(number).unwrap_or(u8::MAX);
        let true_numbers = [("cp", count), ("mp", slots)];

        let mut tags = true_numbers.map(|(name, number)| format!("{name}{number}")).to_vec();
        tags.extend(Some(cut(&server.tags, MAX_TAGS_BYTES)).filter(|tags| !tags.is_empty()));
        let players = saturate(count).min(if count < slots { u8::MAX - 1 } else { u8::MAX });
        let info = Info {
            name: cut(&server.name, MAX_TEXT_BYTES),
            map: cut(&server.map, MAX_TEXT_BYTES),
            folder: cut(&server.folder, MAX_TEXT_BYTES),
            description: cut(&server.description, MAX_TEXT_BYTES),
            app_id: server.app_id as u16,
            players,
            max_players: saturate(slots),
            // Browsers take the difference for the humans.
            bots: saturate(server.bot_count)
                .min(players - players.min(saturate(count - server.bot_count))),
            server_type: if server.dedicated { b'd' } else { b'l' },
            os: b'l',
            password: server.password,
            version: cut(&server.version, MAX_TEXT_BYTES),
            port: server.port,
            tags: Some(tags.join(",")),
            game_id: Some(server.app_id.into()),
            ..Info::default()
        };

        let players = server.players.iter().take(u8::MAX.into());
        let players =
            players.map(|player| Player { name: cut(&player.name, MAX_TEXT_BYTES), ..*player });

        let mut room = MAX_RULES_BYTES;
        let rules = true_numbers.map(|(name, number)| (name.to_owned(), number.to_string()));
        let rules =
            rules.into_iter().chain(server.rules.iter().cloned()).filter(|(name, value)| {
                room.checked_sub(name.len() + value.len() + 2).map(|left| room = left).is_some()
            });

        let answers = [
            Answer::Info(Box::new(info)),
            Answer::Players(players.collect()),
            Answer::Rules(rules.collect()),
        ];
        Self(answers.map(|answer| {
            let mut packet = Vec::new();
            answer.write(&mut packet);
            packet
        }))
    }

    pub(super) fn get(&self, topic: Topic) -> &[u8] {
        let [info, players, rules] = &self.0;
        match topic {
            Topic::Info => info,
            Topic::Players => players,
            Topic::Rules => rules,
        }
    }
}

fn cut(text: &str, max_bytes: usize) -> String {
    text[..text.floor_char_boundary(max_bytes)].to_owned()
}
