//! What a game declares about how players move, and who moves them.

use headwater_physics::movement::{Movement, MovementCode, Surroundings};
use headwater_protocol::props;
use headwater_protocol::wire::prop::FixedFloat;
use headwater_protocol::wire::usercmd::UserCommand;

use super::Setup;
use crate::world::context::Context;
use crate::world::entity::Player;
use crate::world::game::Game;
use crate::world::number_props::NumberProps;

/// Makes a bot's command for this tick. Its `number` and `tick` are filled in.
pub type BotCommand<G> =
    fn(&G, &mut Player<<G as Game>::Player>, &mut Context<'_, G>) -> UserCommand;

type Step<D> = Box<dyn Fn(&mut Player<D>, &UserCommand, &mut Surroundings<'_>) + Send + Sync>;

pub struct GameMovement<D> {
    pub code: MovementCode,
    pub step: Step<D>,
}

/// Movement and bots.
impl<G: Game> Setup<G> {
    /// Sends each player its body's `speed_scale`, `gravity_scale` and `frozen`, so that its client
    /// predicts with them. That takes three props.
    pub fn movement_controls(&mut self) {
        if !std::mem::replace(&mut self.has_controls, true) {
            let (class, exact, owner) = (&mut self.player_class, FixedFloat::Unscaled, true);
            class.add_float(props::SPEED_SCALE, exact, owner, |it| it.body.speed_scale);
            class.add_float(props::GRAVITY_SCALE, exact, owner, |it| it.body.gravity_scale);
            class.add_int(props::FROZEN, (1, false), owner, |it| it.body.frozen.into());
        }
    }

    /// Moves players by `M` in place of the built-in movement. The two functions find its state in a
    /// player's data. That takes a prop for each field, and those of
    /// [`movement_controls`](Self::movement_controls).
    pub fn movement<M: Movement>(
        &mut self,
        state: fn(&G::Player) -> &M::State,
        state_mut: fn(&mut G::Player) -> &mut M::State,
    ) {
        assert!(self.movement.is_none(), "a movement is declared already");
        assert!(
            M::NAME.len() < 64 && !M::NAME.contains('\0'),
            "a movement's name has at most 63 bytes"
        );
        self.movement_controls();
        for field in M::FIELDS {
            let word = move |it: &Player<G::Player>| field.word(*state(&it.data));
            let (class, exact, owner) = (&mut self.player_class, FixedFloat::Unscaled, true);
            match field.prop() {
                (name, true) => {
                    class.add_float(name, exact, owner, move |it| f32::from_bits(word(it)))
                }
                (name, false) => class.add_int(name, (32, false), owner, move |it| word(it).into()),
            }
        }
        let step: Step<G::Player> = Box::new(move |player, sent, world| {
            MovementCode::run::<M>(&mut player.body, state_mut(&mut player.data), sent, world);
        });
        self.movement = Some(GameMovement { code: MovementCode::of::<M>(), step });
    }

    /// Lets the operator add bots with `bot_add`. A bot is a player without a connection: once a
    /// tick, `command` makes the user command that its client would have sent.
    pub fn bots(&mut self, command: BotCommand<G>) {
        self.bot_command = Some(command);
    }
}
