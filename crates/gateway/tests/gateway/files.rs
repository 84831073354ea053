use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use headwater_testkit::process::{Process, TIMEOUT, binary, http_get};
use tempfile::TempDir;

use crate::rig::{Gateway, PAGE};
use crate::silent_server;

#[test]
fn it_serves_the_page_and_maps_and_nothing_else() {
    let (_socket, server) = silent_server();
    let gateway = Gateway::start(server, "");
    for file in [
        "Maps/Yard.BSP",
        "Maps/workshop/7/pit.bsp.bz2",
        "Maps/notes.txt",
        "custom/pack/maps/hall.glb",
        "Maps/cube.bin",
        "cfg/server.cfg",
        "secret.bsp",
    ] {
        let path = gateway.dir.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, file).unwrap();
    }
    fs::write(gateway.dir.path().join("Maps/cube.gltf"), r#"{"buffers":[{"uri":"cube.bin"}]}"#)
        .unwrap();
    for (path, body) in [
        ("/maps/hall", "custom/pack/maps/hall.glb"),
        ("/maps/cube", r#"{"buffers":[{"uri":"data:;base64,TWFwcy9jdWJlLmJpbg=="}]}"#),
        ("/", PAGE),
        ("/?name=Ann", PAGE),
        ("/maps/Yard", "Maps/Yard.BSP"),
        ("/maps/yard", "Maps/Yard.BSP"),
        ("/maps/workshop%2F7%2Fpit", "Maps/workshop/7/pit.bsp.bz2"),
    ] {
        assert_eq!(http_get(gateway.address, path), (200, body.to_owned()), "{path}");
    }
    for path in [
        "/maps/",
        "/maps/notes.txt",
        "/maps/notes.txt%00",
        "/maps/../secret",
        "/maps/..%2Fsecret",
        "/maps/..%5Csecret",
        "/../cfg/server.cfg",
        "/%2e%2e/cfg/server.cfg",
        "/cfg/server.cfg",
        "/metrics",
    ] {
        assert_eq!(http_get(gateway.address, path).0, 404, "{path}");
    }
}

#[test]
fn connections_that_ask_nothing_are_bounded_and_then_closed() {
    let (_socket, server) = silent_server();
    let gateway = Gateway::start(server, "--max-sessions-per-address 1");
    let idle: Vec<_> = (0..9).map(|_| TcpStream::connect(gateway.address).unwrap()).collect();
    for mut stream in idle {
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        let _ = stream.write_all(b"GET / HT");
        let ending = stream.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
        assert_ne!(ending, Err(std::io::ErrorKind::WouldBlock));
    }
    assert_eq!(gateway.metric(r#"refused_total{reason="connections""#), 1.0);
    assert_eq!(http_get(gateway.address, "/").0, 200);
}

#[test]
fn a_wrong_option_is_named() {
    let (_socket, server) = silent_server();
    let (taken, dir) = (Gateway::start(server, ""), TempDir::new().unwrap());
    fs::write(dir.path().join("index.html"), PAGE).unwrap();
    for (options, status, complaint) in [
        ("--listen 127.0.0.1:0", 1, "run scripts/build-web"),
        ("--listen 127.0.0.1:0 --web nowhere", 1, "--web nowhere has no index.html"),
        ("--listen 127.0.0.1:0 --web . --game nowhere", 1, "--game nowhere is not a directory"),
        (&format!("--listen {} --web .", taken.address), 1, "cannot listen on 127.0.0.1:"),
        ("--listen 8080", 2, "--listen <ADDR:PORT>"),
        ("--listen 127.0.0.1:0 --cert a.pem", 2, "--key <FILE>"),
    ] {
        let mut command = binary("headwater-gateway");
        command.current_dir(&dir).args(["--server", &server.to_string()]).args(options.split(' '));
        let mut process = Process::spawn(command);
        assert_eq!(process.wait().code(), Some(status), "{options}");
        assert!(process.transcript.contains(complaint), "{options}: {}", process.transcript);
    }
}
