//! A game that does little but use the Game API and write down its calls.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use headwater::game::{
    Admission, Audience, Collider, Context, Cvar, Entity, EntityId, Event, Game, LevelSetup,
    Mailbox, MoveState, PendingSave, Player, Recipient, Request, Setup, UserCommand, Vec3, buttons,
};
use headwater::testing::{ClientId, Match};

pub const PING: Event<(u8,)> = Event::new("ping", &["number"]);
const FORGOTTEN: Cvar = Cvar::new("probe_forgotten", "1", "It is never registered.");
type Everything = (String, f32, i32, u16, u8, bool, Vec3, Option<EntityId>);
const ALL: Request<Everything> = Request::new("all", &["a", "b", "c", "d", "e", "f", "g", "h"]);

/// A call, and the level's or the player's number.
#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    LevelInit(u32),
    LevelShutdown,
    Shutdown,
    /// Any that runs on a level.
    InLevel(u32),
    Put(u32),
    Drop {
        player: u32,
        gold: u32,
        reason: String,
    },
    Note(String),
}

#[derive(Default)]
pub struct Record {
    pub calls: Vec<Call>,
    /// Unless this is set, everybody is admitted at once.
    pub waiting: Option<Vec<Admission<Pawn>>>,
    pub saves: Option<Vec<PendingSave>>,
    /// Of each player that has entered.
    pub recipients: Vec<Recipient>,
    /// The hook that is to panic when it next runs.
    pub panic_in: &'static str,
}

#[derive(Clone, Default)]
pub struct Probe {
    record: Arc<Mutex<Record>>,
    numbers: Arc<AtomicU32>,
    pub mailbox: Mailbox<Gift>,
}

#[derive(Clone, Debug, Default)]
pub struct Pawn {
    pub number: u32,
    pub gold: u32,
}

#[derive(Clone)]
pub enum Thing {
    Block { velocity: Vec3 },
    Walker(MoveState),
}

pub struct Gift(pub u32);

type Cx<'a> = Context<'a, Probe>;

impl Probe {
    pub fn record(&self) -> std::sync::MutexGuard<'_, Record> {
        self.record.lock().unwrap()
    }

    /// The notes since the last call.
    pub fn notes(&self) -> Vec<String> {
        let mut record = self.record();
        let notes = record.calls.extract_if(.., |call| matches!(call, Call::Note(_)));
        notes
            .filter_map(|call| if let Call::Note(text) = call { Some(text) } else { None })
            .collect()
    }

    fn note(&self, text: String) {
        self.record().calls.push(Call::Note(text));
    }

    fn enter(&self, hook: &str, context: Option<&Cx<'_>>) {
        let mut record = self.record();
        let call = context.map(|context| Call::InLevel(*context.level()));
        if record.calls.last() != call.as_ref() {
            record.calls.extend(call);
        }
        if record.panic_in == hook {
            record.panic_in = "";
            drop(record);
            panic!("as planned");
        }
    }

    fn declare_commands(setup: &mut Setup<Self>) {
        setup.player_command("note", "", |game, _, tail, _| game.note(tail.to_owned()));
        setup.player_command("roll", "", |game, _, _, context| {
            game.note(context.random().to_string())
        });
        setup.player_command("slip", "", |_, _, _, context| _ = context.cvar(&FORGOTTEN));
        setup.player_command("ping", "", |_, _, _, context| {
            context.fire(&PING, Audience::everyone(), (1,))
        });
        setup.player_command("spend", "", |game, player, _, context| {
            player.data.gold += 1000;
            game.enter("spend", Some(context));
        });
        setup.player_command("kick_others", "", |_, _, reason, context| {
            let me = context.id();
            context.players().filter(|it| it.0 != me).for_each(|(id, _)| context.kick(id, reason));
        });
        setup.player_command("tip_others", "", |_, _, _, context| {
            let me = context.id();
            context.players().filter(|it| it.0 != me).for_each(|(id, _)| context.send(id, Gift(5)));
        });
        // A box of 64 by 64 by `height`: X Y Z HEIGHT YAW RISE.
        setup.player_command("block", "", |_, _, tail, context| {
            let numbers = Vec::from_iter(tail.split(' ').map(|it| it.parse::<f32>().unwrap()));
            let mut block = Entity::new(
                Vec3::from_slice(&numbers),
                Thing::Block { velocity: Vec3::Z * numbers[5] },
            );
            block.solid = Some(Collider::cuboid(
                Vec3::new(-32.0, -32.0, 0.0),
                Vec3::new(32.0, 32.0, numbers[3]),
            ));
            block.angles.y = numbers[4];
            context.spawn_entity(block).unwrap();
        });
        setup.player_command("walker", "", |_, player, _, context| {
            context.spawn(player.body.origin, Thing::Walker(player.body)).unwrap();
        });
        setup.player_command("count_near", "", |game, player, _, context| {
            game.note(context.entities_within(player.body.origin, 300.0).count().to_string());
        });
        setup.console_command("restart", "The server has one of these.", |_, _, _| String::new());
        setup.console_command("hello", "", |game, _, context| {
            game.enter("hello", Some(context));
            "Hello".to_owned()
        });
    }
}

