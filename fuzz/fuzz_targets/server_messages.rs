//! Any messages from a server, to a predicting client and to a load generator's light bot.
#![no_main]

use std::sync::{Arc, LazyLock};

use headwater::client::{Event, MAX_DATAGRAM_BYTES, Map};
use headwater_client::unstable::{Bot, BotScratch};
use headwater_fuzz::endpoint::Endpoint;
use headwater_fuzz::recording::{command, config, record};
use headwater_fuzz::{script, written};
use headwater_protocol::time::Time;
use headwater_protocol::wire::connectionless::{AUTH_CD_KEY, Reply, Request};
use headwater_testkit::virtual_server::TICK;

headwater_fuzz::target!(run, seeds);

static ARENA: LazyLock<Arc<Map>> = LazyLock::new(|| Arc::new(Map::builtin("arena").unwrap()));

fn run(input: &[u8]) {
    after(input, Bot::full(&config(1)));
    after(input, Bot::light(&config(1)));
}

fn after(input: &[u8], mut bot: Bot) -> Bot {
    let (mut now, mut scratch) = (Time::ZERO, BotScratch::default());
    let mut exchange = |datagrams: Vec<Vec<u8>>| {
        now += TICK;
        for datagram in &datagrams {
            bot.handle_datagram(now, datagram, &mut scratch);
        }
        look_around(&mut bot, now);
        bot.queue_command(now, command(now));
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        let answer = bot.poll_transmit(now, &mut buffer).map(|length| buffer[..length].to_vec());
        (now, Vec::from_iter(answer))
    };

    let Some(Request::Challenge { client_challenge }) = Request::parse(&exchange(Vec::new()).1[0])
    else {
        panic!("a client starts by asking for a challenge");
    };
    let challenge = Reply::Challenge { server_challenge: 7, client_challenge, auth: AUTH_CD_KEY };
    let mut server = Endpoint::new(Time::ZERO, 7);
    exchange(vec![written(|out| challenge.write(out))]);
    let (now, first) = exchange(vec![written(|out| Reply::Accept { client_challenge }.write(out))]);
    first.iter().for_each(|datagram| drop(server.receive(now, datagram)));
    for step in script::steps(input) {
        server.play(step, &mut exchange);
        if server.channel.backlog() > 0 {
            break;
        }
    }
    bot
}

/// Does with the decoded world what a game would.
fn look_around(bot: &mut Bot, now: Time) {
    bot.viewer();
    let Some(client) = bot.client_mut() else { return };
    while let Some(event) = client.poll_event() {
        if matches!(event, Event::LevelLoading { .. }) {
            client.predict_on(Arc::clone(&ARENA));
        }
    }
    client.world().tick_interval();
    client.prediction();
    client.distant_players(now);
    for index in 0..4 {
        client.pose(index, now);
        client.world().player(index);
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let seeds = [2, 24].map(|ticks| script::of(record(ticks).from_server));
    let bot = after(&seeds[1], Bot::full(&config(1)));
    assert!(bot.client().unwrap().prediction().is_some(), "the seed no longer gets into the game");
    let distant = bot.client().unwrap().world().distant_players_at(0.0);
    assert!(!distant.is_empty(), "the seed no longer has the distant layer");
    seeds.into()
}
