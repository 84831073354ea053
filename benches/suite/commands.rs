//! Parsing what a running and turning player sends each tick.

use std::hint::black_box;

use criterion::Criterion;
use glam::vec3;
use headwater_protocol::wire::bits::BitBuffer;
use headwater_protocol::wire::message::ClientMessage;
use headwater_protocol::wire::usercmd::{Move, UserCommand, buttons};

pub fn bench(criterion: &mut Criterion) {
    let commands = [0, 1, 2].map(|step| UserCommand {
        number: 5000 + step,
        tick: 9000 + step,
        angles: vec3(0.0, 30.0 + 1.3 * step as f32, 0.0),
        movement: vec3(400.0, 0.0, 0.0),
        buttons: buttons::FORWARD,
        ..UserCommand::default()
    });
    let packet = BitBuffer::build(|writer| Move::write_commands(writer, &commands, 1));
    criterion.bench_function("commands/one new and two backups", |bencher| {
        bencher.iter(|| {
            let Ok(Some(ClientMessage::Move(moves))) =
                ClientMessage::read(&mut black_box(packet.reader()))
            else {
                panic!("not a move");
            };
            moves.commands().for_each(|command| _ = black_box(command.unwrap()));
        });
    });
}
