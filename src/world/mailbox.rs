//! How other threads reach into the world.

use crossbeam_channel::{Receiver, Sender, bounded};

use super::id::EntityId;
use super::level::Refused;

/// Effects that may wait.
const MAX_WAITING: usize = 16_384;

/// An entity of one level. Ids start again with every level, so an id alone could name a stranger
/// by the time that another thread answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Recipient {
    pub(crate) id: EntityId,
    pub(crate) level: u32,
}

pub struct Mail<E> {
    /// `None` for every player.
    pub to: Option<Recipient>,
    pub effect: E,
}

/// Carries effects `E` from any thread into the world, in order. Make one, keep clones wherever
/// they are needed, and give it to [`Setup::mailbox`](super::setup::Setup::mailbox).
///
/// The next tick takes an effect in, and the one after it applies it. Between two levels it waits.
#[derive(Debug)]
pub struct Mailbox<E> {
    sender: Sender<Mail<E>>,
    pub(crate) receiver: Receiver<Mail<E>>,
}

impl<E> Mailbox<E> {
    /// An empty one, with room for 16,384 effects.
    pub fn new() -> Self {
        let (sender, receiver) = bounded(MAX_WAITING);
        Self { sender, receiver }
    }

    /// Has `to` apply `effect`. If it is gone, the game's `return_to_outside` gets the effect.
    pub fn send(&self, to: Recipient, effect: E) -> Result<(), Refused> {
        self.post(Mail { to: Some(to), effect })
    }

    /// Has every player apply `effect`.
    pub fn send_to_all(&self, effect: E) -> Result<(), Refused> {
        self.post(Mail { to: None, effect })
    }

    fn post(&self, mail: Mail<E>) -> Result<(), Refused> {
        self.sender.try_send(mail).map_err(|_| Refused::MailboxFull)
    }
}

impl<E> Default for Mailbox<E> {
    fn default() -> Self {
        Self::new()
    }
}

impl<E> Clone for Mailbox<E> {
    fn clone(&self) -> Self {
        Self { sender: self.sender.clone(), receiver: self.receiver.clone() }
    }
}
