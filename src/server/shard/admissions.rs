//! Clients that wait for the game to let them into the level.

use std::sync::Arc;

use crossbeam_channel::{Receiver, TryRecvError};
use headwater_protocol::text::plain_text;
use headwater_protocol::wire::message::MAX_REASON_BYTES;

use super::client_table::ClientTable;
use super::cvars::CvarMessages;
use super::reporter::Reporter;
use super::running_level::RunningLevel;
use super::served_level::ServedLevel;
use super::signon;
use crate::server::link::ConnectionId;
use crate::world::admission::{Admission, Answer};
use crate::world::game::Game;

const UNANSWERED: &str = "The game could not load your player";

/// At most one entry for each client. The receiver is `None` until the game has been asked.
pub struct Admissions<D>(Vec<(ConnectionId, Option<Receiver<Answer<D>>>)>);

impl<D> Admissions<D> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// The game is asked in the next tick, which is at least the second after the client came. By
    /// then the connection that it replaced is dropped, on whichever shard that was.
    pub fn push(&mut self, connection: ConnectionId) {
        self.0.push((connection, None));
    }
}

impl<G: Game> RunningLevel<G> {
    pub fn poll_admissions(
        &mut self,
        clients: &mut ClientTable,
        served: &ServedLevel,
        cvars: &CvarMessages,
        reporter: &Reporter,
    ) {
        let Some(ask) = self.spawned.world.rules.setup.admission else { return };
        let mut waiting = std::mem::take(&mut self.admissions.0);
        waiting.retain_mut(|(connection, answered)| {
            let Some(client) = clients.get_mut(*connection).filter(|it| !it.is_ending()) else {
                return false;
            };
            // The answer is read from the next tick on, so that a test need not race the game's thread.
            let Some(answered) = answered else {
                let (admission, receiver) = Admission::new(Arc::clone(&client.cold.profile));
                reporter.failure().catch(|| ask(&self.spawned.world.rules.game, admission));
                *answered = Some(receiver);
                return true;
            };
            match answered.try_recv() {
                Err(TryRecvError::Empty) => return true,
                Err(TryRecvError::Disconnected) => client.end(UNANSWERED, true),
                Ok(Err(reason)) => client.end(&plain_text(&reason, MAX_REASON_BYTES), true),
                Ok(Ok(saved)) => {
                    self.saved.insert(client.slot(), saved);
                    signon::send_last_batch(client, served, cvars);
                }
            }
            false
        });
        self.admissions.0 = waiting;
    }
}
