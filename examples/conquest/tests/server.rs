//! The game on a real server, under a C program that has its movement.

use std::process::Command;

use headwater::Server;
use headwater_testkit::process::http_get;

use super::*;

#[test]
fn a_c_client_predicts_a_sprint_and_buys_by_request() {
    let dir = TempDir::new().unwrap();
    let builder =
        Server::builder(Conquest::new(dir.path().join("conquest.db"))).ip([127, 0, 0, 1]).port(0);
    let server = builder.metrics(([127, 0, 0, 1], 0).into()).start().unwrap();
    // Cargo builds a dependency's shared library into `deps`, which is beside `examples`.
    let libraries = std::env::current_exe().unwrap().parent().unwrap().with_file_name("deps");
    let program = dir.path().join("sprint");
    let mut cc = Command::new("cc");
    cc.current_dir(env!("CARGO_MANIFEST_DIR")).args([
        "-Wall",
        "-Wextra",
        "-Werror",
        "-Icrates/client-c/include",
    ]);
    cc.args(["examples/conquest/tests/sprint.c", "-lconquest_client", "-L"]).arg(&libraries);
    assert!(cc.arg("-o").arg(&program).status().unwrap().success());

    let port = server.local_addr().port().to_string();
    let output =
        Command::new(program).env("LD_LIBRARY_PATH", libraries).arg(port).output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "predicted 512, credits 50, door 12\n",
        "{output:?}"
    );
    let (_, metrics) = http_get(server.metrics_addr().unwrap(), "/metrics");
    assert!(metrics.contains("\nheadwater_game_captures_total 0"), "{metrics}");
    server.stop().unwrap();
}
