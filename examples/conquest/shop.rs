//! Purchases, by request. The server checks the values' types, and the game all the rest.

use headwater::game::{EntityId, Player, Request, Setup};

use crate::soldier::Soldier;
use crate::{Conquest, Cx, Effect};

pub const CLOAK: u8 = 0;
pub const MEDKIT: u8 = 1;
pub const CLOAK_PRICE: u32 = 50;
pub const MEDKIT_PRICE: u32 = 25;
pub const CLOAK_SECONDS: f64 = 10.0;
const GIFT_REACH: f32 = 256.0;

/// A medkit may be for a team-mate nearby. Without one, it is for the buyer.
const BUY: Request<(u8, Option<EntityId>)> = Request::new("buy", &["item", "for"]);

pub fn declare(setup: &mut Setup<Conquest>) {
    setup.request(&BUY, |_, player, (item, friend), context| {
        if let Err(reason) = buy(player, item, friend, context) {
            context.print(context.id(), reason);
        }
    });
}

fn buy(
    player: &mut Player<Soldier>,
    item: u8,
    friend: Option<EntityId>,
    context: &mut Cx<'_>,
) -> Result<(), &'static str> {
    let price = match item {
        _ if !player.is_alive() => return Err("The dead cannot buy."),
        CLOAK => CLOAK_PRICE,
        MEDKIT => MEDKIT_PRICE,
        _ => return Err("The items are 0, a cloak, and 1, a medkit."),
    };
    let is_near_mate = |it: &Player<Soldier>| {
        it.data.team == player.data.team
            && it.body.origin.distance(player.body.origin) <= GIFT_REACH
    };
    if friend.is_some_and(|id| !context.player(id).is_some_and(is_near_mate)) {
        return Err("That is no team-mate near you.");
    }
    player.data.credits =
        player.data.credits.checked_sub(price).ok_or("You cannot afford that.")?;
    match item {
        CLOAK => player.data.cloaked_until = context.time() + CLOAK_SECONDS,
        _ => context.send(friend.unwrap_or(context.id()), Effect::Heal),
    }
    Ok(())
}
