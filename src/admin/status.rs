//! `status`, `stats` and `users`, spaced as srcds prints them, since tools parse the text.

use std::net::Ipv4Addr;
use std::time::Duration;

use super::players::PlayerId;
use super::queries;
use super::state::{Admin, add_commands};
use super::stats_history::StatsSample;
use crate::console::{Call, Flags, Outcome, Source};
use crate::server::control::{Registrar, Server};
use crate::server::names::appearance;
use crate::server::roster::ClientStatus;
use crate::world::profile::Profile;

/// A player's `status` travels on its reliable channel, and any player can ask again and again.
const MAX_ROWS_FOR_PLAYERS: usize = 32;

pub fn register(registrar: &mut Registrar<'_, Admin>) {
    let help = "Lists the server's state and its players, or those whose name, id or address has the text.";
    registrar.command("status [TEXT]", help, Flags::CLIENT, status);
    add_commands(
        registrar,
        &[
            ("stats", "Prints CPU use, traffic, uptime and the tick rate achieved.", stats),
            ("users", "Lists each player's slot, userid and name.", users),
        ],
    );
}

fn status(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let map = server.map().ok_or("No map is running")?.name();
    let shared = server.shared();
    let for_player = matches!(call.source, Source::Client(_));
    let most = if for_player { MAX_ROWS_FOR_PLAYERS } else { usize::MAX };
    let (text, mut rows) = (call.args.value(), Vec::from_iter(shared.roster.rows()));
    let bots = rows.iter().filter(|(player, _)| player.profile.is_bot).count();
    let spectators = rows.iter().filter(|(it, _)| shared.roster.is_spectator(it)).count();
    let humans = rows.len() - bots - spectators;
    // Bots come last, so that they cannot crowd the humans out of a player's few rows.
    rows.sort_by_key(|(player, _)| player.profile.is_bot);
    if !text.is_empty() {
        let filter = Filter::new(text, !for_player);
        rows.retain(|(player, _)| filter.admits(&player.profile));
    }

    // Parsers know "all addresses" only in its IPv4 form.
    let mut address = admin.address;
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::UNSPECIFIED.into());
    }

    call.print(format!("hostname: {}", call.cvars["hostname"].as_str()));
    call.print(format!("version : {0}/24 {0} insecure", build_number()));
    call.print(format!("udp/ip  : {}", address));
    call.print(format!("map     : {map} at: 0 x, 0 y, 0 z"));
    let tags = queries::tags(call.cvars);
    if !tags.is_empty() {
        call.print(format!("tags    : {tags}"));
    }
    call.print(format!("players : {humans} humans, {bots} bots ({} max)", shared.max_players));
    if spectators > 0 {
        call.print(format!(
            "watching: {spectators} ({} max)",
            call.cvars["tv_maxclients"].as_u32()
        ));
    }
    let heading = "# userid name                uniqueid            connected ping loss state";
    call.print(if for_player { heading.to_owned() } else { format!("{heading}  adr") });
    for (player, status) in rows.iter().take(most) {
        let state = if shared.roster.is_spectator(player) { "watching" } else { "active" };
        let row = row(&player.profile, server.now() - player.connected_at, status, state);
        call.print(if for_player || player.profile.is_bot {
            row
        } else {
            format!("{row} {}", player.profile.address)
        });
    }
    if rows.len() > most {
        call.print(format!("and {} more", rows.len() - most));
    }
    Ok(())
}

/// The argument of `status`.
struct Filter {
    id: Option<PlayerId>,
    lower: String,
    /// Only for the operator. A player must not find out addresses or keys by trying them.
    appearance: Option<String>,
}

impl Filter {
    fn new(text: &str, is_operator: bool) -> Self {
        let id =
            PlayerId::parse(text).filter(|id| is_operator || !matches!(id, PlayerId::Identity(_)));
        Self { id, lower: text.to_lowercase(), appearance: is_operator.then(|| appearance(text)) }
    }

