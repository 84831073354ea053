//! Any messages from a connected client to a whole server that plays deathmatch. Whatever becomes
//! of the sender, an honest player beside it must keep playing.
#![no_main]

use headwater_client::unstable::{Handshake, Login};
use headwater_fuzz::endpoint::Endpoint;
use headwater_fuzz::recording::{self, Player, addressed_to, record};
use headwater_fuzz::script;
use headwater_testkit::gate_rig::peer;

headwater_fuzz::target!(run, seeds);

fn run(input: &[u8]) {
    gets_into_the_game(input);
}

fn gets_into_the_game(input: &[u8]) -> bool {
    let mut server = recording::server();
    let mut bystander = Player::new(2);
    let (mut now, mut was_seen) = (server.now, false);
    let mut exchange = |datagrams: Vec<Vec<u8>>| {
        datagrams.iter().for_each(|datagram| server.receive(peer(1), datagram));
        bystander.speak(&mut server);
        let sent = server.tick();
        bystander.listen(server.now, &sent);
        assert_eq!(bystander.client.disconnect_reason(), None);
        was_seen |= bystander.client.world().players().count() == 2;
        (server.now, addressed_to(peer(1), &sent).cloned().collect::<Vec<_>>())
    };

    let login = Login { name: "sender".into(), password: "".into(), version: "".into(), key: 1 };
    let mut handshake = Handshake::new(login, 1);
    let challenge = loop {
        let (mut request, replies);
        request = Vec::new();
        handshake.poll_transmit(now, &mut request).unwrap();
        (now, replies) = exchange(vec![request]);
        if let Some(challenge) = replies.iter().find_map(|r| handshake.handle_datagram(r).unwrap())
        {
            break challenge;
        }
    };
    let mut sender = Endpoint::new(now, challenge);
    for step in script::steps(input) {
        sender.play(step, &mut exchange);
        if sender.channel.backlog() > 0 {
            break;
        }
    }
    // What the last step caused has yet to reach the bystander.
    (0..3).for_each(|_| drop(exchange(Vec::new())));
    was_seen
}

fn seeds() -> Vec<Vec<u8>> {
    let seeds = [5, 12].map(|ticks| script::of(record(ticks).from_client));
    assert!(gets_into_the_game(&seeds[1]), "the seed no longer tests what a player can do");
    seeds.into()
}
