//! Capture points. A point counts who stands on it, and so needs no word from them.

use headwater::game::{Audience, Counter, EntityId, Event, Setup, Vec3};

use crate::team::Team;
use crate::{Conquest, Cx, Effect, Thing};

pub const RADIUS: f32 = 256.0;
pub const CAPTURE_SECONDS: f32 = 5.0;
pub const CAPTURE_EXPERIENCE: u32 = 50;
const CAPTURED: Event<(u8, Vec3)> = Event::new("point_captured", &["team", "place"]);

#[derive(Clone, Default)]
pub struct Point {
    owner: Option<Team>,
    /// From -1, where red takes it, to 1, where blue does.
    balance: f32,
}

pub fn declare(setup: &mut Setup<Conquest>) {
    setup
        .class("CPoint", |thing| if let Thing::Point(it) = thing { Some(it) } else { None })
        .always_in_view()
        .uint("m_iTeamNum", 2, |it| Team::number(it.owner).into())
        .scaled("m_flBalance", 6, -1.0..=1.0, |it| it.balance);
    setup.event(&CAPTURED);
}

/// `None` also if `id` is no point.
pub fn owner(id: EntityId, context: &Cx<'_>) -> Option<Team> {
    if let Thing::Point(point) = &context.entity(id)?.data { point.owner } else { None }
}

impl Point {
    pub fn think(&mut self, origin: Vec3, captures: &Counter, context: &mut Cx<'_>) {
        let of = |team, context: &Cx<'_>| {
            let near = context.players_within(origin, RADIUS);
            near.filter(|(_, it)| it.is_alive() && it.data.team == Some(team)).count() as i32
        };
        let [red, blue] = Team::BOTH.map(|team| of(team, context));
        let change = (blue - red).signum() as f32 * context.interval() / CAPTURE_SECONDS;
        self.balance = (self.balance + change).clamp(-1.0, 1.0);
        let leader = if self.balance < 0.0 { Team::Red } else { Team::Blue };
        if self.balance.abs() == 1.0 && self.owner.replace(leader) != Some(leader) {
            captures.add(1);
            context.fire(&CAPTURED, Audience::everyone(), (Team::number(self.owner), origin));
            for (id, player) in context.players_within(origin, RADIUS) {
                if player.is_alive() && player.data.team == self.owner {
                    context.send(id, Effect::Earn(CAPTURE_EXPERIENCE));
                }
            }
        }
    }
}
