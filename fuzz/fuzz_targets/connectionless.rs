//! Handshake and query packets, both ways. What parses must survive being written again.
#![no_main]

use headwater_fuzz::written;
use headwater_protocol::wire::connectionless::{BAN_NOTICE, RejectToken, Reply, Request};
use headwater_protocol::wire::query::{Answer, Info, Player, Query, Topic};
use headwater_testkit::gate_rig::{GateRig, peer};

headwater_fuzz::target!(run, seeds);

fn run(packet: &[u8]) {
    macro_rules! is_stable {
        ($($kind:ident),*) => {$(
            if let Some(parsed) = $kind::parse(packet) {
                let once = written(|out| parsed.write(out));
                let twice = written(|out| $kind::parse(&once).expect("our own bytes").write(out));
                assert_eq!(once, twice);
            }
        )*};
    }
    is_stable!(Request, Reply, Query, Answer);
    RejectToken::parse(packet);
}

fn seeds() -> Vec<Vec<u8>> {
    let connect = GateRig::new(1).prepare(peer(0), 1);
    let requests = [Request::Challenge { client_challenge: 1 }, Request::Connect(connect)];
    let replies = [
        Reply::Challenge { server_challenge: 1, client_challenge: 2, auth: 2 },
        Reply::Accept { client_challenge: 2 },
        Reply::Reject { client_challenge: 2, reason: b"#GameUI_ServerRejectServerFull" },
        BAN_NOTICE,
    ];
    let queries =
        [Topic::Info, Topic::Players, Topic::Rules].map(|topic| Query { topic, challenge: 3 });
    let (port, tv, tags) = (Some(1), Some((2, "tv".into())), Some("a,b".into()));
    let answers = [
        Answer::Challenge(3),
        Answer::Info(Box::new(Info { port, tv, tags, game_id: Some(4), ..Info::default() })),
        Answer::Players(vec![Player { name: "one".into(), score: 1, seconds: 2.0 }]),
        Answer::Rules(vec![("sv_gravity".into(), "800".into())]),
    ];
    let mut seeds = Vec::new();
    seeds.extend(requests.map(|packet| written(|out| packet.write(out))));
    seeds.extend(replies.map(|packet| written(|out| packet.write(out))));
    seeds.extend(queries.map(|packet| written(|out| packet.write(out))));
    seeds.extend(answers.map(|packet| written(|out| packet.write(out))));
    seeds
}
