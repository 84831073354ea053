//! A map's doors, buttons, breakables, triggers and relays, for any game that wants them.
//!
//! Each is an entity of the game's, and its outputs are effects. This uses nothing but the public
//! [`game`](crate::game) API. A game implements [`HasMechanics`], and passes these calls on:
//!
//! | From | To |
//! |---|---|
//! | [`Game::init`] | [`declare`] |
//! | [`Game::level_init`] | [`spawn`] |
//! | [`Game::think`] | [`think`] |
//! | [`Game::apply`] | [`apply`] |
//! | [`Game::player_think`] | [`touch`] |
//! | A press of the use key | [`use_ahead`] |
//! | A shot that meets an entity | [`Signal::damage`] |
//!
//! `docs/maps.md` has the keys, flags, inputs and outputs that work.

mod contact;
mod mechanism;
mod outputs;
mod plan;
mod reading;
mod report;
mod wiring;

use std::sync::{Arc, LazyLock};

pub use self::contact::{touch, use_ahead};
pub use self::mechanism::Mechanism;
use self::plan::{Input, Plan};
use crate::game::{Context, Counter, Entity, Game, LevelSetup, Setup, Vec3};

/// The doors, buttons and breakables that a client has in view, and so predicts against.
const VIEW_QUOTA: usize = 16;

static DROPPED_OUTPUTS: LazyLock<Counter> = LazyLock::new(|| {
    Counter::new(
        "map_outputs_dropped",
        "Outputs of map entities that had too many waiting out a delay",
    )
});

/// How a game holds mechanisms among its entities, and signals among its effects.
pub trait HasMechanics: Game {
    /// Wraps a mechanism.
    fn entity(mechanism: Mechanism) -> Self::Entity;
    /// Finds it again.
    fn mechanism(entity: &Self::Entity) -> Option<&Mechanism>;
    /// The same, to change it.
    fn mechanism_mut(entity: &mut Self::Entity) -> Option<&mut Mechanism>;
    /// Wraps a signal.
    fn effect(signal: Signal) -> Self::Effect;
}

/// What a mechanism is told, by another or by a player.
#[derive(Clone, Copy, Debug)]
pub struct Signal(Cause);

#[derive(Clone, Copy, Debug)]
enum Cause {
    Input(Input),
    /// By a player who stands there. A touch comes in every tick for as long as it lasts.
    Touch(Vec3),
    Use(Vec3),
    Damage(i32),
}

impl Signal {
    /// Breaks a breakable in the end, and presses a button that is meant to be shot.
    pub fn damage(amount: i32) -> Self {
        Self(Cause::Damage(amount))
    }
}

/// Declares the class `CMapSolid`, which takes a view quota of 16, and a counter.
pub fn declare<G: HasMechanics>(setup: &mut Setup<G>) {
    setup.dynamic_brushes();
    setup
        .class("CMapSolid", |entity| G::mechanism(entity).filter(|it| it.part().is_seen()))
        .with_solid()
        .view_quota(VIEW_QUOTA);
    setup.counter(&DROPPED_OUTPUTS);
}

/// Spawns the map's mechanisms, and prints a line on what in the map is ignored.
pub fn spawn<G: HasMechanics>(level: &mut LevelSetup<'_, G>) {
    let mut report = report::Report::default();
    let sources = reading::read(level, &mut report);
    let plan = Arc::new(Plan::new(wiring::connect(sources, &mut report)));
    let ids = (0..plan.parts.len()).map(|index| {
        let mechanism = Mechanism::new(Arc::clone(&plan), index);
        let (origin, angles, solid) = mechanism.place();
        let mut entity = Entity::new(origin, G::entity(mechanism));
        (entity.angles, entity.solid) = (angles, solid);
        level.spawn_entity(entity).inspect_err(|_| report.ignore("over the limit of entities")).ok()
    });
    plan.set_ids(ids.collect());
    if let Some(line) = report.line() {
        level.print(&format!("{}: {line}", level.map_name()));
    }
}

/// Moves a mechanism, and sends the outputs that are due. It leaves other entities alone.
pub fn think<G: HasMechanics>(entity: &mut Entity<G::Entity>, context: &mut Context<'_, G>) {
    let Some(mechanism) = G::mechanism_mut(&mut entity.data) else { return };
    mechanism.think(context.time(), context.interval());
    mechanism.send_due(context.time(), |id, input| {
        context.send(id, G::effect(Signal(Cause::Input(input))))
    });
    (entity.origin, entity.angles, entity.solid) = mechanism.place();
    if mechanism.is_finished() {
        context.remove_self();
    }
}

/// Has a mechanism act on a signal. It leaves other entities alone.
pub fn apply<G: HasMechanics>(
    entity: &mut Entity<G::Entity>,
    signal: Signal,
    context: &Context<'_, G>,
) {
    if let Some(mechanism) = G::mechanism_mut(&mut entity.data) {
        mechanism.apply(signal.0, context.time());
    }
}