impl Game for Probe {
    type Player = Pawn;
    type Entity = Thing;
    type Effect = Gift;
    type Level = u32;

    fn description(&self) -> &str {
        "Probe"
    }

    fn init(&self, setup: &mut Setup<Self>) {
        Self::declare_commands(setup);
        setup.movement_controls();
        setup.player_props().uint("m_nGold", 16, |it| it.data.gold);
        setup.class("CBlock", |it| matches!(it, Thing::Block { .. }).then_some(it)).with_solid();
        setup.event(&PING);
        setup.request(&ALL, |game, _, values, _| game.note(format!("{values:?}")));
        setup.mailbox(&self.mailbox);
        setup.bots(|_, _, _| UserCommand { movement: Vec3::X * 100.0, ..UserCommand::default() });
        setup.admission(|game, admission| {
            game.enter("admission", None);
            match &mut game.record().waiting {
                Some(waiting) => waiting.push(admission),
                None => admission.admit(Pawn::default()),
            }
        });
    }

    fn level_init(&self, _: &mut LevelSetup<'_, Self>) -> u32 {
        self.enter("level_init", None);
        let number = self.numbers.fetch_add(1, Relaxed);
        self.record().calls.push(Call::LevelInit(number));
        number
    }

    fn level_shutdown(&self, _: &str) {
        self.record().calls.push(Call::LevelShutdown);
        self.enter("level_shutdown", None);
    }

    fn shutdown(&self) {
        self.record().calls.push(Call::Shutdown);
    }

    fn put_in_world(&self, player: &mut Player<Pawn>, context: &mut Cx<'_>) {
        self.enter("put_in_world", Some(context));
        player.data.number = self.numbers.fetch_add(1, Relaxed);
        self.record().calls.push(Call::Put(player.data.number));
        self.record().recipients.push(context.recipient(context.id()));
    }

    fn drop_client(&self, player: &mut Player<Pawn>, reason: &str, context: &mut Cx<'_>) {
        assert!(context.profile(context.id()).is_some());
        let Pawn { number: player, gold } = player.data;
        self.record().calls.push(Call::Drop { player, gold, reason: reason.to_owned() });
        self.record().saves.iter_mut().for_each(|saves| saves.push(context.begin_save()));
        self.enter("drop_client", Some(context));
    }

    fn run_command(&self, player: &mut Player<Pawn>, command: &UserCommand, context: &mut Cx<'_>) {
        if command.buttons & buttons::ATTACK != 0 {
            let eye = player.body.eye_position();
            let shot = context.shoot(eye, eye + player.aim() * 1000.0, context.id());
            self.note(format!("player {} entity {}", shot.player.is_some(), shot.entity.is_some()));
        }
    }

    fn player_think(&self, _: &mut Player<Pawn>, context: &mut Cx<'_>) {
        self.enter("player_think", Some(context));
    }

    fn think(&self, entity: &mut Entity<Thing>, context: &mut Cx<'_>) {
        match &mut entity.data {
            Thing::Block { velocity } => entity.origin += *velocity * context.interval(),
            Thing::Walker(body) => {
                context.walk(
                    body,
                    &UserCommand { movement: Vec3::X * 320.0, ..UserCommand::default() },
                );
                entity.origin = body.origin;
            }
        }
    }

    fn apply_to_player(&self, player: &mut Player<Pawn>, gift: &Gift, context: &mut Cx<'_>) {
        self.enter("apply_to_player", Some(context));
        player.data.gold += gift.0;
    }

    fn return_to_player(&self, _: &mut Player<Pawn>, _: EntityId, gift: &Gift, _: &mut Cx<'_>) {
        self.note(format!("{} came back", gift.0));
    }

    fn return_to_outside(&self, gift: &Gift) {
        self.note(format!("{} came back outside", gift.0));
    }
}

pub fn start<const N: usize>(names: [&str; N]) -> (Match<Probe>, [ClientId; N]) {
    let mut game = Match::builder(Probe::default()).shards(3).start();
    let clients = names.map(|name| game.join(name));
    (game, clients)
}

pub fn wait<G: Game>(game: &mut Match<G>, seconds: f32) {
    game.run_for(Duration::from_secs_f32(seconds));
}

/// Returns the notes that it leads to.
pub fn type_in(game: &mut Match<Probe>, client: ClientId, command: &str) -> Vec<String> {
    game.client(client).send_command(command).unwrap();
    wait(game, 0.3);
    game.game().notes()
}

pub fn place<G: Game>(game: &mut Match<G>, client: ClientId, origin: [f32; 3]) {
    let body = &mut game.player_mut(client).body;
    (body.origin, body.velocity) = (origin.into(), Vec3::ZERO);
}
