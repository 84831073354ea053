//! Compares what a crowd's decoding bots know from afar with who really is around them.

use std::collections::HashMap;
use std::time::Duration;

use crate::crowd::Crowd;
use crate::view_quality::Share;

const NEAREST: usize = 1000;

#[derive(Debug, Default)]
pub struct DistantQuality {
    /// Of the 1,000 nearest: in either layer.
    pub known: Share,
    /// The age of the newest sample that 99% of the distant ones among those have.
    pub age_p99: Duration,
}

impl DistantQuality {
    /// Runs `crowd` for `span`. Panics if a bot has anybody twice.
    pub fn measure(crowd: &mut Crowd, span: Duration) -> Self {
        let (mut known, mut ages) = (Share::default(), Vec::new());
        for _ in 0..span.div_duration_f64(crowd.server.interval()) as usize {
            crowd.run(1);
            let mut truth: Vec<_> = crowd
                .bots
                .iter()
                .map(|bot| (bot.user_id().unwrap(), bot.viewer().origin))
                .collect();
            for bot in crowd.bots.iter().take_while(|bot| bot.client().is_some()) {
                let world = bot.client().unwrap().world();
                let near = world.players().map(|it| (world.user_id(it.index()).unwrap(), None));
                let distant = world.distant_players_at(world.tick().unwrap().into());
                let mut heard_of = HashMap::new();
                for (user_id, age) in
                    near.chain(distant.iter().map(|it| (it.user_id, Some(it.age))))
                {
                    assert!(heard_of.insert(user_id, age).is_none(), "{user_id} is there twice");
                }
                let (own, origin) = (bot.user_id().unwrap(), bot.viewer().origin);
                let last = NEAREST.min(truth.len() - 1);
                truth.select_nth_unstable_by_key(last, |it| it.1.distance(origin).to_bits());
                for (user_id, _) in truth[..=last].iter().filter(|it| it.0 != own) {
                    known.count(heard_of.contains_key(user_id));
                    ages.extend(heard_of.get(user_id).copied().flatten());
                }
            }
        }
        let rank = ages.len() * 99 / 100;
        Self { known, age_p99: *ages.select_nth_unstable(rank).1 }
    }
}
