//! A shard's clients, found by slot or walked in a row.

use super::client::Client;
use crate::cache::prefetch;
use crate::server::link::ConnectionId;

/// A shard's clients, dense for the loops over them.
pub struct ClientTable {
    pub list: Vec<Client>,
    /// By slot, a place in `list`, or `ABSENT`.
    places: Vec<u32>,
    spectators: usize,
}

impl ClientTable {
    const ABSENT: u32 = u32::MAX;

    pub fn new(slots: usize) -> Self {
        Self { list: Vec::new(), places: vec![Self::ABSENT; slots], spectators: 0 }
    }

    pub fn slots(&self) -> usize {
        self.places.len()
    }

    pub fn spectators(&self) -> usize {
        self.spectators
    }

    pub fn add(&mut self, client: Client) {
        self.spectators += usize::from(client.is_spectator);
        self.places[usize::from(client.slot())] = self.list.len() as u32;
        self.list.push(client);
    }

    pub fn remove(&mut self, place: usize) -> Client {
        let client = self.list.swap_remove(place);
        self.spectators -= usize::from(client.is_spectator);
        self.places[usize::from(client.slot())] = Self::ABSENT;
        if let Some(moved) = self.list.get(place) {
            self.places[usize::from(moved.slot())] = place as u32;
        }
        client
    }

    pub fn in_slot(&self, slot: u16) -> Option<&Client> {
        let place = *self.places.get(usize::from(slot))?;
        self.list.get(place as usize)
    }

    pub fn in_slot_mut(&mut self, slot: u16) -> Option<&mut Client> {
        let place = *self.places.get(usize::from(slot))?;
        self.list.get_mut(place as usize)
    }

    #[inline]
    pub fn prefetch(&self, connection: ConnectionId) {
        let place = self.places.get(usize::from(connection.slot));
        place.and_then(|&place| self.list.get(place as usize)).inspect(|&client| prefetch(client));
    }

    /// For a client that [`prefetch`](Self::prefetch) has loaded a little earlier.
    #[inline]
    pub fn prefetch_channel(&self, connection: ConnectionId) {
        let part = self.in_slot(connection.slot).and_then(|client| client.channel.busy_part());
        part.inspect(|&part| prefetch(part));
    }

    #[inline]
    pub fn get_mut(&mut self, connection: ConnectionId) -> Option<&mut Client> {
        let place = *self.places.get(usize::from(connection.slot))?;
        self.list.get_mut(place as usize).filter(|client| client.connection == connection)
    }
}
