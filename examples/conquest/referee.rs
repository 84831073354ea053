//! Teams, squads and rounds. Whatever two players could both want, one entity has to decide.

use headwater::game::{Audience, Cvar, EntityId, Event, Setup};

use crate::team::Team;
use crate::{Conquest, Cx, Effect, Thing};

const GOAL: Cvar =
    Cvar::new("cq_goal", "600", "The score that wins a round.").bounded(1.0, 65_535.0).notify();
const ROUNDS: Cvar =
    Cvar::new("cq_rounds", "3", "The rounds on one map.").bounded(1.0, 255.0).notify();
const ROUND_END: Event<(u8,)> = Event::new("round_end", &["winner"]);

pub type Squad = [Option<EntityId>; 4];

/// The arrays go by team.
#[derive(Clone, Default)]
pub struct Referee {
    pub sizes: [u32; 2],
    /// The squad that newcomers join.
    open_squads: [Squad; 2],
    pub scores: [u32; 2],
    pub rounds_played: u32,
    next_score_at: f64,
}

pub fn declare(setup: &mut Setup<Conquest>) {
    setup
        .class("CReferee", |thing| if let Thing::Referee(it) = thing { Some(it) } else { None })
        .always_in_view()
        .uint("m_nRedScore", 16, |it| it.scores[0])
        .uint("m_nBlueScore", 16, |it| it.scores[1])
        .uint("m_nRound", 8, |it| it.rounds_played + 1);
    setup.cvar(&GOAL);
    setup.cvar(&ROUNDS);
    setup.event(&ROUND_END);
}

impl Referee {
    pub fn enlist(&mut self, player: EntityId, context: &mut Cx<'_>) {
        let team = if self.sizes[0] <= self.sizes[1] { Team::Red } else { Team::Blue };
        self.sizes[team as usize] += 1;
        context.send(player, Effect::Assign(team));
        let squad = &mut self.open_squads[team as usize];
        if squad.iter().all(Option::is_some) {
            *squad = Squad::default();
        }
        squad[squad.iter().position(Option::is_none).unwrap_or_default()] = Some(player);
        squad.iter().flatten().for_each(|&member| context.send(member, Effect::JoinSquad(*squad)));
    }

    pub fn discharge(&mut self, player: EntityId, team: Team) {
        self.sizes[team as usize] -= 1;
        for place in &mut self.open_squads[team as usize] {
            place.take_if(|member| *member == player);
        }
    }

    /// Once a second, each point scores for its owner.
    pub fn think(&mut self, context: &mut Cx<'_>) {
        if context.time() < self.next_score_at {
            return;
        }
        self.next_score_at = context.time() + 1.0;
        let points = &context.level().points;
        for team in points.iter().filter_map(|&point| crate::point::owner(point, context)) {
            self.scores[team as usize] += 1;
        }
        let winner = if self.scores[0] >= self.scores[1] { Team::Red } else { Team::Blue };
        if (self.scores[winner as usize] as f32) < context.cvar(&GOAL) {
            return;
        }
        (self.scores, self.rounds_played) = ([0; 2], self.rounds_played + 1);
        points.iter().for_each(|&point| context.send(point, Effect::Neutralise));
        context.fire(&ROUND_END, Audience::everyone(), (Team::number(Some(winner)),));
        context.send_to_all(Effect::RoundOver { winner }).expect("it is the only one in this tick");
        if self.rounds_played as f32 >= context.cvar(&ROUNDS) {
            context.end_level();
        }
    }
}
