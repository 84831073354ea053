//! The page that `scripts/build-web` has built: in a real browser, and its wasm on a virtual clock.

mod prediction;

use std::process::{Command, Stdio};

use headwater_testkit::tools::{in_own_network, in_project, is_installed};
use headwater_testkit::vbsp::Vbsp;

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
        || !in_own_network("ip link set lo up mtu 1280 && ip address add 198.18.0.1/32 dev lo")
    {
        return;
    }
    let game = tempfile::tempdir().unwrap();
    std::fs::create_dir(game.path().join("maps")).unwrap();
    std::fs::write(game.path().join("maps/yard.bsp"), Vbsp::sample().packed()).unwrap();
    let programs = std::path::Path::new(env!("CARGO_BIN_EXE_headwater")).parent().unwrap();
    tests.env("HEADWATER_BIN", programs).env("HEADWATER_GAME", game.path()).stdin(Stdio::null());
    let output = tests.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success() && stdout.contains(" fail 0"), "{stdout}{stderr}");
}
