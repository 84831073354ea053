//! The page that `scripts/build-web` has built: in a real browser, and its wasm on a virtual clock.

mod prediction;

use std::path::Path;
use std::process::{Command, Stdio};

use headwater_testkit::process::{Process, eventually, http_get};
use headwater_testkit::tools::{in_own_network, in_project, is_installed};
use headwater_testkit::vbsp::Vbsp;
use rustix::process::Signal;

/// The rule for local addresses moves back, so that a test can put one before it.
const NETWORK: &str = "ip link set lo up mtu 1280 && ip address add 198.18.0.1/32 dev lo \
                       && ip rule add priority 9 lookup local && ip rule delete priority 0";

fn programs() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_headwater")).parent().unwrap()
}

/// Runs a TypeScript file of `web/tests`. `None` if the test has to be skipped.
fn script(name: &str) -> Option<Command> {
    let mut is_built = Command::new("test");
    is_built.arg("-f").arg(in_project("web/dist/index.html"));
    is_installed("The built page", &mut is_built).then(|| {
        let mut node = Command::new("node");
        node.current_dir(in_project("web")).args(["--import", "tsx", &format!("tests/{name}")]);
        node
    })
}

#[test]
fn the_page_plays_in_chromium_at_an_mtu_of_1280() {
    let Some(mut tests) = script("page.test.ts") else { return };
    if !is_installed("Chromium", Command::new("chromium").arg("--version"))
        || !in_own_network(NETWORK)
    {
        return;
    }
    let game = tempfile::tempdir().unwrap();
    std::fs::create_dir(game.path().join("maps")).unwrap();
    std::fs::write(game.path().join("maps/yard.bsp"), Vbsp::sample().packed()).unwrap();
    tests.env("HEADWATER_BIN", programs()).env("HEADWATER_GAME", game.path()).stdin(Stdio::null());
    let output = tests.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success() && stdout.contains(" fail 0"), "{stdout}{stderr}");
}

#[test]
fn the_play_script_prints_a_link_with_bots_behind_it_and_stops_all() {
    if script("page.test.ts").is_none() {
        return;
    }
    let endings: [fn(&mut Process); 2] =
        [|play| play.signal(Signal::TERM), |play| play.send("quit")];
    for end in endings {
        let mut command = Command::new(in_project("scripts/play"));
        command.args(["--bots", "20", "--listen", "127.0.0.1:0", "--bin"]).arg(programs());
        let mut play = Process::spawn(command);
        let gateway = play.expect("Play at http").split('/').nth(2).unwrap().parse().unwrap();
        assert!(http_get(gateway, "/").1.contains("<title>Headwater"));
        eventually("the bots have joined", || {
            play.send("status");
            play.expect("players :").contains(" 20 humans").then_some(())
        });
        end(&mut play);
        assert!(play.wait().success(), "{}", play.transcript);
        assert!(std::net::TcpStream::connect(gateway).is_err());
    }
}
