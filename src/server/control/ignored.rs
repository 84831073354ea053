//! srcds's names that nearly every config or launch line holds, and that have no effect here.

use super::extension::ServerConsole;
use crate::console::{Command, Cvar, Flags};

/// Why they are ignored, then each cvar as `name=default`.
const CVARS: &[(&str, &str)] = &[
    ("the tick rate alone paces the server", "fps_max=300 host_framerate=0"),
    (
        "every shard always works in parallel",
        "sv_parallel_packentities=1 sv_parallel_sendsnapshot=0",
    ),
    ("an empty server sleeps between ticks", "sv_hibernate_when_empty=1 sv_hibernate_think=0"),
    ("an empty server sleeps between ticks", "tf_allow_server_hibernation=1"),
    ("a recording and a feed always have the whole world", "tv_transmitall=1 tv_deltacache=2"),
    (
        "a level's delayed ending reaches the relays while the next one runs",
        "tv_delaymapchange=0 tv_delaymapchange_protect=1",
    ),
    (
        "spectators cannot chat or talk",
        "tv_chatgroupsize=0 tv_chattimelimit=8 tv_relayvoice=1 tv_nochat=0",
    ),
    ("each spectator steers its own camera", "tv_allow_camera_man=1 tv_allow_static_shots=1"),
    (
        "a relay takes the spectators who come to it, and sends none elsewhere",
        "tv_dispatchmode=1 tv_overridemaster=0 tv_maxclients_relayreserved=0",
    ),
    ("a relay always connects again, after 10 s of silence", "tv_autoretry=1 tv_timeout=30"),
    ("spectators see `tv_name` and the message of the day", "tv_title="),
    ("`tv_status` and the metrics tell how things stand", "tv_debug=0"),
    ("there is no voice chat", "sv_voiceenable=1 sv_alltalk=0 sv_voicecodec="),
    ("no files are sent or taken", "sv_allowdownload=1 sv_allowupload=1 net_maxfilesize=16"),
    ("clients' files are not checked", "sv_pure=0 sv_consistency=1"),
    ("there is no Steam connection", "sv_stats=1 host_workshop_collection="),
    ("the game is compiled in", "gamemode="),
    ("a client's port is any free one", "clientport=27005"),
    ("the copy of the console has no time stamps", "con_timestamp=0"),
    ("each client has entity indices of its own", "sv_lowedict_threshold=8 sv_lowedict_action=0"),
    ("the game has no teams or rounds", "mp_friendlyfire=0 mp_maxrounds=0 mp_winlimit=0"),
    ("the game has no frag limit", "mp_fraglimit=0"),
    (
        "swimming goes by sv_accelerate and sv_friction, as in Source",
        "sv_wateraccelerate=10 sv_waterfriction=1",
    ),
    (
        "clients choose their own prediction, interpolation and scripts",
        "sv_client_predict=-1 sv_client_min_interp_ratio=1 sv_client_max_interp_ratio=5 \
         sv_client_cmdrate_difference=20 sv_allow_wait_command=1",
    ),
    (
        "buffers, splitting and compression are not settings",
        "net_maxfragments=1260 net_splitrate=1 \
         net_splitpacket_maxrate=80000 net_maxcleartime=4 net_compresspackets=1 \
         net_compresspackets_minsize=1024 net_udp_rcvbuf=131072 net_queued_packet_thread=1",
    ),
];

const NO_STEAM: &str = "there is no Steam connection";

/// With why they are ignored. The token's is a command and no cvar, so that it is not even kept.
const COMMANDS: &[(&str, Flags, &str)] = &[
    ("heartbeat", Flags::NONE, NO_STEAM),
    ("sv_setsteamaccount [TOKEN]", Flags::PROTECTED, NO_STEAM),
    ("tv_clients", Flags::NONE, "`status` lists the spectators"),
    ("tv_msg [TEXT]", Flags::NONE, "`say` reaches the spectators"),
    ("tv_retry", Flags::NONE, "a relay connects again by itself"),
    ("tv_stop", Flags::NONE, "`tv_enable 0` ends a feed, and `map` ends relaying"),
];

pub(super) fn register(console: &mut ServerConsole) {
    for (reason, cvars) in CVARS {
        for (name, default) in cvars.split(' ').filter_map(|cvar| cvar.split_once('=')) {
            let notify = if name.starts_with("mp_") { Flags::NOTIFY } else { Flags::NONE };
            let cvar = Cvar::text(name, default, &format!("Accepted and ignored: {reason}."));
            console.add_cvar(cvar.with(Flags::IGNORED | notify));
        }
    }
    for (usage, flags, reason) in COMMANDS {
        let help = &format!("Accepted and ignored: {reason}.");
        console.add_command(Command::new(usage, help, |_, _| Ok(())).with(Flags::IGNORED | *flags));
    }
}
