//! RCON on the control thread: it decides each [`Call`], runs commands and returns their output.

use std::net::SocketAddr;
use std::time::Duration;

use headwater_protocol::text_file;
use headwater_protocol::time::Time;

use super::access::{Access, MAX_FAILURES, Patience};
use super::frame::{MAX_FRAME_SIZE, OVERHEAD};
use super::{Call, Listener, Reply, Request};
use crate::admin::bans::{
    MAX_BANS, Network, Term, {self},
};
use crate::admin::logs::Quoted;
use crate::admin::{Admin, admission};
use crate::console::{Cvar, Cvars, Flags, JobId, Source, split_commands};
use crate::server::control::{Registrar, Server, ServerConsole};

/// A command that takes longer, by a `wait` perhaps, goes on without its caller.
const REPLY_TIMEOUT: Duration = Duration::from_secs(30);

/// Lines about strangers that are shown in one [`COMPLAINT_WINDOW`]. The rest are counted.
const MAX_COMPLAINTS: u64 = 20;
const COMPLAINT_WINDOW: Duration = Duration::from_secs(10);

pub fn register(registrar: &mut Registrar<'_, Admin>) {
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
            0,
            "Minutes that a ban for RCON abuse lasts. 0 is permanent.",
        )
        .at_least(0),
        Cvar::text("sv_rcon_whitelist_address", "", "Addresses never shut out of RCON, as CIDR.")
            .checked(admission::check_addresses),
        Cvar::number("sv_rcon_maxpacketsize", 1024, "The largest RCON request, in bytes.")
            .within(512..=MAX_FRAME_SIZE as u32),
        Cvar::switch(
            "sv_rcon_maxpacketbans",
            true,
            "Bans an address that exceeds `sv_rcon_maxpacketsize` without logging in.",
        ),
        Cvar::switch("sv_rcon_log", true, "Logs RCON commands."),
    ] {
        registrar.cvar(cvar);
    }
}

pub struct Dispatch {
    /// Commands under way, each with its deadline. Dropped before the listener, which would wait
    /// for their replies.
    running: Vec<(JobId, Call, Time)>,
    /// Held until the frame's end.
    finished: Vec<(Call, Reply)>,
    listener: Listener,
    access: Access,
    now: Time,
    complaints: u64,
    complaints_until: Time,
}

impl Dispatch {
    pub fn new(listener: Listener) -> Self {
        Self {
            running: Vec::new(),
            finished: Vec::new(),
            listener,
            access: Access::default(),
            now: Time::ZERO,
            complaints: 0,
            complaints_until: Time::ZERO,
        }
    }

    /// Takes the output of a console job that RCON submitted.
    pub fn finish(&mut self, job: JobId, output: &str) {
        for (_, call, _) in self.running.extract_if(.., |(id, ..)| *id == job) {
            self.finished.push((call, Reply::Output(output.to_owned())));
        }
    }

    /// Forgets an address's failures. True if they had shut it out of RCON alone.
    pub fn pardon(&mut self, network: Network) -> bool {
        self.access.pardon(network)
    }

    pub fn send_replies(&mut self, now: Time) {
        self.finished.drain(..).for_each(|(call, reply)| call.answer(reply));
        for (_, call, _) in self.running.extract_if(.., |(.., deadline)| now >= *deadline) {
            call.answer(Reply::Output("The command is still running.\n".into()));
        }
    }
}

