//! A shard's bots. Each has a player whenever a level runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::reporter::Reporter;
use crate::server::link::{ConnectionId, NewBot, Report};
use crate::world::profile::Profile;

struct Bot {
    connection: ConnectionId,
    profile: Arc<Profile>,
}

#[derive(Default)]
pub struct Bots {
    by_slot: BTreeMap<u16, Bot>,
    /// Those that are to leave the world, and those that have left it in this tick, with the reason.
    kicked: Vec<(Bot, String)>,
    departed: Vec<(Bot, String)>,
}

impl Bots {
    pub fn add(&mut self, NewBot { connection, profile, .. }: &NewBot, reporter: &Reporter) {
        reporter.report(Report::Connected(Arc::clone(profile)));
        self.by_slot
            .insert(connection.slot, Bot { connection: *connection, profile: Arc::clone(profile) });
    }

    pub fn len(&self) -> usize {
        self.by_slot.len()
    }

    #[inline]
    pub fn has(&self, slot: u16) -> bool {
        self.by_slot.contains_key(&slot)
    }

    pub fn is_on(&self, connection: ConnectionId) -> bool {
        self.by_slot.get(&connection.slot).is_some_and(|bot| bot.connection == connection)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u16, &Arc<Profile>)> {
        self.by_slot.iter().map(|(&slot, bot)| (slot, &bot.profile))
    }

    pub fn kick(&mut self, slot: u16, reason: &str) {
        self.kicked.extend(self.by_slot.remove(&slot).map(|bot| (bot, reason.to_owned())));
    }

    pub fn kick_all(&mut self, reason: &str) {
        let bots = std::mem::take(&mut self.by_slot).into_values();
        self.kicked.extend(bots.map(|bot| (bot, reason.to_owned())));
    }

    /// The slot of one that has been kicked, and why.
    pub fn next_to_leave(&mut self) -> Option<(u16, String)> {
        let (bot, reason) = self.departed.push_mut(self.kicked.pop()?);
        Some((bot.connection.slot, reason.clone()))
    }

    /// Frees their slots. Call it once every shard has seen their players go.
    pub fn release_departed(&mut self, reporter: &Reporter) {
        for (Bot { connection, profile }, reason) in self.departed.drain(..) {
            reporter.publish_departure(connection.slot, &profile, reason);
            reporter.shared().slots.release(connection.slot, profile.user_id);
        }
    }
}
