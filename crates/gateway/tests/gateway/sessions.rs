use std::net::SocketAddr;

use headwater_testkit::process::{ServerProcess, TIMEOUT, eventually};
use serde_json::{Value, json};
use tokio::net::UdpSocket;
use tokio::time::timeout;

use crate::rig::{Browser, Gateway, TRANSPORTS};

const SIGNATURE: &[u8] = b"\r\n\r\n\0\r\nQUIT\n";

struct Server(UdpSocket);

impl Server {
    async fn with_gateway(options: &str) -> (Self, Gateway) {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let gateway = Gateway::start(socket.local_addr().unwrap(), options);
        (Self(socket), gateway)
    }

    /// The next datagram that is no probe, and the socket of its session.
    async fn receive(&self) -> (Vec<u8>, SocketAddr) {
        let mut buffer = [0; 2048];
        loop {
            let (length, from) =
                timeout(TIMEOUT, self.0.recv_from(&mut buffer)).await.unwrap().unwrap();
            if buffer.starts_with(&[SIGNATURE, &[0x21]].concat()) {
                return (buffer[..length].to_vec(), from);
            }
        }
    }

    /// A new session, and its socket.
    async fn meet(&self, gateway: &Gateway, transport: &str) -> (Browser, SocketAddr) {
        let mut browser = gateway.connect(transport).await.unwrap();
        browser.send(b"hello").await;
        (browser, self.receive().await.1)
    }
}

async fn next(browser: &mut Browser) -> Option<Vec<u8>> {
    timeout(TIMEOUT, browser.receive()).await.unwrap()
}