impl Admin {
    /// Makes `inputs` ready when a call has come in.
    pub fn watch<'a>(&'a self, inputs: &mut crossbeam_channel::Select<'a>) {
        inputs.recv(self.rcon.listener.calls());
    }

    /// Decides the calls that have come in.
    pub(in crate::admin) fn serve_rcon(&mut self, server: &Server, console: &mut ServerConsole) {
        self.rcon.now = server.now();
        self.close_complaint_window(console.cvars());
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
                    Err(busy) => Reply::Output(format!("{busy}\n")),
                },
            };
            self.rcon.finished.push((call, reply));
        }
    }

    /// The text to run, or else the reply.
    fn decide(&mut self, call: &Call, cvars: &Cvars) -> Result<String, Reply> {
        match &call.request {
            Request::Command { text, ticket: Some(ticket) }
                if self.rcon.access.honours(*ticket) =>
            {
                if is_oversized(text, cvars) {
                    let most = cvars["sv_rcon_maxpacketsize"].as_u32();
                    let refusal = format!("Not run: sv_rcon_maxpacketsize is {most} bytes\n");
                    return Err(Reply::Output(refusal));
                }
                let text = text_file::decode(text);
                if !text.is_empty() && cvars["sv_rcon_log"].as_bool() {
                    let (peer, shown) = (call.peer, without_secrets(&text, cvars));
                    self.logs
                        .write(cvars, &format!("rcon from \"{peer}\": command {}", Quoted(&shown)));
                }
                Ok(text)
            }
            // It knew the last password, so it is no guesser.
            Request::Command { ticket: Some(_), .. } => Err(Reply::Refused),
            Request::Command { text, .. } => Err(self.vet(call.peer, text, false, cvars)),
            Request::Login { password } => Err(self.vet(call.peer, password, true, cvars)),
        }
    }

    /// Answers somebody who has not logged in.
    fn vet(&mut self, peer: SocketAddr, body: &[u8], is_login: bool, cvars: &Cvars) -> Reply {
        let (ip, network) = (peer.ip(), Network::of_subscriber(peer.ip()));
        let whitelisted = admission::addresses(&cvars["sv_rcon_whitelist_address"]).contains(ip);
        if !whitelisted && (!self.bans.admit(ip) || self.is_shut_out(network, cvars)) {
            return Reply::Close;
        }
        if !self.rcon.access.is_open() {
            self.complain(cvars, &format!("rcon from \"{peer}\": refused, rcon_password is empty"));
            return Reply::Refused;
        }
        if is_oversized(body, cvars) {
            if !whitelisted && cvars["sv_rcon_maxpacketbans"].as_bool() {
                self.shut_out(network, "an oversized RCON request", cvars);
            }
            return Reply::Close;
        }
        if is_login && let Some(ticket) = self.rcon.access.log_in(network, body) {
            return Reply::LoggedIn(ticket);
        }
        self.complain(cvars, &format!("rcon from \"{peer}\": Bad Password"));
        let patience = Patience {
            recent: cvars["sv_rcon_minfailures"].as_u32() as usize,
            window: cvars["sv_rcon_minfailuretime"].as_seconds(),
            total: cvars["sv_rcon_maxfailures"].as_u32() as usize,
        };
        if !whitelisted && self.rcon.access.fail(network, self.rcon.now, patience) {
            self.shut_out(network, "failed RCON logins", cvars);
        }
        Reply::Refused
    }

    /// The filter learns of a ban at the frame's end: too late for guesses that came in beside it.
    fn is_shut_out(&self, network: Network, cvars: &Cvars) -> bool {
        let listed = cvars["sv_filterban"].as_bool() && self.bans.addresses.term(network).is_some();
        listed || self.rcon.access.is_barred(network, self.rcon.now)
    }

    fn shut_out(&mut self, network: Network, offence: &str, cvars: &Cvars) {
        let length = cvars["sv_rcon_banpenalty"].as_seconds() * 60;
        let term = Term::starting(self.rcon.now, length);
        // Under `sv_filterban 0` an entry would be a welcome, and strangers must not fill the list.
        let listed = cvars["sv_filterban"].as_bool()
            && self.bans.addresses.len() < MAX_BANS / 2
            && self.bans.addresses.insert(network, term).is_ok();
        if !listed {
            self.rcon.access.bar(network, self.rcon.now, term);
        }
        let how_long = bans::phrase(length);
        let news = format!("Banning {network} {how_long} for {offence}; removeip lifts the ban");
        if self.complain(cvars, &news) && listed && cvars["sv_logbans"].as_bool() {
            self.logs.write(cvars, &bans::describe(network, length));
        }
    }

    /// Returns whether the line was shown.
    fn complain(&mut self, cvars: &Cvars, line: &str) -> bool {
        if self.rcon.complaints == 0 {
            self.rcon.complaints_until = self.rcon.now + COMPLAINT_WINDOW;
        }
        self.rcon.complaints += 1;
        let shown = self.rcon.complaints <= MAX_COMPLAINTS;
        if shown {
            self.logs.announce(cvars, line);
        }
        shown
    }

    fn close_complaint_window(&mut self, cvars: &Cvars) {
        if self.rcon.now >= self.rcon.complaints_until {
            let hidden = std::mem::take(&mut self.rcon.complaints).saturating_sub(MAX_COMPLAINTS);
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
