//! What tests, benchmarks and fuzzers use of the internals. Any release may change it.
//!
//! Items are listed one by one, so that the compiler can still tell what is unused.

pub mod rcon {
    pub use crate::admin::rcon::client::{RconClient, RconError};
    pub use crate::admin::rcon::packet::{RconPacket, kind};
    pub use crate::admin::rcon::session::{LoginToken, RconReply, RconRequest, RconSession};
}

pub mod service {
    pub use crate::service::run;
}

pub mod admin {
    pub use crate::admin::Admin;
}

pub mod console {
    pub use crate::console::launch::{ACCEPTED_OPTIONS, Launch, OPTIONS};
    pub use crate::console::{
        Busy, Call, Command, Console, Cvar, Flags, GameDir, MAX_JOBS, Source,
    };
}

pub mod runtime {
    pub use crate::runtime::reactor::{DatagramHandler, Reactor};
    pub use crate::runtime::socket_outbox::{Deadline, SocketOutbox};
    pub use crate::runtime::waker::{NUDGE_INTERVAL, ReactorWaker, drain};
}

pub mod server {
    pub use crate::server::control::{ControlEvent, Extension, Registrar, Server, ServerConsole};
    pub use crate::server::gate::{
        AddressRule, AddressSet, Admitting, Description, Encryption, Gate, GateSettings,
        Handshaker, IssuerKeys, QueryReplies, ServerKey, account_of, open as open_gates,
    };
    pub use crate::server::host::cycle::MapCycle;
    pub use crate::server::link::{
        Arrival, ConnectionId, Join, Leave, ORDER_QUEUE, Order, Report, ShardLinks,
        connect as connect_links,
    };
    pub use crate::server::outbox::Outbox;
    pub use crate::server::roster::{Roster, RosterEntry};
    pub use crate::server::rules::Rules;
    pub use crate::server::shard::Shard;
    pub use crate::server::shared::Shared;
    pub use crate::server::stats::{
        Bottleneck, Counter, Dropped, GateStats, Refusal, ShardStats, Stats, Traffic,
    };
    pub use crate::server::{FixedSettings, ServerParts, assemble, rules_of};
}

pub mod world {
    pub use crate::world::context::HostEvent;
    pub use crate::world::input::{Entrance, WorldRequest};
    pub use crate::world::level::{Dimensions, Ruleset, World};
    pub use crate::world::partition::Partition;
    pub use crate::world::profile::Profile;
    pub use crate::world::settings::WorldSettings;
}

pub mod tv {
    pub use crate::server::captures::Captured;
    pub use crate::tv::match_frame::MatchFrame;
    pub use crate::tv::record::{Record, RecordKind, StreamError, preamble};
    pub use crate::tv::recording::Recording;
    pub use crate::tv::replay::{FrameSender, ReplaySource};
    pub use crate::tv::stream::Encoder;
}
