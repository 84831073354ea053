//! A shard as the runtime sees it, whatever its game.

use std::any::Any;

use glam::Vec3;
use headwater_protocol::time::Time;

use super::outbox::Outbox;

/// A player in a view: its wire index, user id and origin.
pub type PlayerInView = (u16, u16, Vec3);

/// One simulation shard. A tick is these calls in order, and no shard may call
/// [`index`](Self::index) before all have returned from [`simulate`](Self::simulate).
pub trait Simulation: Any + Send {
    /// Obeys orders, and takes in joins and datagrams.
    fn receive(&mut self, now: Time);
    /// Runs effects, commands and the game, and publishes this shard's frame.
    fn simulate(&mut self);
    /// Takes in every shard's frame.
    fn index(&mut self);
    /// Sends snapshots, until the outbox reports a bottleneck. The caller submits what is left queued.
    fn send(&mut self, now: Time, outbox: &mut dyn Outbox);
    /// True on every shard after the tick that obeyed `Order::Stop`, or in which the game failed.
    fn stopped(&self) -> bool;
    /// For when no further tick will come: has the game drop the players that are left.
    fn abandon(&mut self);
    /// Of every entity's state, as of the last `index`.
    fn world_hash(&self) -> u64;
    /// The tick, and the other players in the view of the client in `slot`. For tests; `None`
    /// unless this shard sent that client a snapshot in this tick.
    fn view_of(&self, slot: u16) -> Option<(u32, Vec<PlayerInView>)>;
}
