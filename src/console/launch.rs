//! srcds's launch line: `-option value` and `+command arguments`, in any order.

use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use super::spelling::nearest;
use super::syntax::Args;

/// Each option's usage and meaning.
pub const OPTIONS: &[(&str, &str)] = &[
    ("ip ADDRESS", "IPv4 or IPv6 address to listen on (default: all)"),
    ("port N", "UDP for play and queries, TCP for RCON; 0 picks a free one (default: 27015)"),
    ("game DIR", "Directory of cfg/, maps/ and logs/; need not exist (default: .)"),
    ("maxplayers N", "Slots, 1 to 65535 (default: 4096)"),
    ("tickrate N", "Ticks a second, 10 to 1000 (default: 66.67)"),
    ("reactors N", "Threads that receive datagrams (default: from the CPUs)"),
    ("shards N", "Threads that simulate and send (default: from the CPUs)"),
    ("cpus LIST", "CPUs to pin threads to, such as 2-5,8, or none (default: all allowed)"),
    ("io BACKEND", "uring, mmsg, xdp, or auto for io_uring unless it is blocked (default: auto)"),
    ("interface NAME", "The network device for -io xdp (default: the one that has -ip)"),
    ("nap MS", "How long a busy reactor lets datagrams gather between reads"),
    ("metrics ADDRESS", "Serve /metrics, /healthz and /readyz over HTTP (default: off)"),
    ("pidfile FILE", "Write the process id to this file"),
    ("tempkey", "Use a new key that ends with the process, and not server.key"),
    ("condebug", "Copy the console to console.log in the game directory"),
    ("listen", "Run a server and join it as the local player"),
    ("help", "Print this text"),
    ("version", "Print the version"),
];

/// What launchers pass for srcds's wrapper script or Steam, or to ask for what this server always
/// does. They are accepted and ignored.
pub const ACCEPTED_OPTIONS: &[&str] = &[
    "authkey",
    "autoupdate",
    "console",
    "debug",
    "disableluarefresh",
    "enablefakeip",
    "insecure",
    "nohltv",
    "norestart",
    "secure",
    "secured",
    "steam_dir",
    "steamcmd_script",
    "steamport",
    "strictportbind",
    "unrestricted_maxplayers",
    "usercon",
];

/// The most reactors, and the most simulation shards, in one server.
pub const MAX_THREADS: usize = 256;

/// A parsed launch line. `None` means that the default applies.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    /// `-ip` or `+ip`.
    pub ip: Option<IpAddr>,
    /// `-port`, `+port` or `+hostport`.
    pub port: Option<u16>,
    /// `-game`.
    pub game_dir: Option<PathBuf>,
    /// `-maxplayers` or `+maxplayers`.
    pub max_players: Option<u16>,
    /// `-tickrate`.
    pub tick_rate: Option<f64>,
    /// `-reactors`.
    pub reactors: Option<usize>,
    /// `-shards`.
    pub shards: Option<usize>,
    /// `-cpus`, for the runtime to check.
    pub cpus: Option<String>,
    /// `-io`, for the runtime to check.
    pub io: Option<String>,
    /// `-interface`.
    pub interface: Option<String>,
    /// `-nap`, for the runtime to check.
    pub nap: Option<String>,
    /// `-metrics`, for the runtime to check.
    pub metrics: Option<String>,
    /// `-pidfile`.
    pub pid_file: Option<PathBuf>,
    /// `-tempkey`.
    pub temporary_key: bool,
    /// `-listen`.
    pub listen: bool,
    /// `-help`.
    pub help: bool,
    /// `-version`.
    pub version: bool,
    /// The `+` commands, in order. Each is exactly one command, whatever it holds.
    pub commands: Vec<String>,
    /// One line to print for each word that was ignored.
    pub notes: Vec<String>,
}

/// An option's value that the server cannot start with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("-{option} {value:?} is not valid: give {expected}")]
pub struct BadOption {
    option: String,
    value: String,
    expected: String,
}

