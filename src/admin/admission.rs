//! The cvars that decide who gets past the gate.

use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;

use crate::console::{Cvar, Cvars, Flags};
use crate::server::control::{Extension, Registrar};
use crate::server::gate::{AddressRule, AddressSet, GateSettings, RateLimit};

pub fn register(registrar: &mut Registrar<'_, impl Extension>) {
    for cvar in [
        Cvar::text("sv_password", "", "The password for joining. `none` is the same as empty.")
            .with(Flags::NOTIFY | Flags::PROTECTED | Flags::DONT_RECORD),
        Cvar::text("sv_version", "", "Product version that a client must send. Empty accepts any."),
        Cvar::switch("sv_lan", false, "Admits only private, link-local and loopback addresses."),
        Cvar::switch("sv_refuse_when_overloaded", false, "Refuses joins while snapshots are shed."),
        Cvar::number(
            "sv_max_clients_per_address",
            0,
            "Slots that one address may hold. 0 is three quarters of them, from 16 to 64, \
             but never all of two or more, except from loopback.",
        )
        .at_least(0),
        Cvar::text("sv_trusted_addresses", "", "CIDR blocks exempt from per-address limits.")
            .long()
            .checked(check_addresses),
        Cvar::text("sv_proxy_addresses", "", "CIDR blocks whose PROXY headers are believed.")
            .long()
            .checked(check_addresses),
    ] {
        registrar.cvar(cvar);
    }
    let defaults = GateSettings::default();
    for (what, limit) in [("connects", defaults.connects), ("queries", defaults.queries)] {
        let mut add = |suffix, default: f32, help: String, least: u8| {
            let name = format!("sv_max_{what}_{suffix}");
            registrar.cvar(Cvar::number(&name, default, &help).at_least(least));
        };
        let most = |whose| format!("Most {what} a second from {whose}. 0 is no limit.");
        add("sec", limit.per_address, most("one address"), 0);
        add("sec_global", limit.global, most("all addresses"), 0);
        add("window", limit.window.as_secs_f32(), format!("Seconds that {what} average over."), 1);
    }
}

pub fn apply(cvars: &Cvars, gate: &mut GateSettings) {
    let limit = |what| {
        let cvar = |suffix| &cvars[&format!("sv_max_{what}_{suffix}")];
        RateLimit {
            per_address: cvar("sec").as_f32(),
            global: cvar("sec_global").as_f32(),
            window: cvar("window").as_seconds(),
        }
    };
    gate.password = cvars["sv_password"].as_password().unwrap_or_default().to_owned();
    gate.version = cvars["sv_version"].as_str().to_owned();
    gate.lan_only = cvars["sv_lan"].as_bool();
    gate.refuse_when_overloaded = cvars["sv_refuse_when_overloaded"].as_bool();
    gate.max_clients_per_address = cvars["sv_max_clients_per_address"].as_u32() as usize;
    gate.trusted = Arc::new(addresses(&cvars["sv_trusted_addresses"]));
    gate.proxies = Arc::new(addresses(&cvars["sv_proxy_addresses"]));
    gate.reserved_slots = cvars["sv_reserved_slots"].as_u32() as usize;
    gate.encryption = super::tickets::encryption(cvars);
    gate.requires_ticket = cvars["sv_require_ticket"].as_bool();
    gate.max_routable = cvars["net_maxroutable"].as_u32() as usize;
    gate.connects = limit("connects");
    gate.queries = limit("queries");
}

/// The value of a cvar that [`check_addresses`] guards.
pub fn addresses(cvar: &Cvar) -> AddressSet {
    parse_addresses(cvar.as_str()).unwrap_or_default()
}

pub fn check_addresses(list: &str) -> Result<(), String> {
    parse_addresses(list).map(drop)
}

/// These lists grant privileges, so a trailing 0 is not a wildcard as it is in a ban.
fn parse_addresses(list: &str) -> Result<AddressSet, String> {
    let parse = |text: &str| {
        let block = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        let problem = |_| format!("\"{text}\" is neither an address nor a block like 10.0.0.0/8");
        block.map(AddressRule::from).map_err(problem)
    };
    list.split([',', ';', ' ', '"']).filter(|text| !text.is_empty()).map(parse).collect()
}
