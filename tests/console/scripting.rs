//! The console by itself, with a context that only records.

use std::fs;

use headwater::unstable::console::{
    Busy, Call, Command, Console, Cvar, Flags, GameDir, MAX_JOBS, Source,
};
use tempfile::TempDir;

struct ConsoleRig {
    console: Console<Vec<Source>>,
    /// The source of each `mark` that ran.
    marks: Vec<Source>,
    dir: TempDir,
}

fn rcon(port: u16) -> Source {
    Source::Rcon(([127, 0, 0, 1], port).into())
}

impl ConsoleRig {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        fs::create_dir_all(dir.path().join("game/cfg/sub")).unwrap();
        let mut console = Console::new(GameDir::new(dir.path().join("game")));
        console.add_cvar(Cvar::text("hostname", "", "The name."));
        console.add_cvar(Cvar::text("secret", "", "A password.").with(Flags::PROTECTED));
        console
            .add_cvar(Cvar::number("gravity", 800, "Pull.").within(0..=1000).with(Flags::NOTIFY));
        console.add_cvar(Cvar::switch("sv_cheats", false, "Cheats.").with(Flags::CLIENT));
        console.add_cvar(Cvar::number("reach", 1, "A cheat.").with(Flags::CHEAT));
        console.add_cvar(Cvar::number("probe", 0, "For developers.").with(Flags::DEVELOPMENT));
        let mark = |marks: &mut Vec<Source>, call: &mut Call| {
            marks.push(call.source);
            Ok(())
        };
        console.add_command(Command::new("mark", "Records its source.", mark).with(Flags::CLIENT));
        let slow = Command::new("slow WHAT", "Is answered later.", |_, call| {
            call.suspend();
            Ok(())
        });
        console
            .add_command(slow.completing(|_| vec!["Apple".into(), "apricot".into(), "b".into()]));
        Self { console, marks: Vec::new(), dir }
    }

    fn save(&self, name: &str, text: &str) {
        fs::write(self.dir.path().join("game/cfg").join(name), text).unwrap();
    }

    fn run(&mut self, text: &str) -> String {
        self.console.submit(text, Source::Terminal).unwrap();
        self.go_on()
    }

    fn go_on(&mut self) -> String {
        self.console.run(&mut self.marks);
        self.console.take_output()
    }

    fn pass(&mut self) -> String {
        self.console.next_pass();
        self.go_on()
    }

    fn ask(&mut self, text: &str, source: Source) -> Option<String> {
        self.console.submit(text, source).unwrap();
        assert_eq!(self.go_on(), "", "a remote text prints nothing on the console");
        self.console.poll_reply().map(|reply| reply.text)
    }

    fn value(&self, cvar: &str) -> &str {
        self.console.cvars()[cvar].as_str()
    }
}

#[test]
fn a_cvar_prints_in_the_form_that_tools_match() {
    let mut rig = ConsoleRig::new();
    assert_eq!(rig.run("hostname"), "\"hostname\" = \"\"\n - The name.\n");
    assert_eq!(
        rig.run("GRAVITY 1.0; Gravity"),
        "\"gravity\" = \"1.0\" ( def. \"800\" ) min. 0.000000 max. 1000.000000\n notify\n - Pull.\n"
    );
}

#[test]
fn a_bad_value_names_its_file_and_line_and_the_rest_runs() {
    let mut rig = ConsoleRig::new();
    let long = "x".repeat(600);
    rig.save(
        "a.cfg",
        &format!("gravity 5\n\ngravity heavy\ngravty 1\nhostname {long}\nreach 2\nmark"),
    );
    assert_eq!(
        rig.run("exec a"),
        "gravity is unchanged: \"heavy\" is not a number (cfg/a.cfg:3)\n\
         Unknown command \"gravty\". Did you mean \"gravity\"? (cfg/a.cfg:4)\n\
         Skipped \"hostname\": a command is at most 510 bytes (cfg/a.cfg:5)\n\
         Can't use reach unless sv_cheats is 1 (cfg/a.cfg:6)\n"
    );
    assert_eq!((rig.value("gravity"), rig.marks.len()), ("5", 1));
}

#[test]
fn numbers_are_read_leniently_but_never_silently_changed() {
    let mut rig = ConsoleRig::new();
    for (typed, stored, remark) in [
        (".01", ".01", ""),
        ("1e2", "1e2", ""),
        ("0,5", "0", "is not a plain number; using 0"),
        ("600 # heavy", "600", "is not a plain number; using 600"),
        ("-3", "0", "is out of range; using 0"),
        ("99999", "1000", "is out of range; using 1000"),
        ("nan", "1000", "is not a number"),
        ("inf", "1000", "is not a number"),
        ("1e999", "1000", "is not a number"),
    ] {
        let printed = rig.run(&format!("gravity {typed}"));
        assert_eq!(rig.value("gravity"), stored, "{typed}");
        assert!(printed.contains(remark) && printed.is_empty() == remark.is_empty(), "{printed}");
    }
}

