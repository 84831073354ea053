//! Compares the views that a crowd's decoding bots have with who really is near them.

use std::collections::HashMap;
use std::time::Duration;

use glam::Vec3;

use crate::crowd::Crowd;

/// A share, as its two counts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub good: usize,
    pub all: usize,
}

impl Share {
    pub fn percent(self) -> f64 {
        100.0 * self.good as f64 / self.all as f64
    }

    pub(crate) fn count(&mut self, is_good: bool) {
        (self.good, self.all) = (self.good + usize::from(is_good), self.all + 1);
    }
}

#[derive(Debug, Default)]
pub struct ViewQuality {
    /// Of those among the nearest 16 for a quarter of a second: in view.
    pub fresh: Share,
    /// Of those in view: among the nearest 128 at some time in the last two seconds.
    pub near: Share,
    /// Of those in view for a second: known to the client by name.
    pub named: Share,
    /// Of the views: with all 64 places taken.
    pub full: Share,
}

impl ViewQuality {
    /// Runs `crowd` for two seconds, and then judges its decoding bots' views for `span`.
    pub fn measure(crowd: &mut Crowd, span: Duration) -> Self {
        let interval = crowd.server.interval();
        let ticks = |span: Duration| span.div_duration_f64(interval).ceil() as usize;
        let [quarter, one, two] = [250, 1000, 2000].map(|ms| ticks(Duration::from_millis(ms)));
        let roster = crowd.server.roster_entries();
        let bot_of = |name: &str| name["bot".len()..].parse::<usize>().expect("a bot's name");
        let bots: HashMap<_, _> =
            roster.iter().map(|it| (it.profile.user_id, bot_of(&it.profile.name))).collect();
        let watchers = roster.iter().map(|it| (bot_of(&it.profile.name), it.connection.slot));
        let watchers: Vec<_> = watchers.filter(|it| crowd.bots[it.0].client().is_some()).collect();

        // By watcher and other bot: the first and last tick of its latest run.
        let [mut among_16, mut among_128, mut in_view] = [(); 3].map(|()| HashMap::new());
        let mut quality = Self::default();
        for tick in 1..two + ticks(span) {
            let extend = |runs: &mut HashMap<_, (usize, usize)>, pair| {
                let run = runs.entry(pair).or_insert((tick, tick));
                *run = (if run.1 + 1 >= tick { run.0 } else { tick }, tick);
                tick - run.0
            };
            crowd.run(1);
            let origins: Vec<Vec3> = crowd.bots.iter().map(|bot| bot.viewer().origin).collect();
            for &(watcher, slot) in &watchers {
                let shards = &crowd.server.parts.shards;
                let Some((_, view)) = shards.iter().find_map(|it| it.view_of(slot)) else {
                    continue;
                };
                let distance = |&bot: &usize| origins[bot].distance(origins[watcher]).to_bits();
                let mut nearest: Vec<_> = (0..origins.len()).filter(|&it| it != watcher).collect();
                nearest.select_nth_unstable_by_key(128, distance);
                nearest[..128].select_nth_unstable_by_key(16, distance);
                nearest[..128].iter().for_each(|&bot| _ = extend(&mut among_128, (watcher, bot)));
                for &bot in &nearest[..16] {
                    if extend(&mut among_16, (watcher, bot)) >= quarter && tick > two {
                        quality.fresh.count(view.iter().any(|it| bots[&it.1] == bot));
                    }
                }
                let world = crowd.bots[watcher].client().expect("it decodes").world();
                for &(index, user_id, _) in &view {
                    let pair = (watcher, bots[&user_id]);
                    if extend(&mut in_view, pair) >= one && tick > two {
                        quality.named.count(world.player(index).is_some());
                    }
                    if tick > two {
                        quality
                            .near
                            .count(among_128.get(&pair).is_some_and(|it| it.1 + two >= tick));
                    }
                }
                quality.full.count(view.len() == 64);
            }
        }
        quality
    }
}
