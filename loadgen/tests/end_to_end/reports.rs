//! Saved reports, and what other programs make of them.

use std::fs;
use std::process::Command;

use headwater_testkit::process::{Process, ServerProcess};
use headwater_testkit::tools::{is_installed, python};
use serde_json::Value;
use tempfile::TempDir;

use crate::{BRIEF, Ended, Generator};

/// Written by the first release. Never regenerate it: add another when the format grows.
const SAVED: &str = include_str!("../fixtures/report-0.1.0.json");

/// Runs `loadgen report WORDS` where there are these files.
pub fn report(files: &[(&str, &[u8])], words: &str, code: i32) -> Ended {
    let dir = TempDir::new().unwrap();
    let mut command = headwater_testkit::process::loadgen(["report"]);
    for (name, bytes) in files {
        fs::write(dir.path().join(name), bytes).unwrap();
        command.arg(dir.path().join(name));
    }
    command.args(words.split_whitespace());
    Generator::from_command(command).exits_with(code)
}

fn saved() -> Value {
    serde_json::from_str(SAVED).unwrap()
}

#[track_caller]
fn assert_holds_all_of(new: &Value, old: &Value, path: &str) {
    match old.as_object() {
        Some(old) => old
            .iter()
            .for_each(|(key, old)| assert_holds_all_of(&new[key], old, &format!("{path}.{key}"))),
        None => assert_eq!(new, old, "{path}"),
    }
}

fn with_floats_only(json: Value) -> Value {
    match json {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.into_iter().map(with_floats_only).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, it)| (key, with_floats_only(it))).collect()
        }
        other => other,
    }
}

#[test]
fn a_report_goes_to_standard_output_alone() {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/report-0.1.0.json");
    let output =
        headwater_testkit::process::loadgen(["report", fixture, "--json", "-"]).output().unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["latency_ms"],
        saved()["latency_ms"]
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("Command latency"));
}

#[test]
fn a_report_of_the_first_release_gives_the_same_figures_however_it_was_saved() {
    let windows = format!("\u{feff}{}", SAVED.replace('\n', "\r\n"));
    let utf_16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    // The same histogram can be encoded in more than one way.
    let mut expected = saved();
    expected.as_object_mut().unwrap().remove("raw");
    let floats = with_floats_only(saved()).to_string();
    for bytes in [SAVED.as_bytes(), windows.as_bytes(), &utf_16, floats.as_bytes()] {
        assert_holds_all_of(&report(&[("old.json", bytes)], "", 0).json(), &expected, "");
    }
}

/// Never regenerate its file either.
#[test]
fn saved_repeats_with_stages_populations_and_metrics_give_the_same_figures() {
    let text = include_str!("../fixtures/report-repeats.json");
    let mut expected: Value = serde_json::from_str(text).unwrap();
    expected.as_object_mut().unwrap().remove("runs");
    let reopened = report(&[("old.json", text.as_bytes())], "--csv time.csv", 0);
    assert_holds_all_of(&reopened.json(), &expected, "");
    assert!(
        fs::read_to_string(reopened.path("time.csv")).unwrap().contains("\nrun 2,mobile,1.0,2.0,")
    );
}

#[test]
fn reports_are_compared_merged_and_judged() {
    let mut other = saved();
    other["raw"]["total"]["counters"]["bytes_down"] = 1.into();
    let other = other.to_string();
    let two = [("before.json", SAVED.as_bytes()), ("after.json", other.as_bytes())];
    let compared = report(&two, "", 0);
    assert!(
        compared.text.lines().any(|line| line.split_whitespace().eq(["Times", "before", "after"]))
    );

    let merged = report(&two, "--merge", 0);
    assert_eq!(
        merged.figure("clients.joined"),
        2.0 * saved()["clients"]["joined"].as_f64().unwrap()
    );
    assert_eq!(merged.json()["latency_ms"]["p99"], saved()["latency_ms"]["p99"]);
    report(&two, "--merge --threshold p99<1us", 3).says(&["Threshold p99<1us failed"]);

    let twice = report(&[two[0], two[0]], "--merge", 0);
    twice.says(&["the same run"]);
    assert_holds_all_of(&twice.json()["clients"], &saved()["clients"], "clients");
}

