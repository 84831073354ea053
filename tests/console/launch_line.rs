//! Launch lines, as srcds's launchers write them.

use std::net::Ipv4Addr;

use headwater::unstable::console::Launch;

/// Cuts at spaces; `''` is an empty argument.
pub fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(|word| word.replace("''", "")).collect()
}

fn parse(line: &str) -> Launch {
    Launch::parse(words(line)).unwrap()
}

#[test]
fn a_command_without_its_value_does_not_swallow_the_next() {
    let launch =
        parse("+sv_setsteamaccount +servercfgfile x.cfg +clientport '' -authkey '' +map m");
    let expected = ["sv_setsteamaccount", "servercfgfile x.cfg", "clientport \"\"", "map m"];
    assert_eq!(launch.commands, expected);
    assert_eq!(launch.notes, [""; 0]);
}

#[test]
fn options_have_every_spelling() {
    let plain = parse("-ip 0.0.0.0 -port 5 -maxplayers 24");
    assert_eq!(plain.ip, Some(Ipv4Addr::UNSPECIFIED.into()));
    assert_eq!((plain.port, plain.max_players), (Some(5), Some(24)));
    for line in
        ["+ip 0 +hostport 5 +MaxPlayers 24", "--ip=0 --port 5 -maxplayers 1 --maxplayers=24"]
    {
        assert_eq!(parse(line), plain, "{line}");
    }
    assert_eq!(Launch::parse(["-ip 0", "+port 5", "-maxplayers 24"]).unwrap(), plain);
    assert_eq!(parse("-ip [::1]").ip, "::1".parse().ok());
}

#[test]
fn negative_numbers_and_decorated_names_are_values() {
    let launch = parse("+sv_region -1 +map m setpos -1 -.5 +3 +hostname -=Clan=- -listen");
    assert_eq!(launch.commands, ["sv_region -1", "map m setpos -1 -.5 +3", "hostname -=Clan=-"]);
    assert!(launch.listen);
}

#[test]
fn a_value_never_becomes_a_second_command() {
    let launch = Launch::parse(["+hostname", "a; quit", "+url", "http://x/", "+say", "a\nquit"]);
    assert_eq!(
        launch.unwrap().commands,
        ["hostname \"a; quit\"", "url \"http://x/\"", "say a quit"]
    );
}

#[test]
fn what_is_passed_over_gets_one_line() {
    let launch = parse("stray -maxplayer 8 -frobnicate a b -port '' -tickrate 66");
    let expected = [
        "Ignoring \"stray\": options start with - and commands with +",
        "Unknown option \"-maxplayer\". Did you mean \"-maxplayers\"?",
        "Unknown option \"-frobnicate\"",
        "-port has no value, so is ignored",
    ];
    assert_eq!(launch.notes, expected);
    assert_eq!((launch.port, launch.tick_rate), (None, Some(66.0)));
}

#[test]
fn a_bad_value_is_an_error_that_says_what_to_give() {
    for (line, cure) in [
        ("-port 70000", "0 to 65535"),
        ("-port -1", "0 to 65535"),
        ("+maxplayers 0", "1 to 65535"),
        ("-tickrate nan", "10 to 1000"),
        ("-shards many", "1 to 256"),
        ("-ip 10.0.0.1:27015", "without a port"),
    ] {
        let error = Launch::parse(words(line)).unwrap_err().to_string();
        assert!(error.contains(cure) && error.contains(&words(line)[1]), "{error}");
    }
}
