//! `promtool` on the metrics, and on the alert rules and the dashboard of `scripts/deploy`.

use std::fs::{self, File};
use std::process::Command;

use headwater_testkit::process::ServerProcess;
use headwater_testkit::tools::{in_project, is_installed};
use serde_json::{Value, json};

use crate::output;

fn promtool(verb: [&str; 2]) -> Command {
    let mut command = Command::new(in_project("target/tools/prometheus/usr/bin/promtool"));
    command.args(verb);
    command
}

#[test]
fn promtool_accepts_the_metrics_the_rules_and_the_dashboards_queries() {
    if !is_installed("promtool", &mut promtool(["help", "check"])) {
        return;
    }
    let (scratch, server) =
        (tempfile::tempdir().unwrap(), ServerProcess::start(&["-metrics", "0"]));
    let save = |name: &str, text: &str| {
        fs::write(scratch.path().join(name), text).unwrap();
        scratch.path().join(name)
    };
    let (_, page) = server.get("/metrics");
    output(promtool(["check", "metrics"]).stdin(File::open(save("page", &page)).unwrap()));
    let alerts = in_project("scripts/deploy/alerts.yaml");
    output(promtool(["check", "rules"]).arg(&alerts));

    let dashboard =
        fs::read_to_string(in_project("scripts/deploy/grafana-dashboard.json")).unwrap();
    let parsed: Value = serde_json::from_str(&dashboard).unwrap();
    let panels = parsed["panels"].as_array().unwrap().iter();
    let queries = panels.flat_map(|panel| panel["targets"].as_array().unwrap());
    let rules = Vec::from_iter(queries.enumerate().map(|(n, query)| {
        let expression = query["expr"].as_str().unwrap().replace("$__rate_interval", "1m");
        json!({"record": format!("query{n}"), "expr": expression})
    }));
    assert!(rules.len() > 20);
    let rules = json!({"groups": [{"name": "dashboard", "rules": rules}]}).to_string();
    output(promtool(["check", "rules"]).arg(save("rules", &rules)));

    let both = dashboard + &fs::read_to_string(alerts).unwrap();
    let words = both.split(|c: char| !c.is_alphanumeric() && c != '_');
    for name in words.filter(|word| word.starts_with("headwater_")) {
        assert!(page.lines().any(|line| line.split([' ', '{']).next() == Some(name)), "{name}");
    }
}
