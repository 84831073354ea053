//! Clients' requests to the game: as messages, or typed as `request NAME VALUE...`.

use headwater_protocol::wire::bits::BitReader;
use headwater_protocol::wire::request;

use super::client::Client;
use super::messages::{MessageHandler, TOO_MANY_COMMANDS};
use crate::console::Args;
use crate::replication::VIEWER_INDEX;
use crate::world::game::Game;
use crate::world::id::EntityId;
use crate::world::input::WorldRequest;
use crate::world::request::Values;

/// Of the list that answers a mistyped request.
const MAX_LISTING_BYTES: usize = 4096;

impl<G: Game> MessageHandler<'_, G> {
    pub fn handle_request(&mut self, client: &mut Client, mut body: BitReader<'_>) {
        let Some(id) = request::read_id(&mut body) else { return };
        if !self.within_quota(client) {
            return client.end(TOO_MANY_COMMANDS, true);
        }
        let find = |index, serial| {
            self.entity_at(client, index)
                .filter(|id| index == VIEWER_INDEX || id.serial() == serial)
        };
        match self.rules.setup.requests.get(usize::from(id)).map(|it| it.kind.read(body, find)) {
            Some(Ok(values)) => self.pass_on(client, id.into(), values),
            _ => self.reporter.stats().dropped.malformed.add(1),
        }
    }

    pub fn handle_typed_request(&mut self, client: &mut Client, text: &str) {
        let (args, requests) = (Args::parse(text), &self.rules.setup.requests);
        let name = args.get(0).unwrap_or_default();
        let Some(id) = requests.iter().position(|it| it.name.eq_ignore_ascii_case(name)) else {
            let listing =
                String::from_iter(requests.iter().map(|it| format!("  request {}\n", it.kind)));
            let listing = &listing[..listing.floor_char_boundary(MAX_LISTING_BYTES)];
            return client.print(&format!("The game's requests:\n{listing}"));
        };
        let (kind, words) = (&requests[id].kind, args.words());
        match kind.read_words(&words[1..], |index| self.entity_at(client, index)) {
            Some(values) => self.pass_on(client, id, values),
            None => client.print(&format!("Usage: request {kind}\n")),
        }
    }

    /// The entity that the client knows by a wire index.
    fn entity_at(&self, client: &Client, index: u16) -> Option<EntityId> {
        let view = &client.state.in_world()?.view;
        match index {
            VIEWER_INDEX => Some(self.level.as_ref()?.partition.player(client.slot())?.actor.id),
            _ => view.holder(index),
        }
    }

    fn pass_on(&mut self, client: &Client, request: usize, values: Values) {
        if let Some(level) = self.level_of(client) {
            level.request(WorldRequest::PlayerRequest { slot: client.slot(), request, values });
        }
    }
}
