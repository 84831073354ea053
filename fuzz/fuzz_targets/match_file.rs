//! A recording: listed, and played to a spectator with a seek on the way.
//!
//! Checksums and compression would turn nearly every mutation away. So the input is also read as
//! records' contents, each after its kind and its length, which are then packed as the server does.

#![no_main]

use std::io::Cursor;

use headwater::unstable::tv::{Record, RecordKind, Recording, preamble};
use headwater_fuzz::recording::{config, server};
use headwater_testkit::virtual_link::LinkConditions;
use headwater_testkit::virtual_match::{VirtualMatch, address};
use headwater_testkit::virtual_tv::VirtualPlayback;

const FIXTURE: &[u8] = include_bytes!("../../tests/fixtures/match-1.hwm");
const KINDS: [RecordKind; 4] =
    [RecordKind::Level, RecordKind::Key, RecordKind::Delta, RecordKind::End];

headwater_fuzz::target!(run, seeds);

fn run(input: &[u8]) {
    let file = if input.starts_with(b"HW") { input.to_vec() } else { pack(input) };
    let open = || Recording::open(Cursor::new(file.clone()));
    let Ok(tape) = open() else { return };
    let listing = open().unwrap().list();
    assert!(!listing.contains(|c: char| c.is_control() && c != '\n'), "{listing:?}");

    let (mut server, first) = (server(), *tape.ticks().start());
    VirtualPlayback::attach(&mut server, tape, Some(u64::MAX));
    let mut game = VirtualMatch::new(server, 1, LinkConditions::PERFECT);
    game.connect(address(0), config(1));
    for tick in 0..48 {
        let playback = VirtualPlayback::of(&mut game.server);
        match tick {
            16 => playback.source.controls.set_speed(1.5),
            20 => _ = game.client(0).send_command("spec_next"),
            36 => playback.seek(first),
            _ => {}
        }
        game.tick();
    }
}

fn pack(mut input: &[u8]) -> Vec<u8> {
    let mut file = preamble();
    for tick in (4..).step_by(4) {
        let Some((&[kind, low, high], rest)) = input.split_first_chunk() else { break };
        let contents;
        (contents, input) = rest.split_at(rest.len().min(u16::from_le_bytes([low, high]).into()));
        // A delta names the tick before it.
        let kind = KINDS[usize::from(kind) % KINDS.len()];
        let base = u32::to_le_bytes(tick - 4);
        let contents = [if kind == RecordKind::Delta { &base[..] } else { &[] }, contents].concat();
        file.extend(Record::new(kind, (tick, 0), &contents).as_bytes());
    }
    file
}

fn seeds() -> Vec<Vec<u8>> {
    let mut rest = &FIXTURE[preamble().len()..];
    let unpacked = std::iter::from_fn(|| Record::read(&mut rest).ok()).map(|record| {
        let kind = KINDS.iter().position(|&it| it == record.head.kind).unwrap();
        let contents = record
            .contents()
            .unwrap()
            .split_off(if record.head.kind == RecordKind::Delta { 4 } else { 0 });
        [&[kind as u8][..], &(contents.len() as u16).to_le_bytes(), &contents].concat()
    });
    let unpacked = Vec::from_iter(unpacked);
    vec![FIXTURE.to_vec(), unpacked[..3].concat(), unpacked[..9].concat(), unpacked.concat()]
}
