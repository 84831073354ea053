//! What game code tells clients and the log.

use std::sync::Arc;

use headwater_protocol::text::plain_text;
use headwater_protocol::wire::bits::BitWriter;

use super::{Context, HostEvent};
use crate::world::audience::Audience;
use crate::world::event::{Event, EventValues};
use crate::world::game::Game;
use crate::world::groups::EVERYONE;
use crate::world::id::EntityId;
use crate::world::notice::{
    Lane, MAX_CHAT_BYTES, MAX_EVENT_BYTES, MAX_NOTICE_BYTES, Notice, NoticeKind, Topic,
};
use crate::world::warnings::Slip;

/// What one entity may raise in one tick: notices in each lane, and lines for the log.
const MAX_RAISED: u16 = 256;

/// Events and messages, of at most 255 bytes each. In one tick an entity may raise 256 for each
/// kind of audience, and more are dropped and counted. So are those that a client is too far behind
/// to take: first what goes by view or place, then chat, then broadcasts, and last its own.
impl<G: Game> Context<'_, G> {
    /// Fires a declared event at those of `audience` who listen for it.
    pub fn fire<V: EventValues>(
        &mut self,
        event: &Event<V>,
        audience: Audience,
        values: V::Borrowed<'_>,
    ) {
        let mut payload = [0; MAX_EVENT_BYTES];
        let mut out = BitWriter::new(&mut payload);
        V::write(values, &mut out);
        match self.scope.world.rules.setup.event_id(event.name) {
            None => self.scope.world.rules.warnings.note(Slip::UndeclaredEvent(event.name)),
            Some(_) if out.overflowed() => self.count_dropped(audience.lane),
            Some(id) => {
                let bit_len = out.bit_len();
                self.notify(audience, NoticeKind::Event { id }, &payload, bit_len);
            }
        }
    }

    /// Sends a user message, whose kinds and layout are the game's own. Kind 4 is chat.
    pub fn user_message(&mut self, audience: Audience, kind: u8, body: &[u8]) {
        self.notify(audience, NoticeKind::UserMessage { kind }, body, body.len() * 8);
    }

    /// Chat to everyone from this player, or from the console if this is no player. It is logged.
    /// A player who is muted, or too quick for `sv_chat_interval`, is told so instead.
    pub fn say(&mut self, text: &str) {
        self.say_to(EVERYONE, text);
    }

    /// As [`say`](Self::say), but only to the players in any of these groups, and to the speaker.
    /// Clients and the log get it as team chat.
    pub fn say_to(&mut self, groups: u64, text: &str) {
        let (sender, text) = (self.actor.id, plain_text(text, MAX_CHAT_BYTES));
        if text.is_empty() {
            return;
        }
        if let Some(refusal) = self.chat_refusal() {
            return self.print(sender, &refusal);
        }
        let is_talkative = self.actor.talk.note_line(self.scope.tick(), self.scope.interval);
        let audience = match self.profile {
            Some(_) => Audience::new(Topic::Everyone, Lane::Chat).and(sender),
            None if sender == EntityId::NOBODY => Audience::new(Topic::Everyone, Lane::Direct),
            None => Audience::everyone(),
        };
        let line = format!("{}\0{text}", self.profile.map_or("Console", |who| &who.name));
        let is_team = groups != EVERYONE;
        let kind = NoticeKind::Chat { sender, is_team, is_talkative };
        self.notify(audience.only(groups), kind, line.as_bytes(), line.len() * 8);
        if let Some(who) = self.profile {
            self.tell_host(HostEvent::Said { who: Arc::clone(who), text: text.into(), is_team });
        }
    }

    fn chat_refusal(&self) -> Option<String> {
        let (who, settings) = (self.profile?, self.scope.settings);
        let wait = settings.chat_interval_seconds
            - self.actor.talk.silence(self.scope.tick(), self.scope.interval);
        if settings.muted.covers(who) {
            return Some("You are muted.".to_owned());
        }
        (wait > 0.0).then(|| format!("Slow mode is on. You can speak again in {} s.", wait.ceil()))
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

    fn tell_host(&mut self, event: HostEvent) {
        if self.actor.raised.log_lines == MAX_RAISED {
            self.scope.output.dropped.log_lines += 1;
        } else {
            self.actor.raised.log_lines += 1;
            self.scope.output.host_events.push(event);
        }
    }

    fn count_dropped(&mut self, lane: Lane) {
        self.scope.output.dropped.notices[lane as usize] += 1;
    }

    pub(super) fn notify(
        &mut self,
        Audience { topic, lane, groups, also }: Audience,
        kind: NoticeKind,
        payload: &[u8],
        bit_len: usize,
    ) {
        let raised = &mut self.actor.raised.notices[lane as usize];
        if bit_len > MAX_NOTICE_BYTES * 8 || *raised == MAX_RAISED {
            return self.count_dropped(lane);
        }
        *raised += 1;
        let tick = self.scope.tick();
        let (ids, notices) = (self.scope.scene.frame.ids, &mut self.scope.part.frame.notices);
        let (except, bit_len) = (also.unwrap_or(EntityId::NOBODY), bit_len as u16);
        let notice = Notice { topic, lane, tick, groups, seen_by: EVERYONE, except, kind, bit_len };
        if !matches!(topic, Topic::Player(id) if !ids.is_player(id.index)) {
            notices.push(notice, payload);
        }
        if ids.is_player(except.index) {
            let lane = if lane == Lane::Unreliable { lane } else { Lane::Direct };
            let (topic, groups, except) = (Topic::Player(except), EVERYONE, EntityId::NOBODY);
            notices.push(Notice { topic, lane, groups, except, ..notice }, payload);
        }
    }
}
