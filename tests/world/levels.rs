//! Real levels with mechanics. The expected results are read from the maps' own entities and brushes.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use glam::vec3;
use headwater::client::Map;
use headwater::deathmatch::Deathmatch;
use headwater::game::{
    Context, Entity, Game, LevelSetup, ON_GROUND, Player, Setup, UserCommand, Vec3, buttons,
};
use headwater::mechanics::{self, HasMechanics, Mechanism, Signal};
use headwater::testing::{ClientId, Match, MatchBuilder};
use headwater_testkit::data::shared_data;
use tempfile::TempDir;

use crate::probe::wait;

/// A match on a real level, and that level as a client loads it.
fn on_level<G: Game>(game: G, name: &str) -> Option<(TempDir, MatchBuilder<G>, Arc<Map>)> {
    let (levels, dir) =
        (shared_data()?.join("levels").canonicalize().unwrap(), TempDir::new().unwrap());
    std::os::unix::fs::symlink(&levels, dir.path().join("maps")).unwrap();
    let file = [".bsp.bz2", ".glb"].map(|end| levels.join(format!("{name}{end}")));
    let map = Map::from_bytes(
        name,
        &std::fs::read(file.iter().find(|it| Path::exists(it)).unwrap()).unwrap(),
    );
    let builder = Match::builder(game)
        .game_dir(dir.path())
        .command("sv_cheats 1")
        .command(&format!("map {name}"));
    Some((dir, builder, Arc::new(map.unwrap())))
}

/// A player at 100 ms.
pub struct Visit {
    pub game: Match<Deathmatch>,
    pub ann: ClientId,
}

impl Visit {
    pub fn go(&mut self, place: &str) {
        self.game.client(self.ann).send_command(&format!("setpos {place}")).unwrap();
        wait(&mut self.game, 0.09);
    }

    pub fn origin(&self) -> Vec3 {
        self.game.player(self.ann).body.origin
    }

    pub fn play(
        &mut self,
        seconds: f32,
        (pitch, yaw): (f32, f32),
        ahead: f32,
        buttons: u32,
    ) -> Vec3 {
        let (angles, movement) = (vec3(pitch, yaw, 0.0), Vec3::X * ahead);
        self.game.set_input(
            self.ann,
            UserCommand { angles, movement, buttons, ..UserCommand::default() },
        );
        wait(&mut self.game, seconds);
        self.origin()
    }

    pub fn rest(&mut self, seconds: f32) -> Vec3 {
        self.play(seconds, (0.0, 0.0), 0.0, 0)
    }

    fn without_correction(&mut self, moves: impl FnOnce(&mut Self)) {
        let before = self.game.client(self.ann).prediction().unwrap();
        moves(self);
        self.rest(0.2);
        let after = self.game.client(self.ann).prediction().unwrap();
        assert_eq!(after.corrections, before.corrections);
        assert!(after.confirmations > before.confirmations + 60);
    }
}

/// Runs `steps` on 1 and on 4 shards, which must end in the same world.
fn visit(name: &str, steps: fn(&mut Visit)) {
    let end = |shards| {
        let (_dir, builder, map) = on_level(Deathmatch::default(), name)?;
        let mut game = builder.shards(shards).latency(Duration::from_millis(100)).start();
        let ann = [(); 3].map(|()| game.connect(headwater::client::Config::new("Ann")))[2];
        game.run_until(|game| game.client(ann).is_in_game());
        assert!(game.client(ann).predict_on(map));
        let mut visit = Visit { game, ann };
        steps(&mut visit);
        Some(visit.game.world_hash())
    };
    assert_eq!(end(1), end(4));
}

#[test]
fn a_pit_teleports() {
    visit("irj_bananazone", |it| {
        it.go("256 640 0");
        assert_eq!(it.origin().truncate(), glam::vec2(256.0, 640.0));
        it.game.run_until(|game| game.player(it.ann).body.origin.y != 640.0);
        assert_eq!(it.origin(), vec3(256.0, 384.0, 16.0));
        assert_eq!(it.rest(1.0).truncate(), glam::vec2(256.0, 384.0));
    });
}

#[test]
fn a_volume_kills_and_a_ladder_is_climbed() {
    visit("gg_simpsons_h1", |it| {
        it.go("0 0 -400");
        assert_eq!(it.game.player(it.ann).health, 55, "half a second's worth of 90");
        it.rest(1.2);
        assert!(!it.game.player(it.ann).is_alive());
        it.rest(1.5);

        it.go("800 170 70");
        let foot = it.rest(1.0).z;
        it.without_correction(|it| {
            let top = it.play(1.0, (-60.0, 180.0), 450.0, 0).z;
            assert!(top > foot + 100.0, "from {foot} to {top}");
        });
    });
}