#[test]
fn other_files_are_refused_by_name() {
    let newer = SAVED.replace("\"schema\": 1", "\"schema\": 2");
    let damaged = SAVED.replace("\"latency\": \"", "\"latency\": \"AAAA");
    for (text, cause) in [
        ("", "not a report"),
        ("{\"name\": 1}", "not a report"),
        (&SAVED[..SAVED.len() / 2], "EOF"),
        (&newer, "newer loadgen"),
        (&damaged, "histogram is damaged"),
    ] {
        report(&[("bad.json", text.as_bytes())], "", 1).says(&["bad.json", cause]);
    }
}

#[test]
fn pythons_hdrhistogram_reads_the_interval_log() {
    const READER: &str = r#"
import sys
from hdrh.histogram import HdrHistogram
from hdrh.log import HistogramLogReader

total = HdrHistogram(1000, 3600 * 10**9, 3)
reader = HistogramLogReader(sys.argv[1], total)
intervals = 0
while reader.add_next_interval_histogram(total):
    intervals += 1
print(intervals, round(reader.get_start_time_sec() * 1000), total.get_max_value() // 1000)
"#;
    if !is_installed("Python's hdrhistogram", python().args(["-c", "import hdrh"])) {
        return;
    }
    let run = report(&[("old.json", SAVED.as_bytes())], "--hdr latency.hlog", 0);
    let read = python().args(["-c", READER, &run.path("latency.hlog")]).output().unwrap();
    let intervals = saved()["raw"]["intervals"].as_array().unwrap().len();
    let expected = format!(
        "{intervals} {} {:.0}\n",
        run.figure("window.start_unix_ms"),
        run.figure("latency_ms.max") * 1e3
    );
    assert_eq!(
        String::from_utf8_lossy(&read.stdout),
        expected,
        "{}",
        String::from_utf8_lossy(&read.stderr)
    );
}

/// The page as Chromium has built it, and all that Chromium logged.
fn open_in_chromium(path: &str) -> String {
    let profile = TempDir::new().unwrap();
    let mut chromium = Command::new("chromium");
    let flags = "--headless --disable-gpu --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --enable-logging=stderr --dump-dom";
    chromium.args(flags.split_whitespace()).arg("--host-resolver-rules=MAP * ~NOTFOUND");
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    chromium
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .arg(format!("file://{path}"));
    let mut process = Process::spawn(chromium);
    assert!(process.wait().success(), "{}", process.transcript);
    std::mem::take(&mut process.transcript)
}

#[test]
fn the_page_opens_in_chromium_and_the_servers_text_stays_text() {
    const NAME: &str = "</td><img src=x.png><script>alert(1)</script>&amp";
    if !is_installed("Chromium", Command::new("chromium").arg("--version")) {
        return;
    }
    let server = ServerProcess::start(&["+hostname", NAME]);
    let run =
        Generator::run(&server, &format!("{BRIEF} --clients 5 --html page.html --svg plot.svg"))
            .exits_with(0);
    let page = fs::read_to_string(run.path("page.html")).unwrap();
    assert!(page.contains(&fs::read_to_string(run.path("plot.svg")).unwrap()));

    // The page's own policy turns any request into an error on the console. One is added, to
    // show that it would be seen here.
    fs::write(run.path("page.html"), page + "<img src=canary.png>").unwrap();
    let opened = open_in_chromium(&run.path("page.html"));
    let errors: Vec<_> = opened.lines().filter(|line| line.contains(":CONSOLE")).collect();
    assert!(matches!(errors[..], [error] if error.contains("canary.png")), "{errors:#?}");
    assert_eq!(opened.matches("<svg").count(), 2);
    assert!(
        opened.contains("&lt;script&gt;alert(1)&lt;/script&gt;&amp;amp")
            && !opened.contains("<script")
    );
}
