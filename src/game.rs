//! Build a game: implement [`Game`], and hand it to [`main`](crate::main) or
//! [`Server::builder`](crate::Server::builder).
//!
//! A game declares what it networks in [`Setup`], fills each level through [`LevelSetup`], and
//! runs as one entity at a time with a [`Context`]. `docs/games.md` walks through a whole one.
//!
//! [`Vec3`] is the `glam` crate's, re-exported so that a game need not match its version.
//!
//! Other entities are only ever lent by shared reference, so this does not compile:
//!
//! ```compile_fail,E0594
//! # use headwater::game::{Context, EntityId, Game};
//! fn hurt<G: Game>(victim: EntityId, context: &mut Context<'_, G>) {
//!     context.player(victim).unwrap().health = 0;
//! }
//! ```

pub use glam::{Vec2, Vec3};
pub use headwater_physics::heading;
pub use headwater_physics::map::{Collider, MapBuilder, MapEntity, Trace};
pub use headwater_physics::movement::{
    DUCKING, MoveField, MoveState, Movement, ON_GROUND, Surroundings,
};
pub use headwater_protocol::seal::PublicKey;
pub use headwater_protocol::wire::usercmd::{UserCommand, buttons};

pub use crate::world::admission::Admission;
pub use crate::world::audience::Audience;
pub use crate::world::class::Props;
pub use crate::world::context::{Context, Shot};
pub use crate::world::counter::Counter;
pub use crate::world::entity::{Entity, Player};
pub use crate::world::event::{Event, EventValues};
pub use crate::world::game::Game;
pub use crate::world::groups::EVERYONE;
pub use crate::world::id::EntityId;
pub use crate::world::level::{LevelSetup, Precache, Refused};
pub use crate::world::mailbox::{Mailbox, Recipient};
pub use crate::world::profile::Profile;
pub use crate::world::request::{Request, RequestValues};
pub use crate::world::saves::PendingSave;
pub use crate::world::setup::{BotCommand, ConsoleCommand, Cvar, PlayerCommand, Setup};
