//! RCON on the control thread: it decides each [`RconCall`], runs commands and returns their
//! output.

use std::net::SocketAddr;
use std::time::Duration;

use headwater_protocol::text_file;
use headwater_protocol::time::Time;

use super::access::{Access, FailureLimits, MAX_FAILURES};
use super::listener::{RconCall, RconListener};
use super::packet::{MAX_PACKET_SIZE, OVERHEAD};
use super::session::{RconReply, RconRequest};
use crate::admin::admission;
use crate::admin::bans::enforcement::{Bans, describe, describe_length};
use crate::admin::bans::list::{Expiry, MAX_BANS};
use crate::admin::bans::target::Network;
use crate::admin::logs::game_log::Logs;
use crate::admin::logs::line::Quoted;
use crate::console::{Cvar, Cvars, Flags, JobId, Source, split_commands};
use crate::server::control::{Extension, Registrar, Server, ServerConsole};

/// A command that takes longer, by a `wait` perhaps, goes on without its caller.
const REPLY_TIMEOUT: Duration = Duration::from_secs(30);

/// What may wait for all peers together. Beyond it only small replies are kept.
const MAX_UNREAD_BYTES: usize = 16 << 20;
const SMALL_REPLY_BYTES: usize = 16 << 10;
/// Python's `rcon` looks for a further packet only after a body of at least this length.
const USUAL_BODY_BYTES: u32 = 4096;
const BODY_BYTES: std::ops::RangeInclusive<u32> = 512..=8192;
/// For an operator who has chosen no `sv_rcon_banpenalty`.
const USUAL_PENALTY: Duration = Duration::from_secs(10 * 60);

/// Lines about refused logins that are shown in one [`REFUSAL_WINDOW`]. The rest are counted.
const MAX_REFUSAL_LINES: u64 = 20;
const REFUSAL_WINDOW: Duration = Duration::from_secs(10);

pub fn register(registrar: &mut Registrar<'_, impl Extension>) {
    let failures = |name, default, help| Cvar::number(name, default, help).within(1..=MAX_FAILURES);
    for cvar in [
        Cvar::text("rcon_password", "", "The RCON password. While it is empty nobody can log in.")
            .with(Flags::PROTECTED | Flags::DONT_RECORD),
        failures(
            "sv_rcon_maxfailures",
            10,
            "Failed RCON logins since its last good one that ban an address.",
        ),
        failures(
            "sv_rcon_minfailures",
            5,
            "Failed RCON logins within `sv_rcon_minfailuretime` that ban an address.",
        ),
        Cvar::number(
            "sv_rcon_minfailuretime",
            30,
            "Seconds in which `sv_rcon_minfailures` are counted.",
        )
        .at_least(1),
        Cvar::number(
            "sv_rcon_banpenalty",
            -1,
            "Minutes that a ban for RCON abuse lasts; 0 is permanent. -1 shuts out of RCON alone, for 10.",
        )
        .at_least(-1),
        Cvar::text("sv_rcon_whitelist_address", "", "Addresses never shut out of RCON, as CIDR.")
            .checked(admission::check_addresses),
        Cvar::number("sv_rcon_maxpacketsize", 1024, "The largest RCON request, in bytes.")
            .within(512..=MAX_PACKET_SIZE as u32),
        Cvar::switch(
            "sv_rcon_maxpacketbans",
            true,
            "Bans an address that exceeds `sv_rcon_maxpacketsize` without logging in.",
        ),
        Cvar::switch("sv_rcon_log", true, "Logs RCON commands."),
    ] {
        registrar.cvar(cvar);
    }
    let help = "The bytes of output in one frame of a reply. mcrcon needs 4086 or fewer.";
    let size = Cvar::number("sv_rcon_replysize", USUAL_BODY_BYTES, help).within(BODY_BYTES);
    registrar.yielding().cvar(size);
}

pub struct RconDispatcher {
    /// Commands under way, each with its deadline. Dropped before the listener, which would wait
    /// for their replies.
    running: Vec<(JobId, RconCall, Time)>,
    /// Held until the end of the frame, when the commands have taken effect.
    finished: Vec<(RconCall, RconReply)>,
    listener: RconListener,
    access: Access,
    now: Time,
    /// `sv_rcon_replysize`.
    body_bytes: usize,
    refusals: u64,
    refusal_window_end: Time,
}

impl RconDispatcher {
    pub fn new(listener: RconListener) -> Self {
        Self {
            running: Vec::new(),
            finished: Vec::new(),
            listener,
            access: Access::default(),
            now: Time::ZERO,
            body_bytes: USUAL_BODY_BYTES as usize,
            refusals: 0,
            refusal_window_end: Time::ZERO,
        }
    }

