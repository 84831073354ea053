//! Light bots, which load generators run by the thousand.

use headwater::client::{Config, Encryption, MAX_DATAGRAM_BYTES, buttons};
use headwater_client::unstable::{Bot, BotScratch};
use headwater_protocol::channel::challenge_of;
use headwater_testkit::allocations::allocations;
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::address;

use crate::{deathmatch, roam};

/// Both bots get the same datagrams and commands; the server hears the light one.
#[test]
fn a_light_bot_knows_and_sends_what_a_full_one_does_without_allocating() {
    let mut game = deathmatch(
        LinkConditions { loss: 0.2, duplication: 0.1, delay_ms: 0..=50 },
        &["map arena"],
    );
    game.fill(8);
    let mut config = Config::new("twin");
    // Twins that sealed would have different keys.
    (config.seed, config.encryption) = (Some(99), Encryption::Off);
    let (mut light, mut full) = (Bot::light(&config), Bot::full(&config));
    let mut scratch = BotScratch::default();
    let (mut packet, mut twin_packet) = ([0; MAX_DATAGRAM_BYTES], [0; MAX_DATAGRAM_BYTES]);
    let (mut snapshots, mut allocating_steps) = (0, 0);

    for step in 0..2000 {
        if step == 500 {
            game.server.command("changelevel plains");
        }
        let now = game.server.now;
        let mut command = roam(step);
        command.buttons |= buttons::ATTACK;
        game.clients.values_mut().for_each(|client| _ = client.queue_command(now, roam(step)));

        let before = allocations();
        let number = light.queue_command(now, command);
        let len = light.poll_transmit(now, &mut packet);
        let mut records = [None; 32];
        for ((_, datagram), records) in game.unclaimed.iter().zip(&mut records) {
            *records = light.handle_datagram(now, datagram, &mut scratch);
        }
        allocating_steps += u32::from(step >= 1500 && allocations() != before);

        assert_eq!(full.queue_command(now, command), number);
        assert_eq!(full.poll_transmit(now, &mut twin_packet), len);
        for ((_, datagram), records) in game.unclaimed.iter().zip(records) {
            assert_eq!(full.handle_datagram(now, datagram, &mut scratch), records);
            snapshots += u32::from(records.is_some());
        }
        assert_eq!(light.viewer(), full.viewer(), "step {step}");
        if let Some(len) = len {
            assert_eq!(packet[..len], twin_packet[..len]);
            game.uplink.send(now, address(100), packet[..len].to_vec());
        }
        game.tick();
    }
    let viewer = light.viewer();
    assert_eq!(light.server_info().map, "plains");
    assert!(snapshots > 700 && light.stats().packets_lost > 200, "{:?}", light.stats());
    assert!(
        viewer.last_command > 1000 && viewer.shots > Some(50) && viewer.packets_lost > 200,
        "{viewer:?}"
    );
    assert_eq!(allocating_steps, 0);
}

#[test]
fn a_light_bot_refuses_a_delta_from_a_snapshot_that_it_never_had() {
    use headwater_testkit::forge::Forged;
    let mut game = deathmatch(LinkConditions::PERFECT, &["map arena"]);
    let mut config = Config::new("light");
    config.encryption = Encryption::Off;
    let (mut bot, mut scratch) = (Bot::light(&config), BotScratch::default());
    let mut packet = [0; MAX_DATAGRAM_BYTES];
    for step in 0..100 {
        let now = game.server.now;
        game.unclaimed.iter().for_each(|(_, it)| _ = bot.handle_datagram(now, it, &mut scratch));
        bot.queue_command(now, roam(step));
        if let Some(len) = bot.poll_transmit(now, &mut packet) {
            game.uplink.send(now, address(100), packet[..len].to_vec());
        }
        game.tick();
    }
    assert!(bot.stats().snapshots > 50 && bot.stats().unusable_snapshots == 0);

    let tick = [(3, 6), (9999, 32), (0, 32)];
    let delta_from_nowhere = [(26, 6), (2, 11), (1, 1), (9998, 32), (0, 12), (1, 20), (0, 2)];
    let forged = Forged::header(1000, 0, 0x20, 0).field(challenge_of(&packet).unwrap(), 32);
    let forged = forged.fields(&tick).fields(&delta_from_nowhere).seal();
    assert_eq!(bot.handle_datagram(game.server.now, &forged, &mut scratch), None);
    assert_eq!(bot.stats().unusable_snapshots, 1);
}
