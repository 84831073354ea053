//! A file's bytes as console text from each source, as a launch line and as a map cycle.
//!
//! The operator's commands are left out: `logaddress_add` would contact whatever host it named.
#![no_main]

use headwater::unstable::console::{Console, Cvar, Flags, GameDir, Launch, Source};
use headwater::unstable::server::MapCycle;
use headwater_protocol::text_file;

headwater_fuzz::target!(run, seeds);

fn console() -> Console<()> {
    let mut console = Console::new(GameDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/game")));
    console.add_cvar(Cvar::text("hostname", "", "Text."));
    console.add_cvar(Cvar::number("sv_gravity", 800.0, "A number.").within(-10.0..=1000.0));
    console.add_cvar(Cvar::switch("sv_cheats", false, "A switch."));
    console.add_cvar(Cvar::text("sv_password", "", "A secret.").with(Flags::PROTECTED));
    console
}

fn run(file: &[u8]) {
    let text = text_file::decode(file);
    let mut console = console();
    let values = |console: &Console<()>| {
        ["hostname", "sv_gravity", "sv_cheats"]
            .map(|name| console.cvars()[name].as_str().to_owned())
    };
    let untouched = values(&console);
    for source in [Source::Client(1), Source::Terminal] {
        let is_client = source == Source::Client(1);
        _ = console.submit(&text, source);
        for _ in 0..3 {
            console.run(&mut ());
            console.next_pass();
        }
        assert!(!is_client || values(&console) == untouched);
        assert!(console.cvars()["sv_gravity"].as_f32().abs() <= 1000.0);
        let output = console.take_output();
        assert!(!output.contains(['\x1b', '\x07', '\0']), "{output:?}");
    }
    let (start, _) = console.complete(&(), &text);
    assert!(text.is_char_boundary(start));

    _ = Launch::parse(text.split(' '));
    let mut cycle = MapCycle::default();
    cycle.update(&text, "arena");
    cycle.advance(|name| (name == "plains").then_some(()));
}

fn seeds() -> Vec<Vec<u8>> {
    let config = "hostname \"a;b\" // note\r\nalias go \"echo 1; wait 2; toggle sv_cheats\"; go\n\
                  incrementvar sv_gravity 0 900 50; sv_password x; sv_password; exec nested";
    let notepad = [0xfeff].into_iter().chain(config.encode_utf16()).flat_map(u16::to_le_bytes);
    let launch =
        "-port 27015 --maxplayers=9 -ip 0 -tickrate 66 +map arena +sv_setsteamaccount +wait";
    let mut seeds =
        vec![config.into(), notepad.collect(), launch.into(), "arena\nplains // x\n".into()];
    seeds.extend(
        console().entries().iter().map(|entry| format!("{} sv_gravity 1", entry.name).into()),
    );
    seeds
}