    /// Makes `inputs` ready when a call has come in.
    pub fn watch<'a>(&'a self, inputs: &mut crossbeam_channel::Select<'a>) {
        inputs.recv(self.listener.calls());
    }

    /// Takes the output of a console job that RCON submitted.
    pub fn finish(&mut self, job: JobId, output: &str) {
        let Some(at) = self.running.iter().position(|(id, ..)| *id == job) else { return };
        let held = self.finished.iter().map(|(_, reply)| match reply {
            RconReply::Output(text, _) => text.len(),
            _ => 0,
        });
        let unread = held.sum::<usize>() + self.listener.unwritten_bytes();
        let has_room =
            output.len() <= SMALL_REPLY_BYTES || unread + output.len() <= MAX_UNREAD_BYTES;
        let dropped =
            "The command has run, but its output is dropped: too many replies are unread.\n";
        let reply = self.output(if has_room { output } else { dropped });
        self.finished.push((self.running.remove(at).1, reply));
    }

    fn output(&self, text: impl Into<String>) -> RconReply {
        RconReply::Output(text.into(), self.body_bytes)
    }

    /// Forgets an address's failures. True if they had blocked it from RCON only.
    pub fn unblock(&mut self, network: Network) -> bool {
        self.access.unblock(network)
    }

    pub fn send_replies(&mut self, now: Time) {
        self.finished.drain(..).for_each(|(call, reply)| call.answer(reply));
        for (_, call, _) in self.running.extract_if(.., |(.., deadline)| now >= *deadline) {
            call.answer(RconReply::Output(
                "The command is still running.\n".into(),
                self.body_bytes,
            ));
        }
    }
}

/// The dispatcher, with the bans that its decisions read and add to, and the log that they go in.
pub struct RconHandler<'a> {
    pub rcon: &'a mut RconDispatcher,
    pub bans: &'a mut Bans,
    pub logs: &'a mut Logs,
}

