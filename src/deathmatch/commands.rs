//! What players can type.

use super::{Cx, Deathmatch, Fighter, life};
use crate::game::{Player, Setup, Vec3};

/// A player may say a line a second, and this many in a burst.
const CHAT_BURST: f32 = 10.0;

pub fn declare(setup: &mut Setup<Deathmatch>) {
    setup.player_command("say", "Chat to everyone.", say);
    setup.player_command("kill", "Die, at the cost of a frag.", |_, player, _, context| {
        life::suicide(player, context);
    });
    setup.cheat_command("setpos", "Go to X Y [Z].", |_, player, text, context| {
        match vector(text, player.body.origin.z) {
            Some(origin) => context.teleport(player, origin),
            None => context.print(context.id(), "Usage: setpos X Y [Z]"),
        }
    });
    setup.cheat_command(
        "setang",
        "Look along PITCH YAW.",
        |_, player, text, context| match vector(text, 0.0) {
            Some(angles) => context.turn(player, angles),
            None => context.print(context.id(), "Usage: setang PITCH YAW [ROLL]"),
        },
    );
}

fn say(_: &Deathmatch, player: &mut Player<Fighter>, text: &str, context: &mut Cx<'_>) {
    if player.data.chat_debt + 1.0 > CHAT_BURST {
        return context.print(context.id(), "You are talking too fast.");
    }
    player.data.chat_debt += 1.0;
    context.say(text);
}

/// Two or three finite numbers.
fn vector(text: &str, default_z: f32) -> Option<Vec3> {
    let numbers: Result<Vec<f32>, _> = text.split_whitespace().map(str::parse).collect();
    let vector = match numbers.ok()?[..] {
        [x, y] => Vec3::new(x, y, default_z),
        [x, y, z] => Vec3::new(x, y, z),
        _ => return None,
    };
    vector.is_finite().then_some(vector)
}
