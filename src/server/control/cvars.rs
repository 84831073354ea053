//! The cvars of the host and the shards.

use headwater_physics::movement::MOVE_CVARS;
use headwater_protocol::wire::datagram::{DEFAULT_ROUTABLE, MAX_ROUTABLE, MIN_ROUTABLE};

use super::extension::ServerConsole;
use super::shard_settings::MAX_BANKED_TICKS;
use super::transcript;
use crate::console::{Cvar, Flags};
use crate::server::settings::Settings;
use crate::server::shared::Shared;

const ANNOUNCED: Flags = Flags::NOTIFY.union(Flags::REPLICATED);

pub(super) fn register(console: &mut ServerConsole, shared: &Shared) {
    let tick_rate = (100.0 / shared.tick_interval.as_secs_f64()).round() / 100.0;
    let movement = MOVE_CVARS.iter().map(|it| {
        Cvar::number(it.name, it.default, it.help).within(it.bounds.0..=it.bounds.1).with(ANNOUNCED)
    });
    let all =
        host().into_iter().chain(clients()).chain(sizes()).chain(rates(tick_rate)).chain(movement);
    all.for_each(|cvar| console.add_cvar(cvar));
}

fn host() -> Vec<Cvar> {
    vec![
        Cvar::text("hostname", "", "The server's name. If empty, the game's description."),
        Cvar::text("servercfgfile", "server.cfg", "The config that runs at every map."),
        Cvar::text("mapcyclefile", "mapcycle.txt", "The list of maps to rotate through."),
        Cvar::text("motdfile", "motd.txt", "The message of the day, which each player gets once."),
        Cvar::text("nextlevel", "", "The next map, once, instead of the cycle's.")
            .with(Flags::NOTIFY),
        Cvar::number("mp_timelimit", 0, "Minutes that a map lasts; 0 is for ever.")
            .at_least(0)
            .with(ANNOUNCED),
        Cvar::number("mp_chattime", 10, "Seconds from the end of a game to the next map.")
            .within(0..=120)
            .with(ANNOUNCED),
        Cvar::switch("deathmatch", true, "For the game: players fight. `coop` turns it off.")
            .with(Flags::NOTIFY),
        Cvar::switch("coop", false, "For the game: players work together.").with(Flags::NOTIFY),
        Cvar::number("skill", 1, "For the game: the difficulty.").within(0..=3),
        Cvar::switch("commentary", false, "For the game: `map_commentary` started this level."),
        Cvar::switch("sv_cheats", false, "Unlocks cheat commands and cvars.").with(ANNOUNCED),
        Cvar::switch("sv_pausable", false, "Lets players pause the game.").with(Flags::NOTIFY),
        Cvar::number(
            "sv_quit_when_empty",
            0,
            "Seconds after its last client has left that the server quits; 0 is never.",
        )
        .at_least(0),
        Cvar::text("con_logfile", "", "A `.log` or `.txt` file that gets a copy of the console.")
            .checked(transcript::check_name),
        Cvar::switch("net_showudp", false, "Prints a line for each datagram received or sent."),
        Cvar::text("sv_downloadurl", "", "Tells clients where maps can be fetched over HTTP.")
            .with(Flags::REPLICATED),
    ]
}

fn clients() -> Vec<Cvar> {
    let usual = Settings::default();
    let seconds =
        |name, default: std::time::Duration, help| Cvar::number(name, default.as_secs_f64(), help);
    vec![
        Cvar::number("sv_viewsize", usual.view_size as u32, "Other players in one client's view.")
            .within(0..=254),
        Cvar::number(
            "sv_distantplayers",
            u32::from(usual.distant_players),
            "Further players that a client with cl_distant 1 sees from afar.",
        )
        .within(0..=65_535),
        seconds("sv_timeout", usual.timeout, "Seconds of silence after which a client is dropped.")
            .at_least(1),
        seconds("sv_signon_timeout", usual.signon_timeout, "Seconds that a client has to join.")
            .at_least(1),
        seconds(
            "sv_namechange_cooldown_seconds",
            usual.name_change_cooldown,
            "Seconds between two changes of a player's name.",
        )
        .at_least(0),
        Cvar::number(
            "sv_maxusrcmdprocessticks",
            usual.world.max_banked_ticks,
            "Ticks of movement that a client may save up; 0 is the most allowed.",
        )
        .within(0..=MAX_BANKED_TICKS)
        .with(Flags::NOTIFY),
        Cvar::number(
            "sv_quota_stringcmdspersecond",
            usual.string_commands_per_second,
            "A client that sends more text commands in a second is dropped.",
        )
        .at_least(1),
        Cvar::switch("sv_unlag", true, "Aims shots at where the shooter saw its targets."),
        Cvar::number(
            "sv_maxunlag",
            usual.world.max_unlag_seconds,
            "The longest rewind, in seconds.",
        )
        .within(0..=1),
    ]
}

fn sizes() -> impl Iterator<Item = Cvar> {
    let sizes = [
        (
            "net_maxroutable",
            DEFAULT_ROUTABLE,
            "The longest datagram that the server sends, in bytes.",
        ),
        (
            "sv_maxroutable",
            MAX_ROUTABLE,
            "The greatest `net_maxroutable` that a client is granted.",
        ),
    ];
    sizes.into_iter().map(|(name, default, help)| {
        Cvar::number(name, default as u32, help).within(MIN_ROUTABLE as u32..=MAX_ROUTABLE as u32)
    })
}

fn rates(tick_rate: f64) -> impl Iterator<Item = Cvar> {
    let usual = Settings::default();
    let rates = [
        ("sv_minrate", f64::from(*usual.rate.start()), "The least `rate`, in bytes a second."),
        ("sv_maxrate", 0.0, "The greatest `rate`, in bytes a second; 0 is no limit."),
        ("sv_minupdaterate", (*usual.update_rate.start()).into(), "The fewest snapshots a second."),
        ("sv_maxupdaterate", tick_rate, "The most snapshots a second. Defaults to the tick rate."),
        ("sv_mincmdrate", 10.0, "The fewest packets a second that clients are told to send."),
        ("sv_maxcmdrate", tick_rate, "The most packets a second that clients are told to send."),
    ];
    let cvar = |(name, default, help)| Cvar::number(name, default, help).at_least(0);
    rates.into_iter().map(cvar).map(|cvar| cvar.with(Flags::REPLICATED))
}