impl Launch {
    /// Parses the words after the program's name.
    pub fn parse(words: impl IntoIterator<Item = impl Into<String>>) -> Result<Self, BadOption> {
        let words: Vec<String> = words.into_iter().map(Into::into).collect();
        let mut launch = Self::default();
        let mut groups = words.chunk_by(|_, next| switch(next).is_none()).peekable();
        while let Some(group) = groups.next() {
            let Some((sign, name, attached)) = switch(&group[0]) else {
                launch.note_ignored(group.iter().map(String::as_str));
                continue;
            };
            // This may be a password with a +, which only the console can tell from a command.
            let keeps_case =
                group.len() == 1 && launch.commands.last().is_some_and(|it| is_secret(it));
            let (typed, name) = (name, name.to_ascii_lowercase());
            let mut values = attached.map_or(Vec::new(), |text| match sign {
                '+' => Args::parse(&group[0][1..]).words(),
                _ => vec![text],
            });
            values.extend(group[1..].iter().map(String::as_str));
            if sign == '+'
                && values.is_empty()
                && is_secret(&name)
                && let Some([word]) = groups.next_if(|it| is_lone_unknown_option(it))
            {
                let (note, is_taken) = doubtful_secret(&name, '-');
                launch.notes.push(note);
                if !is_taken {
                    continue;
                }
                values.push(word);
            }
            match (sign, name.as_str()) {
                // Sockets are bound and slots allotted before any command runs.
                ('+', "hostport") => launch.option("port", &values)?,
                ('+', "ip" | "port" | "maxplayers") | ('-', _) => launch.option(&name, &values)?,
                _ if keeps_case => launch.commands.push(command(typed, &values)),
                _ => launch.commands.push(command(&name, &values)),
            }
        }
        Ok(launch)
    }

    /// Whether the line has `+name`.
    pub fn has_command(&self, name: &str) -> bool {
        self.commands.iter().any(|command| Args::parse(command).name().eq_ignore_ascii_case(name))
    }

    /// What `-help` prints.
    pub fn usage() -> String {
        let options = OPTIONS.iter().map(|(usage, meaning)| format!("  -{usage:<17}{meaning}\n"));
        format!(
            "Usage: headwater [-option value]... [+command arguments]...\n\n\
             Options (--option value and --option=value work too):\n{}\n\
             Any console command runs at start-up after a +:\n  \
             +map NAME         Serve this map (default: arena)\n  \
             +connect HOST     Join a server instead of running one\n  \
             +cvarlist +quit   List every command and cvar\n",
            options.collect::<String>()
        )
    }

    fn option(&mut self, name: &str, values: &[&str]) -> Result<(), BadOption> {
        let known = option_names();
        let mut rest = values.iter().copied();
        match name {
            "tempkey" => self.temporary_key = true,
            "listen" => self.listen = true,
            "help" | "h" => self.help = true,
            "version" => self.version = true,
            "condebug" => self.commands.insert(0, "con_logfile console.log".to_owned()),
            _ if ACCEPTED_OPTIONS.contains(&name) => return Ok(()),
            _ if known.clone().any(|known| known == name) => match rest.next().map(str::trim) {
                None | Some("") => self.notes.push(format!("-{name} has no value, so is ignored")),
                Some(value) => self.set(name, value).map_err(|expected| BadOption {
                    option: name.to_owned(),
                    value: value.to_owned(),
                    expected,
                })?,
            },
            _ => {
                let near = nearest(name, known.chain(ACCEPTED_OPTIONS.iter().copied()));
                let hint = match near {
                    Some(near) => format!(". Did you mean \"-{near}\"?"),
                    None if is_secret(name) => format!(". A cvar is set by \"+{name}\""),
                    None => String::new(),
                };
                self.notes.push(format!("Unknown option \"-{name}\"{hint}"));
                return Ok(());
            }
        }
        self.note_ignored(rest);
        Ok(())
    }

