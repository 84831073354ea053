//! Configs from real servers, as they are and as other editors would save them.

use std::collections::BTreeMap;
use std::fs;

use headwater_testkit::data::shared_data;
use headwater_testkit::process::ServerProcess;

use crate::game_dir::Install;

/// A last line with letters beyond ASCII, and no line feed after it.
const LAST_LINE: &str = "\nsv_contact \"Zoë's café\"";

/// Each config, with values that were read off it.
const CONFIGS: [(&str, &[(&str, &str)]); 6] = [
    ("css-bhop-crlf", &[("sv_airaccelerate", "100"), ("sv_tags", "bhop,bunny,bunnyhop")]),
    ("css-docker", &[("sv_stopspeed", "75"), ("sv_maxrate", "50000"), ("mp_timelimit", "25")]),
    (
        "gmod-darkrp",
        &[("sv_downloadurl", "http://fastdl.example.com/server"), ("sv_timeout", "120")],
    ),
    ("hl2dm-lanparty", &[("hostname", "Laclede's LAN HL2DM Freeplay"), ("mp_fraglimit", "40")]),
    ("tf2-docker", &[("hostname", "{{SERVER_HOSTNAME}}"), ("sv_region", "-1")]),
    ("tf2-linuxgsm", &[("rcon_password", "ADMINPASSWORD"), ("sv_logbans", "1")]),
];

pub fn as_editors_save(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let unix = text.replace("\r\n", "\n");
    let windows = unix.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    let shout = |line: &str| match line.split_once(' ') {
        Some((name, rest)) => format!("{}\t{rest}\n", name.to_uppercase()),
        None => line.to_uppercase() + "\n",
    };
    vec![
        ("as it is", text.into()),
        ("CR", unix.replace('\n', "\r").into()),
        ("UTF-8 with a mark", marked.clone().into()),
        ("UTF-16", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16, big-endian", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("Latin-1", windows.chars().map(|c| u8::try_from(c).unwrap()).collect()),
        ("upper case and tabs", unix.lines().map(shout).collect::<String>().into()),
    ]
}

/// The last value given to each name, read without the console's own tokeniser.
fn assignments(text: &str) -> BTreeMap<String, String> {
    let assignment = |line: &str| {
        let (name, rest) = line.trim().split_once([' ', '\t'])?;
        let value = match rest.trim().strip_prefix('"') {
            Some(quoted) => quoted.split(" //").next()?.trim().strip_suffix('"')?,
            None => rest.split("//").next()?.trim(),
        };
        (!name.starts_with("//")).then(|| (name.to_lowercase(), value.to_owned()))
    };
    text.lines().filter_map(assignment).collect()
}

/// Every cvar's value, asked for by name as tools do.
fn values(server: &mut ServerProcess) -> BTreeMap<String, String> {
    let list = server.command("cvarlist");
    let cvars = list.lines().filter(|row| row.contains(" : ") && !row.contains(" : cmd "));
    let names: Vec<_> = cvars.filter_map(|row| row.split(' ').next()).collect();
    let answer = |line: &str| {
        let (name, rest) = line.strip_prefix('"')?.split_once("\" = \"")?;
        let rest = rest.split(" ( def. ").next()?;
        Some((name.to_owned(), rest[..rest.rfind('"')?].to_owned()))
    };
    server.command(&names.join(";")).lines().filter_map(answer).collect()
}

#[test]
fn every_server_config_runs_to_its_end_with_the_right_values() {
    let Some(data) = shared_data() else { return };
    for (config, spot_checks) in CONFIGS {
        let text = fs::read_to_string(data.join(format!("cfg/{config}.server.cfg"))).unwrap();
        let text = text + LAST_LINE;
        let mut as_it_is = None;
        for (form, bytes) in as_editors_save(&text) {
            let install = Install::with(&[]);
            install.save("cfg/server.cfg", bytes);
            let mut server = ServerProcess::start(&["-game", install.as_str()]);
            let start_up = &server.process.transcript;
            let mut problems = start_up.lines().filter(|line| line.contains("(cfg/server.cfg:"));
            assert!(
                problems.all(|line| line.starts_with("Unknown command")),
                "{config}, {form}: {start_up}"
            );
            let values = values(&mut server);
            assert_eq!(&values, as_it_is.get_or_insert(values.clone()), "{config}, {form}");
        }

        let values = as_it_is.unwrap();
        for (name, value) in spot_checks.iter().chain(&[("sv_contact", "Zoë's café")]) {
            assert_eq!(values[*name], *value, "{config}: {name}");
        }
        let mut known = assignments(&text);
        known.retain(|name, value| {
            values.contains_key(name) && (name != "hostname" || !value.is_empty())
        });
        assert!(known.len() >= 8, "{config}: {known:?}");
        for (name, value) in known {
            assert_eq!(values[&name], value, "{config}: {name}");
        }
    }
}

#[test]
fn ban_files_load_in_every_form() {
    let Some(data) = shared_data() else { return };
    for (file, list, expected) in [
        ("tf2-community.banned_user.cfg", "listid", "ID filter list: 20 entries"),
        ("gmod-darkrp.banned_user.cfg", "listid", "ID filter list: 1 entry"),
        ("tf2-ff2.banned_ip.cfg", "listip", "IP filter list: 1 entry"),
    ] {
        let text = fs::read_to_string(data.join("cfg").join(file)).unwrap();
        for (form, bytes) in as_editors_save(&text) {
            let install = Install::with(&[]);
            install.save("cfg/server.cfg", bytes);
            let listed = ServerProcess::start(&["-game", install.as_str()]).command(list);
            assert!(listed.starts_with(expected), "{file}, {form}: {listed}");
        }
    }
}

#[test]
fn a_stock_valve_rc_runs_autoexec_and_then_the_launch_line_once() {
    let Some(data) = shared_data() else { return };
    for (form, bytes) in
        as_editors_save(&fs::read_to_string(data.join("cfg/gmod.valve.rc")).unwrap())
    {
        let install = Install::with(&[("cfg/autoexec.cfg", "echo step 1")]);
        install.save("cfg/valve.rc", bytes);
        let transcript =
            ServerProcess::start(&["-game", install.as_str(), "+echo", "step 2"]).quit();
        let steps: Vec<_> = transcript.lines().filter(|line| line.starts_with("step")).collect();
        assert_eq!(steps, ["step 1 ", "step 2 "], "{form}");
        assert!(transcript.to_lowercase().contains("'network.cfg' not present"), "{form}");
    }
}