#[test]
fn habits_from_other_formats_get_a_hint() {
    let mut rig = ConsoleRig::new();
    assert_eq!(rig.run("# gravity 1"), "Unknown command \"#\". A comment starts with //\n");
    assert!(rig.run("secret “hunter2”").contains("curly quotes are part of the value"));
}

#[test]
fn exec_runs_a_file_before_what_follows_it() {
    let mut rig = ConsoleRig::new();
    rig.save("Outer.CFG", "echo 1; exec sub\\inner; echo 3");
    rig.save("sub/inner.cfg", "echo 2; mark");
    assert_eq!(rig.run("exec outer; echo 4; mark"), "1 \n2 \n3 \n4 \n");
    assert_eq!(rig.marks, [Source::Cfg, Source::Terminal]);
    assert_eq!(rig.run("exec gone.cfg"), "'gone.cfg' not present; not executing.\n");
}

#[test]
fn exec_stays_inside_the_game_directory() {
    let mut rig = ConsoleRig::new();
    let outside = rig.dir.path().join("outside.cfg");
    fs::write(&outside, "mark").unwrap();
    for path in [outside.to_str().unwrap(), "../../outside", "sub\\..\\..\\..\\outside", "C:\\x"] {
        let printed = rig.run(&format!("exec {path}"));
        assert!(printed.contains("outside the game directory"), "{path}: {printed}");
    }
    assert_eq!(rig.marks, []);
    fs::create_dir(rig.dir.path().join("game/cfg/folder.cfg")).unwrap();
    assert!(rig.run("exec folder").contains("not a regular file"));
    rig.save("huge.cfg", &" ".repeat(9 << 20));
    assert!(rig.run("exec huge").contains("larger than 8 MiB"));
}

#[test]
fn recursion_is_refused_and_the_rest_goes_on() {
    let mut rig = ConsoleRig::new();
    rig.save("a.cfg", "exec b\necho a");
    rig.save("b.cfg", "echo b\nexec a");
    let printed = rig.run("exec a");
    assert_eq!(printed, "b \nNot running cfg/a.cfg: it is recursive (cfg/b.cfg:2)\na \n");
    let printed = rig.run("alias x \"mark; x\"; x; echo end");
    assert_eq!(printed, "Not running the alias \"x\": it is recursive\nend \n");
    assert_eq!(rig.marks.len(), 1);
}

#[test]
fn aliases_that_multiply_or_nest_without_recursion_are_stopped() {
    let mut rig = ConsoleRig::new();
    for level in 0..30 {
        rig.run(&format!("alias a{level} \"a{next}; a{next}\"", next = level + 1));
    }
    assert!(rig.run("alias a30 mark; a0").contains("too many aliases and configs"));
    for level in 0..40 {
        rig.run(&format!("alias b{level} b{}", level + 1));
    }
    assert!(rig.run("b0").contains("nest more than 32 deep"));
}

#[test]
fn an_alias_hides_a_command_from_everybody() {
    let mut rig = ConsoleRig::new();
    assert_eq!(rig.run("alias MARK echo disabled; mark"), "disabled \n");
    assert_eq!(rig.ask("mark", Source::Client(2)).unwrap(), "Unknown command \"mark\"\n");
    assert_eq!(rig.run("alias"), "Current alias commands:\nmark : echo disabled\n");
}

#[test]
fn wait_delays_only_the_rest_of_its_own_text() {
    let mut rig = ConsoleRig::new();
    assert_eq!(rig.run("echo 1; wait 2; echo 3"), "1 \n");
    assert_eq!(rig.run("echo 2"), "2 \n");
    assert_eq!([rig.pass(), rig.pass()], ["", "3 \n"]);
}

#[test]
fn an_alias_that_waits_may_call_itself_for_ever() {
    let mut rig = ConsoleRig::new();
    rig.run("alias beat \"mark; wait; beat\"; beat");
    assert!((0..1000).all(|_| rig.pass().is_empty()));
    assert_eq!(rig.marks.len(), 1001);
    rig.run("alias beat \"\"");
    rig.pass();
    assert_eq!(rig.console.unfinished(), 0);
}

#[test]
fn a_suspended_text_holds_up_its_own_source_and_no_other() {
    let mut rig = ConsoleRig::new();
    let slow = rig.console.submit("echo before; slow; echo after", rcon(1)).unwrap();
    assert_eq!(rig.ask("echo next", rcon(1)), None);
    assert_eq!(rig.ask("echo other", rcon(2)).unwrap(), "other \n");
    rig.console.resume(slow, "answer");
    rig.go_on();
    let replies: Vec<_> = std::iter::from_fn(|| rig.console.poll_reply()).map(|r| r.text).collect();
    assert_eq!(replies, ["before \nanswer\nafter \n", "next \n"]);
}

#[test]
fn a_full_buffer_refuses_more_until_a_text_ends() {
    let mut rig = ConsoleRig::new();
    let jobs: Vec<_> = (0..MAX_JOBS).map(|_| rig.console.submit("wait 9", rcon(1))).collect();
    assert_eq!(rig.console.submit("mark", rcon(2)), Err(Busy));
    rig.console.cancel(jobs[0].unwrap());
    assert_eq!(rig.ask("mark", rcon(2)).unwrap(), "");
}