fn await_metric(gateway: &Gateway, series: &str, wanted: impl Fn(f64) -> bool) {
    eventually(series, || wanted(gateway.metric(series)).then_some(()));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_datagram_goes_out_behind_the_browsers_address_and_only_the_servers_come_back() {
    let (server, gateway) = Server::with_gateway("").await;
    for transport in TRANSPORTS {
        let mut browser = gateway.connect(transport).await.unwrap();
        browser.send(b"up").await;
        let (datagram, session) = server.receive().await;
        let (addresses, port) = ([127, 0, 0, 1, 0, 0, 0, 0], browser.address.port().to_be_bytes());
        let header = [SIGNATURE, &[0x21, 0x12, 0, 12], &addresses, &port, &[0, 0]].concat();
        assert_eq!(datagram, [&header[..], b"up"].concat(), "{transport}");

        crate::silent_server().0.send_to(b"a stranger's", session).unwrap();
        server.0.send_to(&[0; 1261], session).await.unwrap();
        server.0.send_to(&[7; 1100], session).await.unwrap();
        assert_eq!(next(&mut browser).await.unwrap(), [7; 1100], "{transport}");
        assert_eq!(gateway.metric(&format!(r#"sessions{{transport="{transport}""#)), 1.0);
    }
    await_metric(&gateway, r#"bytes_total{direction="to_browser""#, |bytes| bytes == 2200.0);
    assert_eq!(gateway.metric(r#"datagrams_dropped_total{reason="size""#), 2.0);
    await_metric(&gateway, "sessions", |open| open == 0.0);
}

#[tokio::test(flavor = "multi_thread")]
async fn sessions_are_bounded_and_the_page_can_learn_why() {
    for (options, reason, sentence) in [
        ("--max-sessions 2", "full", "The gateway is full."),
        (
            "--max-sessions-per-address 2",
            "address_full",
            "Too many players are connected from your address.",
        ),
    ] {
        let (_server, gateway) = Server::with_gateway(options).await;
        let description = gateway.description();
        let connect = |transport| Browser::connect(gateway.address, transport, &description);
        let held = [connect(TRANSPORTS[0]).await.unwrap(), connect(TRANSPORTS[1]).await.unwrap()];
        for transport in TRANSPORTS {
            assert!(connect(transport).await.is_none(), "{options}: {transport}");
        }
        assert_eq!(gateway.metric(&format!(r#"refused_total{{reason="{reason}""#)), 2.0);
        assert_eq!(gateway.description()["obstacle"], sentence);
        drop(held);
        eventually("there is room", || gateway.description()["obstacle"].as_null());
        assert!(connect(TRANSPORTS[0]).await.is_some());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_site_that_cannot_read_our_description_gets_no_session() {
    let (_server, gateway) = Server::with_gateway("").await;
    let mut guessed = gateway.description();
    guessed["path"] = json!(format!("/play/{:032x}", 0));
    for transport in TRANSPORTS {
        assert!(Browser::connect(gateway.address, transport, &guessed).await.is_none());
    }
    assert_eq!(gateway.metric(r#"refused_total{reason="wrong_path""#), 2.0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_session_ends_when_the_server_is_silent_or_the_browser_is() {
    let (server, gateway) = Server::with_gateway("--idle-timeout 2").await;
    let pace = || tokio::time::sleep(std::time::Duration::from_millis(50));
    for (ended, is_browser_talking) in [(1.0, true), (2.0, false)] {
        let transport = TRANSPORTS[usize::from(is_browser_talking)];
        let (mut browser, session) = server.meet(&gateway, transport).await;
        let talk_until_it_ends = async {
            loop {
                tokio::select! {
                    biased;
                    datagram = browser.receive() => if datagram.is_none() { break },
                    () = pace() => match is_browser_talking {
                        true => browser.send(b"anybody?").await,
                        false => drop(server.0.send_to(b"anybody?", session).await),
                    },
                }
            }
        };
        timeout(TIMEOUT, talk_until_it_ends).await.unwrap();
        assert_eq!(gateway.metric("idle_sessions_total"), ended);
        while server.0.try_recv(&mut [0]).is_ok() {}
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_browser_cannot_take_is_dropped_and_not_kept_for_later() {
    let (server, gateway) = Server::with_gateway("").await;
    let (mut browser, session) = server.meet(&gateway, "websocket").await;
    let [stale, passed] =
        [r#"datagrams_dropped_total{reason="stale""#, r#"datagrams_total{direction="to_browser""#];
    let flood_until = async |dropped: f64| {
        while gateway.metric(stale) < dropped {
            assert!(gateway.metric(passed) < 20_000.0, "it is queued");
            for _ in 0..16 {
                server.0.send_to(&[1; 1100], session).await.unwrap();
            }
        }
    };
    // First the browser's own receive buffer fills.
    flood_until(200.0).await;
    let held = gateway.metric(passed);
    flood_until(1200.0).await;
    assert!(gateway.metric(passed) < held + 100.0);

    let mut old = 0.0;
    loop {
        server.0.send_to(b"fresh", session).await.unwrap();
        if next(&mut browser).await.unwrap() == b"fresh" {
            break;
        }
        old += 1.0;
    }
    assert!(old < held + 200.0, "{old} of {held}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_browser_is_held_to_a_size_and_a_rate() {
    let (server, gateway) = Server::with_gateway("").await;
    let (mut browser, _) = server.meet(&gateway, "websocket").await;
    for _ in 0..100 {
        if gateway.metric(r#"datagrams_dropped_total{reason="rate""#) == 0.0 {
            for _ in 0..5000 {
                browser.send(b"x").await;
            }
        }
    }
    await_metric(&gateway, r#"datagrams_dropped_total{reason="rate""#, |dropped| dropped > 0.0);
    browser.send(&[0; 1261]).await;
    assert_eq!(next(&mut browser).await, None);
    assert_eq!(gateway.metric("idle_sessions_total"), 0.0);
}

#[test]
fn it_says_whether_the_server_trusts_it() {
    let mut server = ServerProcess::start(&[]);
    let mut gateway = Gateway::start(server.address, "");
    let warning = gateway.process.expect("does not trust this gateway");
    assert!(warning.contains("Add 127.0.0.1 to its sv_proxy_addresses"), "{warning}");
    assert!(gateway.description()["obstacle"].as_str().unwrap().contains("sv_proxy_addresses"));
    assert_eq!(gateway.metric(r#"server{state="distrusting""#), 1.0);

    server.command("sv_proxy_addresses 127.0.0.1");
    gateway.process.expect("trusts this gateway");
    assert_eq!(gateway.description()["obstacle"], Value::Null);
    server.quit();
    gateway.process.expect("does not answer");
}
