//! The crate's root: `main`, `Server`, `Builder` and `Error`.

use std::fmt::Debug;
use std::fmt::Display;
use std::io;
use std::net::IpAddr;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use headwater::Builder;
use headwater::Error;
use headwater::Server;
use headwater::game::Game;

fn program<G: Game>() {
    let _: fn(G) -> ExitCode = headwater::main;
}

fn error(it: Error) {
    has!(Error: Send + Sync + Unpin + Debug);
    has!(Error: std::error::Error + Display);
    let _: fn(String) -> Error = Error::UringUnavailable;
    let _: fn(String) -> Error = Error::Stuck;
    match it {
        Error::BadOption { option, value, expected, .. } => {
            let _: &'static str = option;
            let _: String = value;
            let _: String = expected;
        }
        Error::Bind { protocol, address, cause, .. } => {
            let _: &'static str = protocol;
            let _: SocketAddr = address;
            let _: io::Error = cause;
        }
        Error::UringUnavailable(_) => {}
        Error::System { action, cause, .. } => {
            let _: &'static str = action;
            let _: io::Error = cause;
        }
        Error::Panicked { thread, message, .. } => {
            let _: String = thread;
            let _: String = message;
        }
        Error::Stuck(_) => {}
        Error::Stopped => {}
        _ => {}
    }
}

fn builder<Ip: Into<IpAddr>, Dir: Into<PathBuf>, Print: FnMut(&str) + Send + 'static>() {
    has!(Builder: Send + Unpin);
    let _: fn(Builder, Ip) -> Builder = Builder::ip;
    let _: fn(Builder, u16) -> Builder = Builder::port;
    let _: fn(Builder, Dir) -> Builder = Builder::game_dir;
    let _: fn(Builder, u16) -> Builder = Builder::max_players;
    let _: fn(Builder, f64) -> Builder = Builder::tick_rate;
    let _: fn(Builder, usize) -> Builder = Builder::reactors;
    let _: fn(Builder, usize) -> Builder = Builder::shards;
    let _: fn(Builder, &str) -> Builder = Builder::cpus;
    let _: fn(Builder, &str) -> Builder = Builder::io;
    let _: fn(Builder, SocketAddr) -> Builder = Builder::metrics;
    let _: fn(Builder, &str) -> Builder = Builder::command;
    let _: fn(Builder, Print) -> Builder = Builder::on_output;
    let _: fn(Builder) -> Result<Server, Error> = Builder::start;
}

fn server<G: Game>() {
    has!(Server: Send + Sync + Unpin);
    let _: fn(G) -> Builder = Server::builder;
    let _: fn(&Server) -> SocketAddr = Server::local_addr;
    let _: fn(&Server) -> Option<SocketAddr> = Server::metrics_addr;
    let _: fn(&Server, &str) -> Result<String, Error> = Server::command;
    let _: fn(&Server, &str) -> Result<(), Error> = Server::submit;
    let _: fn(&Server) -> bool = Server::is_running;
    let _: fn(Server) -> Result<(), Error> = Server::stop;
    let _: fn(Server) -> Result<(), Error> = Server::wait;
}