#[test]
fn a_player_reaches_only_what_is_marked_for_clients() {
    let mut rig = ConsoleRig::new();
    let mut ask = |text| rig.ask(text, Source::Client(7)).unwrap();
    assert_eq!(ask("mark; hostname mine\nhostname mine"), "");
    assert_eq!(ask("secret"), "Unknown command \"secret\"\n");
    assert_eq!(ask("secrett"), "Unknown command \"secrett\"\n");
    assert_eq!(ask("exec a"), "Unknown command \"exec\"\n");
    assert_eq!(ask("sv_cheats 1"), "\"sv_cheats\" = \"0\"\n");
    assert_eq!((rig.value("hostname"), rig.value("sv_cheats")), ("", "0"));
    assert_eq!(rig.marks, [Source::Client(7)]);
}

#[test]
fn cheat_and_development_cvars_need_their_switch() {
    let mut rig = ConsoleRig::new();
    assert!(rig.run("toggle reach").contains("unless sv_cheats"));
    rig.run("sv_cheats 1; reach 5");
    assert_eq!(rig.value("reach"), "5");
    rig.run("sv_cheats 0");
    assert_eq!(rig.value("reach"), "1");
    assert!(rig.run("probe 1").contains("unless developer"));
    assert!(!rig.run("cvarlist").contains("probe"));
    assert!(rig.run("developer 1; probe 1; cvarlist pro").starts_with("probe "));
    assert_eq!(rig.value("probe"), "1");
}

#[test]
fn toggle_and_incrementvar_wrap() {
    let mut rig = ConsoleRig::new();
    let mut after = |text, times| {
        let step = |_| {
            rig.run(text);
            rig.value("gravity").to_owned()
        };
        (0..times).map(step).collect::<Vec<_>>()
    };
    assert_eq!(after("toggle gravity 5 6 7", 4), ["5", "6", "7", "5"]);
    assert_eq!(after("toggle gravity", 3), ["0", "1", "0"]);
    assert_eq!(after("incrementvar gravity 0 0.3 0.1", 4), ["0.1", "0.2", "0.3", "0"]);
    assert_eq!(after("incrementvar gravity 0 2 -1", 2), ["2", "1"]);
}

#[test]
fn listings_find_things_and_keep_secrets() {
    let mut rig = ConsoleRig::new();
    let printed = rig.run("secret hunter2; gravity 1; differences; find PASSWORD; cvarlist");
    assert!(printed.starts_with("\"gravity\" = \"1\" ( def. \"800\" )\n\"secret\" = \"***"));
    assert!(printed.contains("A password.\n1 total") && !printed.contains("hunter2"), "{printed}");
    assert_eq!(rig.run("help slow"), "slow WHAT\n - Is answered later.\n");
    assert!(rig.run("version").starts_with("Protocol version 24\n"));
}

#[test]
fn terminal_escapes_reach_neither_output_nor_values() {
    let mut rig = ConsoleRig::new();
    assert_eq!(rig.run("echo \"\x1b[2Jx\u{9b}\u{202e}\"; hostname \"a\x07b\""), "[2Jx \n");
    assert_eq!(rig.value("hostname"), "ab");
}

#[test]
fn tab_completes_names_and_arguments() {
    let rig = ConsoleRig::new();
    rig.save("server.cfg", "");
    let complete = |line| rig.console.complete(&rig.marks, line);
    assert_eq!(complete("echo; HOST"), (6, vec!["hostname".into()]));
    assert_eq!(complete("slow  ap"), (6, vec!["Apple".into(), "apricot".into()]));
    assert_eq!(complete("exec s"), (5, vec!["server".into()]));
    assert_eq!(complete("help gr"), (5, vec!["gravity".into()]));
    assert_eq!(complete("sv_cheats "), (10, vec!["0".into(), "1".into()]));
}

#[test]
fn no_soup_of_commands_panics_or_runs_away() {
    let pieces = [
        "alias",
        "a",
        "b",
        "exec",
        "toggle",
        "incrementvar",
        "gravity",
        "wait",
        "help",
        "find",
        "\"",
        ";",
        "//",
        "\n",
        ":",
        "é",
        "\u{a0}",
        "-1e38",
        "0",
        "4294967296",
        "stuffcmds",
        "echo",
    ];
    let mut rig = ConsoleRig::new();
    rig.save("a.cfg", "a; b; exec a");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let piece =
            |_| [*random.choice(&pieces).unwrap(), if random.bool() { " " } else { "" }].concat();
        let text: String = (0..12).map(piece).collect();
        rig.console.complete(&rig.marks, &text);
        let job = rig.console.submit(&text, Source::Terminal).unwrap();
        rig.go_on();
        rig.pass();
        rig.console.cancel(job);
        assert!((0.0..=1000.0).contains(&rig.console.cvars()["gravity"].as_f64()), "{text}");
    }
}
