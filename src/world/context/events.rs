//! What game code tells clients and the log.

use std::sync::Arc;

use headwater_protocol::text::plain_text;
use headwater_protocol::wire::bits::BitWriter;

use super::{Context, HostEvent};
use crate::world::event::{Event, EventValues};
use crate::world::game::Game;
use crate::world::id::EntityId;
use crate::world::notice::{Audience, MAX_NOTICE_BYTES, Notice, NoticeKind, Topic};

/// Events, messages and log lines that one entity may raise in one tick. Further ones are dropped.
const MAX_NOTICES: u16 = 256;
/// Source's limit for a line of chat.
const MAX_CHAT_BYTES: usize = 127;

/// Events and messages. An entity may raise them 256 times in a tick, with at most 255 bytes each time; more is
/// dropped. A client that is far behind on reliable data misses these rather than being dropped.
impl<G: Game> Context<'_, G> {
    /// Fires a declared event at those of `audience` who listen for it.
    pub fn fire<V: EventValues>(
        &mut self,
        event: &Event<V>,
        audience: Audience,
        values: V::Borrowed<'_>,
    ) {
        // The event's 9-bit id shares the 255 bytes.
        let mut payload = [0; MAX_NOTICE_BYTES - 2];
        let mut out = BitWriter::new(&mut payload);
        V::write(values, &mut out);
        let (bit_len, fits) = (out.bit_len(), !out.overflowed());
        if let Some(id) = self.scope.world.rules.setup.event_id(event.name).filter(|_| fits) {
            self.notify(audience, NoticeKind::Event { id }, &payload, bit_len);
        }
    }

    /// Sends a user message, whose kinds and layout are the game's own. Kind 4 is chat.
    pub fn user_message(&mut self, audience: Audience, kind: u8, body: &[u8]) {
        self.notify(audience, NoticeKind::UserMessage { kind }, body, body.len() * 8);
    }

    /// Chat to everyone from this player, or from the console if this is no player. It is logged.
    pub fn say(&mut self, text: &str) {
        let (sender, text) = (self.actor.id, plain_text(text, MAX_CHAT_BYTES));
        let audience = match self.profile {
            Some(_) => Audience::everyone().and(sender),
            None if sender == EntityId::NOBODY => {
                Audience { main: Topic::Announcements, also: None }
            }
            None => Audience::everyone(),
        };
        if text.is_empty() {
            return;
        }
        let line = format!("{}\0{text}", self.profile.map_or("Console", |who| &who.name));
        self.notify(audience, NoticeKind::Chat { sender }, line.as_bytes(), line.len() * 8);
        if let Some(who) = self.profile {
            self.tell_host(HostEvent::Said { who: Arc::clone(who), text: text.into() });
        }
    }

    /// Prints a line on a player's console.
    pub fn print(&mut self, player: EntityId, text: &str) {
        let text = &text[..text.floor_char_boundary(MAX_NOTICE_BYTES)];
        self.notify(Audience::player(player), NoticeKind::Print, text.as_bytes(), text.len() * 8);
    }

    /// Adds a line to the server's log.
    pub fn log(&mut self, line: &str) {
        self.tell_host(HostEvent::Log(plain_text(line, MAX_NOTICE_BYTES)));
    }

    /// Logs a kill in the standard form. It is a suicide if `killer` is `victim` or is gone.
    pub fn log_kill(&mut self, killer: EntityId, victim: EntityId, weapon: &'static str) {
        if let Some(victim) = self.shared_profile(victim) {
            let killer = Arc::clone(self.shared_profile(killer).unwrap_or(victim));
            self.tell_host(HostEvent::Killed { killer, victim: Arc::clone(victim), weapon });
        }
    }

    fn count_notice(&mut self) -> bool {
        self.actor.notices = self.actor.notices.saturating_add(1);
        self.actor.notices <= MAX_NOTICES
    }

    fn tell_host(&mut self, event: HostEvent) {
        if self.count_notice() {
            self.scope.output.host_events.push(event);
        }
    }

    pub(super) fn notify(
        &mut self,
        audience: Audience,
        kind: NoticeKind,
        payload: &[u8],
        bit_len: usize,
    ) {
        if bit_len > MAX_NOTICE_BYTES * 8 || !self.count_notice() {
            return;
        }
        let ids = self.scope.scene.frame.ids;
        let also = audience.also.filter(|id| ids.is_player(id.index));
        let mut file = |topic, except| {
            let can_exist = match topic {
                Topic::Player(id) => ids.is_player(id.index),
                Topic::Viewers(id) => (id.index as usize) < ids.indices(),
                Topic::Everyone | Topic::Announcements => true,
            };
            if can_exist {
                let notice = Notice { topic, except, kind, bit_len: bit_len as u16 };
                self.scope.part.frame.notices.push(notice, payload);
            }
        };
        file(audience.main, also);
        if let Some(id) = also {
            file(Topic::Player(id), None);
        }
    }
}
