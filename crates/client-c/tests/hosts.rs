//! The library under programs in C and C#, against the real server.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use headwater_c::types::{HwCommand, HwPose, HwPrediction, HwRay, HwStatus, HwTrace, HwTriangle};
use headwater_client::{Config, UdpClient, Vec3};
use headwater_testkit::process::{Process, ServerProcess, eventually};
use headwater_testkit::tools::is_installed;
use tempfile::TempDir;

const HERE: &str = env!("CARGO_MANIFEST_DIR");

/// Cargo puts the shared library beside the test program.
fn library_dir() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().to_owned()
}

fn build(compiler: &mut Command) {
    let output = compiler.current_dir(HERE).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn c_program(dir: &TempDir, source: &str) -> Command {
    let program = dir.path().join("program");
    let mut cc = Command::new("cc");
    cc.args("-Wall -Wextra -Wpedantic -Werror -Iinclude -L".split(' ')).arg(library_dir());
    build(cc.args([source, "-lheadwater_c", "-lm", "-o"]).arg(&program));
    Command::new(program)
}

fn csharp_program(dir: &TempDir, source: &str) -> Option<Command> {
    is_installed("Mono", Command::new("mcs").arg("--version")).then(|| {
        let program = dir.path().join("program.exe");
        let mut mcs = Command::new("mcs");
        mcs.args(["-warn:4", "-warnaserror", "csharp/Headwater.cs", source]);
        build(mcs.arg(format!("-out:{}", program.display())));
        let mut mono = Command::new("mono");
        mono.arg(program);
        mono
    })
}

fn start(mut program: Command, server: &ServerProcess) -> Process {
    program.env("LD_LIBRARY_PATH", library_dir()).env("LC_ALL", "C.UTF-8");
    program.args(["127.0.0.1", &server.address.port().to_string()]);
    Process::spawn(program)
}

/// A few spawn points face a wall, so it may take another try to get far.
fn walks_and_sees_the_others(program: &Command) {
    let again = || {
        let mut copy = Command::new(program.get_program());
        copy.args(program.get_args());
        copy
    };
    assert!((0..6).any(|_| distance_walked(again()) > 200.0));
}

/// Both examples walk for two seconds, and print who is in view.
fn distance_walked(program: Command) -> f32 {
    let server = ServerProcess::start(&["+sv_cheats", "1"]);
    let mut other = UdpClient::connect(&server.address.to_string(), Config::new("Zoë")).unwrap();
    other.send_command("setpos 100 -200 65").unwrap();
    let mut walker = start(program, &server);
    let mut path = Vec::<Vec3>::new();
    eventually("the walker has come and gone", || {
        other.wait(Duration::from_millis(10)).unwrap();
        let seen = other.world().players().nth(1).map(|player| player.origin().unwrap());
        path.extend(seen);
        (seen.is_none() && !path.is_empty()).then_some(())
    });
    assert!(walker.wait().success(), "{}", walker.transcript);

    let place = |name: &str| {
        let rest = walker.transcript.lines().find_map(|line| line.strip_prefix(name));
        let numbers = rest.expect(&walker.transcript).split(' ').filter_map(|it| it.parse().ok());
        Vec3::from_slice(&numbers.collect::<Vec<_>>())
    };
    assert!(place("Zoë is at").abs_diff_eq(Vec3::new(100.0, -200.0, 64.5), 0.6));
    assert!(place("walker is at").distance(path[path.len() - 1]) < 200.0, "{path:?}");
    place("walker is at").distance(path[0])
}

#[test]
fn the_c_example_plays() {
    let dir = TempDir::new().unwrap();
    walks_and_sees_the_others(&c_program(&dir, "examples/walk.c"));
}

#[test]
fn the_csharp_example_plays() {
    let dir = TempDir::new().unwrap();
    let Some(program) = csharp_program(&dir, "examples/Walk.cs") else { return };
    walks_and_sees_the_others(&program);
}

#[test]
fn null_stale_and_wrong_arguments_give_error_codes() {
    let (dir, server) = (TempDir::new().unwrap(), ServerProcess::start(&[]));
    let mut program = start(c_program(&dir, "tests/misuse.c"), &server);
    assert!(program.wait().success(), "{}", program.transcript);

    let Some(program) = csharp_program(&dir, "tests/Misuse.cs") else { return };
    let mut program = start(program, &server);
    assert!(program.wait().success(), "{}", program.transcript);
    let sizes = [
        size_of::<HwCommand>(),
        size_of::<HwStatus>(),
        size_of::<HwPrediction>(),
        size_of::<HwPose>(),
        size_of::<HwRay>(),
        size_of::<HwTrace>(),
        size_of::<HwTriangle>(),
    ];
    assert_eq!(program.transcript, sizes.map(|size| format!("{size} ")).concat() + "\n");
}

#[test]
fn the_header_is_as_generated_and_each_function_is_bound_and_tried() {
    let here = Path::new(HERE);
    let config = cbindgen::Config::from_file(here.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(here.join("src/lib.rs"));
    let mut header = Vec::new();
    builder.generate().unwrap().write(&mut header);
    let (header, path) = (String::from_utf8(header).unwrap(), here.join("include/headwater.h"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &header).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == header, "run this with UPDATE_DOCS=1");

    let declarations = header.lines().filter(|line| !line.starts_with("//"));
    let functions: Vec<_> = declarations
        .filter_map(|line| Some(line.split_once(" hw_")?.1.split_once('(')?.0))
        .collect();
    assert!(functions.len() > 30);
    for user in [include_str!("../csharp/Headwater.cs"), include_str!("misuse.c")] {
        let is_missing = |name: &&&str| !user.contains(&format!("hw_{name}("));
        assert_eq!(functions.iter().find(is_missing), None);
    }
}
