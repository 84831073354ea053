//! The reference in `docs/console.md` is generated from what the real server has registered.

use std::collections::BTreeMap;
use std::fs;

use headwater::unstable::console::{ACCEPTED_OPTIONS, OPTIONS};
use headwater_testkit::process::ServerProcess;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/console.md");
const MARKER: &str = "<!-- Generated from the registry by tests/console/reference.rs. -->\n";

/// One answer of `help`.
struct Entry {
    /// A command's usage, or a cvar's `"name" = "value"` line.
    head: String,
    flags: String,
    help: String,
}

fn registry() -> Vec<(String, Entry)> {
    let mut server = ServerProcess::start(&["+developer", "1"]);
    let list = server.command("cvarlist");
    let names: Vec<_> =
        list.lines().filter_map(|row| Some(row.split_once(" : ")?.0.trim())).collect();
    let answers =
        server.command(&names.iter().flat_map(|name| ["help ", name, "\n"]).collect::<String>());
    let mut lines = answers.lines();
    let entry = |name: &&str| {
        let (head, second) = (lines.next().unwrap(), lines.next().unwrap());
        let (flags, help) =
            if second.starts_with(" - ") { ("", second) } else { (second, lines.next().unwrap()) };
        (
            name.to_string(),
            Entry { head: head.into(), flags: flags.trim().into(), help: help[3..].into() },
        )
    };
    names.iter().map(entry).collect()
}

/// The default and the range in a cvar's line; `None` for a command.
fn default_and_range(head: &str) -> Option<(&str, String)> {
    let after = |label| Some(head.split_once(label)?.1);
    let default = after("( def. \"").or(after("\" = \""))?.split('"').next()?;
    let bound = |label| after(label)?.split(' ').next()?.parse::<f64>().ok();
    let range = match (bound(" min. "), bound(" max. ")) {
        (Some(min), Some(max)) => format!("{min} to {max}"),
        (Some(min), None) => format!("from {min}"),
        (None, _) => String::new(),
    };
    Some((default, range))
}

fn row(cells: &[&str]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

fn section(title: &str, columns: &[&str]) -> String {
    format!("\n## {title}\n\n{}|{}\n", row(columns), "---|".repeat(columns.len()))
}

fn reference() -> String {
    let mut options = section("Options", &["Option", "Meaning"]);
    options.extend(OPTIONS.iter().map(|(usage, meaning)| row(&[&format!("`-{usage}`"), meaning])));
    options += &format!("\nAccepted without effect: `-{}`.\n", ACCEPTED_OPTIONS.join("`, `-"));

    let mut commands = section("Commands", &["Command", "Flags", "Meaning"]);
    let mut cvars = section("Cvars", &["Cvar", "Default", "Range", "Flags", "Meaning"]);
    let mut by_reason = BTreeMap::<String, Vec<String>>::new();
    for (name, Entry { head, flags, help }) in registry() {
        let name = format!("`{name}`");
        if flags.contains("ignored") {
            let reason = help.strip_prefix("Accepted and ignored: ").expect("its help says so");
            by_reason.entry(reason.into()).or_default().push(name);
        } else if let Some((default, range)) = default_and_range(&head) {
            cvars += &row(&[&name, default, &range, &flags, &help]);
        } else {
            commands += &row(&[&format!("`{head}`"), &flags, &help]);
        }
    }
    let mut ignored = section("Accepted and ignored", &["Names", "Because"]);
    ignored.extend(by_reason.iter().map(|(reason, names)| row(&[&names.join(", "), reason])));
    [options, commands, cvars, ignored].concat()
}

#[test]
fn the_reference_matches_the_registry() {
    let page = fs::read_to_string(PAGE).unwrap();
    let (manual, _) = page.split_once(MARKER).expect("the marker is in the page");
    let fresh = [manual, MARKER, &reference()].concat();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(PAGE, fresh).unwrap();
    }
    assert!(
        page == fresh,
        "docs/console.md is out of date. Run: UPDATE_DOCS=1 cargo test --test console reference"
    );
}