#[test]
fn a_pool_is_swum_in() {
    visit("gg_pool_day_gx", |it| {
        it.go("0 0 100");
        it.rest(0.5);
        it.without_correction(|it| {
            let bottom = it.rest(4.0).z;
            it.play(2.0, (0.0, 0.0), 0.0, buttons::JUMP);
            for _ in 0..20 {
                let height = it.play(0.05, (0.0, 0.0), 0.0, buttons::JUMP).z;
                assert!(
                    height > bottom + 20.0 && it.game.player(it.ann).body.flags & ON_GROUND == 0,
                    "{height} {bottom}"
                );
            }
            it.play(3.0, (-20.0, 0.0), 450.0, 0);
        });
    });
}

#[test]
fn a_trigger_opens_a_door_for_as_long_as_somebody_is_near() {
    visit("dom_sorrow_a2", |it| {
        let height = |it: &Visit| {
            let mut entities = it.game.entities().into_iter().map(|(_, entity)| entity.origin);
            entities.find(|origin| origin.truncate() == glam::vec2(919.9, 24.0)).unwrap().z
        };
        assert_eq!(height(it), 112.0);
        it.go("880 20 0");
        it.rest(1.0);
        assert_eq!(height(it), 112.0 + 256.0 - 4.0);
        it.without_correction(|it| assert!(it.play(1.0, (0.0, 0.0), 450.0, 0).x > 1050.0));
        it.rest(1.0);
        assert_eq!(height(it), 112.0);
        let line = it.game.console("");
        assert!(
            line.contains("dom_sorrow_a2: Ignored: ") && line.contains(" 4 trigger_catapult"),
            "{line}"
        );
    });
}

#[test]
fn a_barricade_breaks_at_its_350th_point_of_damage() {
    visit("pf2_redlaststand_v71_norm", |it| {
        it.go("-680 -220 90");
        it.rest(1.0);
        it.without_correction(|it| {
            assert_eq!(it.play(1.0, (0.0, 90.0), 450.0, 0).y.round(), -156.0)
        });
        let place = vec3(-679.24, -136.0, 147.79);
        it.play(0.0, (0.0, 90.0), 0.0, buttons::ATTACK);
        it.game.run_until(|game| game.entities().iter().all(|(_, entity)| entity.origin != place));
        it.play(0.06, (0.0, 90.0), 0.0, 0);
        assert_eq!(it.game.client(it.ann).world().viewer().unwrap().int("m_iShots"), Some(35));
        it.rest(0.5);
        it.without_correction(|it| assert!(it.play(1.0, (0.0, 90.0), 450.0, 0).y > -100.0));
    });
}

/// Bots that never fight, and so see far more of a map than deathmatch's do. Their score counts their
/// falls out of the world.
pub struct Ramblers;

impl Game for Ramblers {
    type Player = ();
    type Entity = Mechanism;
    type Effect = Signal;
    type Level = ();

    fn description(&self) -> &str {
        "Ramblers"
    }

    fn init(&self, setup: &mut Setup<Self>) {
        mechanics::declare(setup);
        setup.ladders_and_water();
        setup.map("made", |map| {
            map.cuboid(vec3(-512.0, -512.0, -16.0), vec3(512.0, 512.0, 0.0));
            map.triangle([
                vec3(-99.0, -99.0, 50.0),
                vec3(99.0, -99.0, 50.0),
                vec3(0.0, 99.0, 50.0),
            ]);
            map.entity("info_player_deathmatch", vec3(0.0, 0.0, 60.0), &[]);
        });
        setup.bots(|_, bot, context| {
            let dice = context.random();
            let turns = dice < if bot.body.velocity.length() < 100.0 { 0.05 } else { 0.01 };
            let angles = if turns {
                vec3(dice * 999.0 % 1.0 - 0.6, dice * 99_999.0 % 4.0, 0.0) * 90.0
            } else {
                bot.eye_angles
            };
            if turns {
                mechanics::use_ahead(bot, context);
                let eye = bot.body.eye_position();
                let struck = context.shoot(eye, eye + bot.aim() * 99.0, context.id()).entity;
                struck.into_iter().for_each(|id| context.send(id, Signal::damage(50)));
            }
            let buttons = if dice > 0.99 {
                buttons::JUMP
            } else if dice > 0.98 {
                buttons::DUCK
            } else {
                0
            };
            UserCommand { angles, movement: Vec3::X * 450.0, buttons, ..UserCommand::default() }
        });
    }

