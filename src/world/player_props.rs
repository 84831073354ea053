//! The props that let any client join, draw and predict any game.

use headwater_physics::movement::{DUCKING, ON_GROUND};
use headwater_protocol::props;
use headwater_protocol::wire::prop::{FixedFloat, Scale};

use super::entity::Player;
use super::number_props::NumberProps;

/// How a player's angles travel.
pub const PITCH: FixedFloat = FixedFloat::Scaled(Scale::new(-90.0, 90.0 - 180.0 / 256.0, 8));
pub const YAW: FixedFloat = FixedFloat::Scaled(Scale::new(0.0, 360.0 - 360.0 / 2048.0, 11));

/// They come before the game's, both among the props for all and among those for the owner.
#[inline(always)]
pub fn declare<D>(class: &mut impl NumberProps<Player<D>>) {
    let (all, owner) = (false, true);
    class.add_origin(|it| it.body.origin);
    class.add_float(props::PITCH, PITCH, all, |it| it.eye_angles.x);
    class.add_float(props::YAW, YAW, all, |it| it.eye_angles.y);
    class.add_int(props::FLAGS, (2, false), all, |it| {
        (it.body.flags & (ON_GROUND | DUCKING)).into()
    });
    class.add_int(props::HEALTH, (12, true), all, |it| it.health.into());
    class.add_int(props::LAST_COMMAND, (32, false), owner, |it| it.last_command.into());
    class.add_vector(props::EXACT_ORIGIN, FixedFloat::Unscaled, owner, |it| it.body.origin);
    class.add_vector(props::VELOCITY, FixedFloat::Unscaled, owner, |it| it.body.velocity);
    class.add_int(props::OLD_BUTTONS, (32, false), owner, |it| it.body.old_buttons.into());
    class.add_float(props::DUCK_TIME, FixedFloat::Unscaled, owner, |it| it.body.duck_time);
    class.add_int(props::PACKETS_LOST, (16, false), owner, |it| it.packets_lost.into());
}