    /// The error says what was expected.
    fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        match name {
            "ip" => self.ip = Some(address(value)?),
            "port" => self.port = Some(number(value, 0..=u16::MAX)?),
            "game" => self.game_dir = Some(value.into()),
            "maxplayers" => self.max_players = Some(number(value, 1..=u16::MAX)?),
            "tickrate" => self.tick_rate = Some(number(value, 10.0..=1000.0)?),
            "reactors" => self.reactors = Some(number(value, 1..=MAX_THREADS)?),
            "shards" => self.shards = Some(number(value, 1..=MAX_THREADS)?),
            "cpus" => self.cpus = Some(value.into()),
            "io" => self.io = Some(value.into()),
            "interface" => self.interface = Some(value.into()),
            "nap" => self.nap = Some(value.into()),
            "metrics" => self.metrics = Some(value.into()),
            "pidfile" => self.pid_file = Some(value.into()),
            _ => unreachable!("-{name} is listed with a value"),
        }
        Ok(())
    }

    fn note_ignored<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        for word in words.filter(|word| !word.is_empty()) {
            let name = word.split([' ', '=']).next().filter(|name| is_secret(name));
            let shown = name.unwrap_or(word);
            self.notes
                .push(format!("Ignoring {shown:?}: options start with - and commands with +"));
            if name.is_some() {
                return;
            }
        }
    }
}

fn option_names() -> impl Iterator<Item = &'static str> + Clone {
    OPTIONS.iter().map(|(usage, _)| usage.split(' ').next().unwrap_or(usage))
}

/// Whether `word` names a setting whose value must not be printed.
fn is_secret(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    !word.contains(' ') && ["password", "secret"].iter().any(|end| word.ends_with(end))
}

/// What to say when the secret `name` lacks a value and the next word, which starts with `sign`, is
/// unknown. Also returns whether to take that word as the value. It may as well be a switch after
/// an empty variable, so it is taken only where that keeps people out.
pub(super) fn doubtful_secret(name: &str, sign: char) -> (String, bool) {
    match name {
        "rcon_password" => (
            format!(
                "Ignoring +{name} and the next word, which starts with {sign}. Put such a password in a config"
            ),
            false,
        ),
        _ => (
            format!("+{name} takes the next word as its value, though that starts with {sign}"),
            true,
        ),
    }
}

fn is_lone_unknown_option(group: &[String]) -> bool {
    let ([_], Some(('-', name, _))) = (group, switch(&group[0])) else { return false };
    let mut known = option_names().chain(ACCEPTED_OPTIONS.iter().copied()).chain(["h"]);
    !known.any(|known| known.eq_ignore_ascii_case(name))
}

/// The sign, name and attached value of a word that starts an option or a command. Words such as
/// `-1` and `-=Clan=-` do not: they are values.
fn switch(word: &str) -> Option<(char, &str, Option<&str>)> {
    let sign = word.chars().next().filter(|sign| matches!(sign, '+' | '-'))?;
    let rest = word.strip_prefix("--").unwrap_or(&word[1..]);
    let separator = |c| c == ' ' || (c == '=' && sign == '-');
    let (name, attached) = rest.split_once(separator).map_or((rest, None), |(n, v)| (n, Some(v)));
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.=".contains(c));
    let sets_secret = name.split_once('=').is_some_and(|(name, _)| is_secret(name));
    (starts_well && (is_name || sets_secret)).then_some((sign, name, attached))
}

/// Puts back the quotes that the shell took off.
fn command(name: &str, values: &[&str]) -> String {
    let mut text = name.to_owned();
    for value in values {
        let one_word =
            !value.is_empty() && !value.contains([' ', '\t', ';']) && !value.contains("//");
        let quote = if one_word || value.contains('"') { "" } else { "\"" };
        text.extend([" ", quote, &value.replace('\n', " "), quote]);
    }
    text
}

fn number<T>(value: &str, range: RangeInclusive<T>) -> Result<T, String>
where
    T: FromStr + PartialOrd + std::fmt::Display,
{
    let expected = || format!("a number from {} to {}", range.start(), range.end());
    value.parse().ok().filter(|number| range.contains(number)).ok_or_else(expected)
}

fn address(value: &str) -> Result<IpAddr, String> {
    match value {
        "0" => Ok(Ipv4Addr::UNSPECIFIED.into()),
        "localhost" => Ok(Ipv4Addr::LOCALHOST.into()),
        _ => value.trim_matches(['[', ']']).parse().map_err(|_| {
            "an IPv4 or IPv6 address of this host, without a port, or 0 for all".to_owned()
        }),
    }
}
