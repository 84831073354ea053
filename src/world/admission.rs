//! The game's say, off the tick, in whether a client enters a level and with what state.

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::profile::Profile;

/// The player's data, or the reason for a refusal.
pub type Answer<D> = Result<Box<D>, String>;

/// A client that waits to enter a level. Any thread may answer, until `sv_signon_timeout`.
/// Dropping it refuses the client.
///
/// An answer leads to `put_in_world` only if the client stays, and the level lasts.
#[derive(Debug)]
pub struct Admission<D> {
    profile: Arc<Profile>,
    answer: Sender<Answer<D>>,
}

impl<D> Admission<D> {
    pub(crate) fn new(profile: Arc<Profile>) -> (Self, Receiver<Answer<D>>) {
        let (answer, answered) = bounded(1);
        (Self { profile, answer }, answered)
    }

    /// Who it is.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// Lets it in. `put_in_world` gets a player with this `data`.
    pub fn admit(self, data: D) {
        let _ = self.answer.send(Ok(Box::new(data)));
    }

    /// Ends its connection, with a reason that it is shown.
    pub fn refuse(self, reason: &str) {
        let _ = self.answer.send(Err(reason.to_owned()));
    }
}