impl RconHandler<'_> {
    /// Decides the calls that have come in.
    pub fn serve(&mut self, server: &Server, console: &mut ServerConsole) {
        self.rcon.now = server.now();
        self.rcon.body_bytes = (console.cvars()["sv_rcon_replysize"].as_u32() as usize)
            .clamp(*BODY_BYTES.start() as usize, *BODY_BYTES.end() as usize);
        self.close_refusal_window(console.cvars());
        let calls = self.rcon.listener.calls();
        let calls: Vec<_> = calls.try_iter().take(calls.len()).collect();
        self.rcon.access.set_password(console.cvars()["rcon_password"].as_str());
        for call in calls {
            let reply = match self.decide(&call, console.cvars()) {
                Err(reply) => reply,
                Ok(text) => match console.submit(&text, Source::Rcon(call.peer)) {
                    Ok(job) => {
                        self.rcon.running.push((job, call, self.rcon.now + REPLY_TIMEOUT));
                        continue;
                    }
                    Err(busy) => self.rcon.output(format!("{busy}\n")),
                },
            };
            self.rcon.finished.push((call, reply));
        }
    }

    /// The text to run, or else the reply.
    fn decide(&mut self, call: &RconCall, cvars: &Cvars) -> Result<String, RconReply> {
        match &call.request {
            RconRequest::Command { text, token: Some(token) }
                if self.rcon.access.is_valid(*token) =>
            {
                if is_oversized(text, cvars) {
                    let most = cvars["sv_rcon_maxpacketsize"].as_u32();
                    let refusal = format!("Not run: sv_rcon_maxpacketsize is {most} bytes\n");
                    return Err(self.rcon.output(refusal));
                }
                let text = text_file::decode(text);
                if !text.is_empty() && cvars["sv_rcon_log"].as_bool() {
                    let (peer, shown) = (call.peer, without_secrets(&text, cvars));
                    self.logs
                        .write(cvars, &format!("rcon from \"{peer}\": command {}", Quoted(&shown)));
                }
                Ok(text)
            }
            // The peer knew the previous password, so this does not count as a failed login.
            RconRequest::Command { token: Some(_), .. } => Err(RconReply::Refused),
            RconRequest::Command { text, .. } => {
                Err(self.answer_unauthenticated(call.peer, text, false, cvars))
            }
            RconRequest::Login { password } => {
                Err(self.answer_unauthenticated(call.peer, password, true, cvars))
            }
        }
    }

    /// Answers somebody who has not logged in.
    fn answer_unauthenticated(
        &mut self,
        peer: SocketAddr,
        body: &[u8],
        is_login: bool,
        cvars: &Cvars,
    ) -> RconReply {
        let (ip, network) = (peer.ip(), Network::of_subscriber(peer.ip()));
        let whitelisted = admission::addresses(&cvars["sv_rcon_whitelist_address"]).contains(ip);
        if !whitelisted && (!self.bans.admits(ip) || self.is_banned(network, cvars)) {
            return RconReply::Close;
        }
        if !self.rcon.access.has_password() {
            self.log_refusal(
                cvars,
                &format!("rcon from \"{peer}\": refused, rcon_password is empty"),
            );
            return RconReply::Refused;
        }
        if is_oversized(body, cvars) {
            if !whitelisted && cvars["sv_rcon_maxpacketbans"].as_bool() {
                self.ban(network, "an oversized RCON request", cvars);
            }
            return RconReply::Close;
        }
        if is_login && let Some(token) = self.rcon.access.log_in(network, body) {
            return RconReply::LoggedIn(token);
        }
        self.log_refusal(cvars, &format!("rcon from \"{peer}\": Bad Password"));
        let limits = FailureLimits {
            recent: cvars["sv_rcon_minfailures"].as_u32() as usize,
            window: cvars["sv_rcon_minfailuretime"].as_seconds(),
            total: cvars["sv_rcon_maxfailures"].as_u32() as usize,
        };
        if !whitelisted && self.rcon.access.record_failure(network, self.rcon.now, limits) {
            self.ban(network, "failed RCON logins", cvars);
        }
        RconReply::Refused
    }

    /// The address filter is rebuilt only at the end of the frame, so the list itself is checked,
    /// to stop guesses that arrive in the same frame as the ban.
    fn is_banned(&self, network: Network, cvars: &Cvars) -> bool {
        let listed =
            cvars["sv_filterban"].as_bool() && self.bans.addresses.expiry(network).is_some();
        listed || self.rcon.access.is_blocked(network, self.rcon.now)
    }

    fn ban(&mut self, network: Network, offence: &str, cvars: &Cvars) {
        let is_chosen = cvars["sv_rcon_banpenalty"].as_f64() >= 0.0;
        let length =
            if is_chosen { cvars["sv_rcon_banpenalty"].as_seconds() * 60 } else { USUAL_PENALTY };
        let expiry = Expiry::starting(self.rcon.now, length);
        // Under `sv_filterban 0` an entry would admit the address. Failed logins may fill only half
        // of the list, which leaves room for the operator.
        let listed = is_chosen
            && cvars["sv_filterban"].as_bool()
            && self.bans.addresses.len() < MAX_BANS / 2
            && self.bans.addresses.insert(network, expiry).is_ok();
        if !listed {
            self.rcon.access.block(network, self.rcon.now, expiry);
        }
        let how_long = describe_length(length);
        let scope = if listed { "" } else { " from RCON" };
        let message =
            format!("Banning {network}{scope} {how_long} for {offence}; removeip lifts the ban");
        if self.log_refusal(cvars, &message) && listed && cvars["sv_logbans"].as_bool() {
            self.logs.write(cvars, &describe(network, length));
        }
    }

    /// Returns whether the line was shown.
    fn log_refusal(&mut self, cvars: &Cvars, line: &str) -> bool {
        if self.rcon.refusals == 0 {
            self.rcon.refusal_window_end = self.rcon.now + REFUSAL_WINDOW;
        }
        self.rcon.refusals += 1;
        let shown = self.rcon.refusals <= MAX_REFUSAL_LINES;
        if shown {
            self.logs.announce(cvars, line);
        }
        shown
    }

    fn close_refusal_window(&mut self, cvars: &Cvars) {
        if self.rcon.now >= self.rcon.refusal_window_end {
            let hidden = std::mem::take(&mut self.rcon.refusals).saturating_sub(MAX_REFUSAL_LINES);
            if hidden > 0 {
                self.logs.announce(cvars, &format!("rcon: {hidden} more refusals were not shown"));
            }
        }
    }
}

fn is_oversized(body: &[u8], cvars: &Cvars) -> bool {
    body.len() + OVERHEAD > cvars["sv_rcon_maxpacketsize"].as_u32() as usize
}

/// `text` with each command cut off after the name of a secret. Looking for the name anywhere also
/// catches aliases and the cvars of plug-ins that are not here.
fn without_secrets(text: &str, cvars: &Cvars) -> String {
    let cut = |(_, command): (usize, &str)| {
        let lower = command.to_ascii_lowercase();
        let secrets = cvars.flagged(Flags::PROTECTED).map(Cvar::name);
        let secrets = secrets.chain(["password", "steamaccount"]);
        match secrets.filter_map(|name| Some(lower.find(name)? + name.len())).min() {
            Some(end) if end < command.len() => format!("{} ***", &command[..end]),
            _ => command.to_owned(),
        }
    };
    split_commands(text).map(cut).collect::<Vec<_>>().join("; ")
}
