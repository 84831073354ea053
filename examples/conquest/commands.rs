//! What players can type.

use headwater::game::Setup;

use crate::{Conquest, Effect, soldier};

pub fn declare(setup: &mut Setup<Conquest>) {
    setup.player_command("say", "Chat to everyone.", |_, _, text, context| context.say(text));
    setup.player_command("say_team", "Chat to your team.", |_, player, text, context| {
        context.say_to(player.groups, text);
    });
    setup.player_command("kill", "Die, and respawn.", |_, player, _, context| {
        soldier::hurt(player, context.id(), player.health, context);
    });
    setup.player_command("top", "Lists those with the most experience.", |game, _, _, context| {
        game.store.list_best(context.recipient(context.id()));
    });
    setup.cheat_command("cq_earn", "Gives you that much experience.", |_, _, text, context| {
        context.send(context.id(), Effect::Earn(text.parse().unwrap_or(0)));
    });
    setup.cheat_command("cq_crash", "Panics, to show that nothing is lost.", |_, _, _, _| {
        panic!("a player has typed cq_crash");
    });
}
