//! The world's top ten. Most of them are in nobody's view, so the board carries their names.

use arrayvec::{ArrayString, ArrayVec};

use super::{Cx, Deathmatch, Thing};
use crate::game::{EntityId, Profile, Setup};

const PLACES: usize = 10;
/// Ranking reads every player, so it is not done every tick.
const REFRESH_SECONDS: f32 = 1.0;

#[derive(Clone, Default)]
pub struct Scoreboard {
    places: [(ArrayString<{ Profile::MAX_NAME_BYTES }>, i32); PLACES],
    wait: f32,
}

impl Scoreboard {
    pub fn declare(setup: &mut Setup<Deathmatch>) {
        let mut props = setup
            .class(
                "CScoreboard",
                |thing| if let Thing::Scoreboard(it) = thing { Some(it) } else { None },
            )
            .always_in_view();
        for place in 0..PLACES {
            props = props
                .text(&format!("m_szName{place}"), move |board| &board.places[place].0)
                .int(&format!("m_iScore{place}"), 24, move |board| board.places[place].1);
        }
    }

    pub fn think(&mut self, context: &mut Cx<'_>) {
        self.wait -= context.interval();
        if self.wait > 0.0 {
            return;
        }
        self.wait = REFRESH_SECONDS;
        let mut best = ArrayVec::<(i32, EntityId), PLACES>::new();
        for (id, player) in context.players() {
            let rank = best.partition_point(|&(score, _)| score >= player.score);
            if rank < PLACES {
                best.truncate(PLACES - 1);
                best.insert(rank, (player.score, id));
            }
        }
        self.places = Default::default();
        for (place, (score, id)) in self.places.iter_mut().zip(best) {
            let name = context.profile(id).and_then(|who| ArrayString::from(&who.name).ok());
            *place = (name.unwrap_or_default(), score);
        }
    }
}
