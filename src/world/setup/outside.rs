//! What a game declares about the world outside the tick: clients' requests, other threads, metrics.

use headwater_protocol::wire::request::{MAX_REQUEST_KINDS, RequestKind};

use super::Setup;
use crate::world::admission::Admission;
use crate::world::context::Context;
use crate::world::counter::Counter;
use crate::world::entity::Player;
use crate::world::game::Game;
use crate::world::mailbox::Mailbox;
use crate::world::request::{Request, RequestValues, Values};

type Handler<G> =
    Box<dyn Fn(&G, &mut Player<<G as Game>::Player>, Values, &mut Context<'_, G>) + Send + Sync>;

pub struct RequestSpec<G: Game> {
    pub name: &'static str,
    pub kind: RequestKind,
    pub run: Handler<G>,
}

/// The world outside the tick.
impl<G: Game> Setup<G> {
    /// Declares a request that clients may send, at most 256 in all. `run` gets its values, and runs
    /// as the sender's player.
    pub fn request<V: RequestValues>(
        &mut self,
        request: &Request<V>,
        run: fn(&G, &mut Player<G::Player>, V, &mut Context<'_, G>),
    ) {
        let name = request.name;
        assert!(self.requests.len() < MAX_REQUEST_KINDS, "more than {MAX_REQUEST_KINDS} requests");
        assert!(self.requests.iter().all(|other| other.name != name), "{name} is declared already");
        let run: Handler<G> = Box::new(move |game, player, values, context| {
            if let Some(values) = V::from_values(values) {
                run(game, player, values, context);
            }
        });
        self.requests.push(RequestSpec { name, kind: request.kind(), run });
    }

    /// Has each client wait for the game's answer before it enters a level.
    ///
    /// `ask` is called within a tick, so it has to hand the [`Admission`] on to another thread for
    /// anything slow. By then `drop_client` has run for the player's last level, and for any
    /// connection that this one has replaced.
    pub fn admission(&mut self, ask: fn(&G, Admission<G::Player>)) {
        self.admission = Some(ask);
    }

    /// Delivers what is sent through `mailbox` and its clones. A game has one.
    pub fn mailbox(&mut self, mailbox: &Mailbox<G::Effect>) {
        assert!(self.mail.is_none(), "a mailbox is declared already");
        self.mail = Some(Box::new(mailbox.receiver.clone()));
    }

    /// Adds a counter to `/metrics`.
    pub fn counter(&mut self, counter: &Counter) {
        let name = counter.name;
        assert!(self.counters.iter().all(|other| other.name != name), "{name} is declared already");
        self.counters.push(counter.clone());
    }
}