    fn admits(&self, player: &Profile) -> bool {
        let has_it = |field: &str| field.to_lowercase().contains(&self.lower);
        // Digits would also pass for the letters that they look like.
        let looks_alike = |seen: &str| {
            self.id.is_none() && !seen.is_empty() && appearance(&player.name).contains(seen)
        };
        self.id.is_some_and(|id| id.is_of(player))
            || has_it(&player.name)
            || has_it(&player.id_text())
            || self
                .appearance
                .as_deref()
                .is_some_and(|seen| has_it(&player.address.to_string()) || looks_alike(seen))
    }
}

/// Parsers expect a whole number: 1.2.3 is 1002003.
fn build_number() -> u64 {
    let parts = env!("CARGO_PKG_VERSION").split(['.', '-', '+']).take(3);
    parts.fold(0, |number, part| number * 1000 + part.parse().unwrap_or(0))
}

/// A row of `status` without the address, which players may not see.
fn row(profile: &Profile, connected: Duration, status: &ClientStatus, state: &str) -> String {
    let ClientStatus { in_game, ping_ms, loss_percent, .. } = *status;
    let (name, id) = (format!("\"{}\"", profile.name), profile.id_text());
    if profile.is_bot {
        return format!("# {:>6} {name:<19} {id:<39} active", profile.user_id);
    }
    let (minutes, seconds) = (connected.as_secs() / 60, connected.as_secs() % 60);
    let time = match minutes / 60 {
        0 => format!("{minutes:02}:{seconds:02}"),
        hours => format!("{hours:>2}:{:02}:{seconds:02}", minutes % 60),
    };
    let (user_id, state) = (profile.user_id, if in_game { state } else { "spawning" });
    format!("# {user_id:>6} {name:<19} {id:<19} {time:<9} {ping_ms:>4} {loss_percent:>4} {state}")
}

fn users(_: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    call.print("<slot:userid:\"name\">");
    let mut count = 0;
    for (player, _) in server.shared().roster.rows() {
        let Profile { user_id, name, .. } = &*player.profile;
        call.print(format!("{}:{user_id}:\"{name}\"", player.connection.slot));
        count += 1;
    }
    call.print(format!("{count} users"));
    Ok(())
}

fn stats(admin: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let new = StatsSample::take(server);
    let old = admin.stats_history.oldest().unwrap_or(new);
    let seconds = (new.time - old.time).as_secs_f64();
    let rate = |amount: f64| if seconds > 0.0 { amount / seconds } else { 0.0 };

    let cpu = rate(new.cpu.saturating_sub(old.cpu).as_secs_f64()) * 100.0;
    let inward = rate((new.bytes_received - old.bytes_received) as f64) / 1024.0;
    let outward = rate((new.bytes_sent - old.bytes_sent) as f64) / 1024.0;
    let fps = rate((new.ticks - old.ticks) as f64);
    let uptime = (new.time - admin.stats_history.started.unwrap_or(new.time)).as_secs() / 60;
    let (changes, players) = (server.map_changes(), server.shared().roster.players().count());
    let connects: u64 = server.shared().stats.gates.iter().map(|gate| gate.joins.get()).sum();
    call.print("CPU    In_(KB/s)  Out_(KB/s)  Uptime  Map_changes  FPS      Players  Connects");
    call.print(format!(
        "{cpu:<6.2} {inward:<10.2} {outward:<11.2} {uptime:<7} {changes:<12} {fps:<8.2} \
         {players:<8} {connects:<8}"
    ));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_have_the_columns_of_srcds() {
        let profile = Profile::new("Al\"\nice", 4247, 100_000_001, ([203, 0, 113, 5], 1).into());
        let status = ClientStatus { in_game: true, ping_ms: 74, loss_percent: 3, score: 0 };
        assert_eq!(
            row(&profile, Duration::from_secs(3309), &status, "active"),
            "#   4247 \"Al'ice\"            [U:1:100000001]     55:09       74    3 active"
        );
        assert_eq!(
            row(&profile, Duration::from_secs(4878), &ClientStatus::default(), "active"),
            "#   4247 \"Al'ice\"            [U:1:100000001]      1:21:18     0    0 spawning"
        );
    }
}
