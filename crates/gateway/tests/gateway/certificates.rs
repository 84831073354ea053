//! The operator's own certificate, made and checked by OpenSSL.

use std::fs;
use std::process::{Command, Stdio};

use headwater_testkit::process::Process;
use headwater_testkit::tools::is_installed;
use rustix::process::Signal;
use tempfile::TempDir;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use wtransport::tls::Certificate;

use crate::rig::{Browser, Gateway, PAGE, gateway_command};
use crate::silent_server;

const OPTIONS: &str = "--cert site.pem --key site.key";

fn has_openssl() -> bool {
    is_installed("openssl", Command::new("openssl").arg("version"))
}

fn issue(dir: &TempDir, name: &str) {
    let words = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test \
         -addext subjectAltName=IP:127.0.0.1 -out {name}.pem -keyout {name}.key"
    );
    let output = Command::new("openssl").current_dir(dir).args(words.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// The answer to a request by HTTPS, which is empty unless the gateway shows `trusted`.
fn fetch(gateway: &Gateway, trusted: &str, path: &str) -> String {
    let script = format!(
        r"printf 'GET {path} HTTP/1.0\r\n\r\n' | openssl s_client -quiet -verify_return_error \
          -verify_ip 127.0.0.1 -CAfile {trusted} -connect {}",
        gateway.address
    );
    let mut shell = Command::new("sh");
    shell.current_dir(&gateway.dir).args(["-c", &script]).stderr(Stdio::null());
    String::from_utf8(shell.output().unwrap().stdout).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn it_serves_https_and_webtransport_and_takes_a_renewed_certificate() {
    if !has_openssl() {
        return;
    }
    let ((_socket, server), dir) = (silent_server(), TempDir::new().unwrap());
    issue(&dir, "site");
    issue(&dir, "next");
    let path = |name| dir.path().join(name);
    let [site, site_key, next, next_key] =
        ["site.pem", "site.key", "next.pem", "next.key"].map(path);
    fs::copy(&site, path("first.pem")).unwrap();
    let mut gateway = Gateway::start_in(dir, server, OPTIONS);
    assert!(gateway.process.transcript.contains("Play at https://"));
    assert!(fetch(&gateway, "first.pem", "/").ends_with(PAGE));
    assert_eq!(fetch(&gateway, "next.pem", "/"), "");

    // Half a renewal changes nothing. The new file is as an editor on Windows would save it.
    let saved = format!("\u{feff}{}", fs::read_to_string(&next).unwrap().replace('\n', "\r\n"));
    fs::write(&site, saved).unwrap();
    gateway.process.signal(Signal::HUP);
    gateway.process.expect("The old certificate stays in use");
    assert!(fetch(&gateway, "first.pem", "/").ends_with(PAGE));
    fs::copy(next_key, site_key).unwrap();
    gateway.process.signal(Signal::HUP);
    gateway.process.expect("The certificate is renewed");

    let answer = fetch(&gateway, "next.pem", "/gateway.json");
    let mut description: serde_json::Value = answer.rsplit('\n').next().unwrap().parse().unwrap();
    assert!(description["certificateHash"].is_null());
    let shown = Certificate::from_der(CertificateDer::from_pem_file(next).unwrap().to_vec());
    description["certificateHash"] = shown.unwrap().hash().as_ref().to_vec().into();
    assert!(Browser::connect(gateway.address, "webtransport", &description).await.is_some());
}

#[test]
fn a_wrong_file_is_named() {
    if !has_openssl() {
        return;
    }
    let ((_socket, server), dir) = (silent_server(), TempDir::new().unwrap());
    issue(&dir, "site");
    issue(&dir, "other");
    for (options, complaint) in [
        ("--cert gone.pem --key site.key", "--cert gone.pem: No such file"),
        ("--cert site.key --key site.pem", "--cert site.key has no certificate"),
        ("--cert site.pem --key site.pem", "--key site.pem has no private key"),
        ("--cert site.pem --key other.key", "--key other.key is not the key of"),
    ] {
        let mut command = gateway_command(&dir, server);
        command.args(options.split(' '));
        let mut process = Process::spawn(command);
        assert_eq!(process.wait().code(), Some(1));
        assert!(process.transcript.contains(complaint), "{}", process.transcript);
    }
}