    fn level_init(&self, level: &mut LevelSetup<'_, Self>) {
        mechanics::spawn(level);
    }

    fn player_think(&self, player: &mut Player<()>, context: &mut Context<'_, Self>) {
        let has_fallen_out = player.body.origin.z < context.bounds().0.z - 512.0;
        player.score += i32::from(has_fallen_out);
        if mechanics::touch(player, context) > 0 || has_fallen_out {
            context.move_to_spawn(player);
        }
    }

    fn think(&self, entity: &mut Entity<Mechanism>, context: &mut Context<'_, Self>) {
        mechanics::think(entity, context);
    }

    fn apply(
        &self,
        entity: &mut Entity<Mechanism>,
        signal: &Signal,
        context: &mut Context<'_, Self>,
    ) {
        mechanics::apply(entity, *signal, context);
    }
}

impl HasMechanics for Ramblers {
    fn entity(mechanism: Mechanism) -> Mechanism {
        mechanism
    }

    fn mechanism(entity: &Mechanism) -> Option<&Mechanism> {
        Some(entity)
    }

    fn mechanism_mut(entity: &mut Mechanism) -> Option<&mut Mechanism> {
        Some(entity)
    }

    fn effect(signal: Signal) -> Signal {
        signal
    }
}

/// Nobody may be in a solid or under the map at two looks in a row, nor stay in one place for 16 s.
/// Returns the cells of 256 units that bots have stood in, and the sum of their scores.
fn crowd_runs_for_a_minute<G: Game>(game: G, name: &str) -> Option<(usize, i32)> {
    let (_dir, builder, map) = on_level(game, name)?;
    let map = map.without_dynamic_brushes();
    let mut game = builder.max_players(500).command("bot_add 500").start();
    // For each: whether it was lost at the last look, and where it has been for how many looks.
    let (mut cells, mut seen) = (std::collections::HashSet::new(), [(false, Vec3::ZERO, 0); 500]);
    for second in (0..60).step_by(2) {
        wait(&mut game, 2.0);
        let players = game.players();
        assert_eq!(players.len(), 500);
        for ((_, player), (was_lost, place, looks)) in players.iter().zip(&mut seen) {
            let (body, (mins, maxs)) = (player.body, player.body.hull());
            let is_under = body.origin.z < map.bounds().0.z && player.is_alive();
            let is_lost = is_under || map.is_solid(body.origin + mins, body.origin + maxs);
            (*place, *looks) = if place.distance(body.origin) < 4.0 {
                (*place, *looks + 1)
            } else {
                (body.origin, 0)
            };
            assert!(!(is_lost && *was_lost) && *looks < 8, "on {name} after {second} s: {body:?}");
            *was_lost = is_lost;
            cells.extend(
                (body.flags & ON_GROUND != 0).then(|| (body.origin / 256.0).floor().as_ivec3()),
            );
        }
    }
    Some((cells.len(), game.players().iter().map(|(_, player)| player.score).sum()))
}

macro_rules! crowds {
    ($($level:ident: $least_cells:literal,)*) => {
        mod nobody_is_stuck_or_lost_on {
            use super::*;

            $(#[test]
            fn $level() {
                let name = stringify!($level);
                let Some((cells, falls)) = crowd_runs_for_a_minute(Ramblers, name) else { return };
                assert!(cells >= $least_cells && falls == 0, "{cells} cells, {falls} falls");
                crowd_runs_for_a_minute(Deathmatch::default(), name);
            })*
        }
    };
}

crowds! {
    irj_bananazone: 14,
    gg_simpsons_h1: 28,
    gg_pool_day_gx: 33,
    dom_sorrow_a2: 250,
    pf2_redlaststand_v71_norm: 230,
    zdm2: 60,
}

#[test]
fn a_game_makes_a_level_in_code() {
    let mut game = Match::builder(Ramblers).command("map MADE").start();
    let ann = game.join("Ann");
    game.player_mut(ann).body.origin = Vec3::Z * 60.0;
    wait(&mut game, 1.0);
    assert_eq!(game.player(ann).body.origin.z.round(), 50.0);
    assert_eq!(game.client(ann).world().map(), "made");
    assert!(game.console("maps *").contains(" made\n"));
}
