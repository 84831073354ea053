//! Scenario files, in TOML. `docs/scenarios.md` has the format.
//!
//! A value is written as on the command line, and is read by the same code.

use std::ops::Range;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use glam::Vec2;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::stages::{Stage, StageKind, Stages};
use super::{CommandText, Every, Press, Scenario, Tickets};
use crate::options::Load;
use crate::options::values::{self, MAX_CLIENTS, MAX_DURATION};
use crate::text_file;

const VERSION: i64 = 1;
const MAX_FILE_MIB: u64 = 1;
const MAX_POPULATIONS: usize = 16;
const MAX_STAGES: usize = 256;
const MAX_LIST_ITEMS: usize = 64;
const MAX_NAME_BYTES: usize = 32;
/// Shares such as three of 33.3% may miss the whole by this much.
const SHARE_TOLERANCE: f64 = 0.002;

pub struct ScenarioFile {
    pub name: String,
    /// At least one.
    pub populations: Vec<PopulationSettings>,
    pub stages: Stages,
}

/// What is `None` stays as on the command line, and lists are added to that one's.
pub struct PopulationSettings {
    pub name: String,
    pub share: f64,
    pub scenario: Scenario,
    spot: Option<Vec2>,
    churn: Option<f64>,
    query_rate: Option<f64>,
    cmdrate: Option<f64>,
    updaterate: Option<f64>,
    distant: Option<bool>,
    encrypt: Option<bool>,
    delay: Option<Duration>,
    jitter: Option<Duration>,
    loss: Option<f64>,
    tickets: Option<Arc<Tickets>>,
    on_join: Vec<CommandText>,
    every: Vec<Every>,
    press: Vec<Press>,
}

impl PopulationSettings {
    pub fn load(&self, usual: &Load) -> Load {
        Load {
            spot: self.spot.unwrap_or(usual.spot),
            churn: self.churn.unwrap_or(usual.churn),
            query_rate: self.query_rate.unwrap_or(usual.query_rate),
            cmdrate: self.cmdrate.or(usual.cmdrate),
            updaterate: self.updaterate.or(usual.updaterate),
            distant: self.distant.unwrap_or(usual.distant),
            encrypt: self.encrypt.unwrap_or(usual.encrypt),
            delay: self.delay.unwrap_or(usual.delay),
            jitter: self.jitter.unwrap_or(usual.jitter),
            loss: self.loss.unwrap_or(usual.loss),
            tickets: self.tickets.clone().or(usual.tickets.clone()),
            on_join: [&usual.on_join[..], &self.on_join].concat(),
            every: [&usual.every[..], &self.every].concat(),
            press: [&usual.press[..], &self.press].concat(),
            ..usual.clone()
        }
    }
}

type Field = Option<Spanned<Value>>;

#[derive(Deserialize)]
struct Header {
    version: Field,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileText {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default)]
    population: Vec<Spanned<PopulationText>>,
    #[serde(default)]
    stage: Vec<Spanned<StageText>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PopulationText {
    name: Field,
    share: Field,
    behaviour: Field,
    spot: Field,
    churn: Field,
    query_rate: Field,
    cmdrate: Field,
    updaterate: Field,
    distant: Option<bool>,
    encrypt: Option<bool>,
    delay: Field,
    jitter: Field,
    loss: Field,
    tickets: Field,
    on_join: Vec<Spanned<Value>>,
    every: Vec<Spanned<Value>>,
    press: Vec<Spanned<Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StageText {
    name: Field,
    kind: StageKind,
    clients: Field,
    duration: Spanned<Value>,
}

/// Where in the text it is, and what.
struct Mistake(Range<usize>, String);

impl Mistake {
    fn at<T>(place: &Spanned<T>, what: impl Into<String>) -> Self {
        Self(place.span(), what.into())
    }
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self(error.span().unwrap_or_default(), error.message().trim().to_owned())
    }
}

impl ScenarioFile {
    pub fn read(path: &Path) -> Result<Self, String> {
        Self::parse(&text_file::read(path, MAX_FILE_MIB)?, path)
    }

    fn parse(text: &str, path: &Path) -> Result<Self, String> {
        let read = || {
            check_version(text)?;
            let file: FileText = toml::from_str(text)?;
            if file.population.is_empty() && file.stage.is_empty() {
                return Err(Mistake(
                    0..0,
                    "the file has no [[population]] and no [[stage]]".into(),
                ));
            }
            Ok(Self {
                name: path.file_stem().unwrap_or_default().to_string_lossy().into(),
                stages: stages(&file.stage)?,
                populations: populations(file.population, path.parent().unwrap_or(path))?,
            })
        };
        read().map_err(|Mistake(place, what)| {
            let line = text.bytes().take(place.start).filter(|&byte| byte == b'\n').count() + 1;
            crate::display::printable(&format!("{}, line {line}: {what}", path.display()))
        })
    }
}

fn check_version(text: &str) -> Result<(), Mistake> {
    let usual = || format!("a scenario file starts with version = {VERSION}");
    let version = toml::from_str::<Header>(text)?.version.ok_or_else(|| Mistake(0..0, usual()))?;
    match version.get_ref().as_integer() {
        Some(VERSION) => Ok(()),
        Some(newer) if newer > VERSION => {
            Err(Mistake::at(&version, format!("version {newer} needs a newer loadgen")))
        }
        _ => Err(Mistake::at(&version, usual())),
    }
}

fn value<T>(
    field: &Spanned<Value>,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<T, Mistake> {
    let text = match field.get_ref() {
        Value::String(text) => text.trim().to_owned(),
        Value::Integer(number) => number.to_string(),
        // With its point, so that 1.000 is no whole number.
        Value::Float(number) => format!("{number:?}"),
        _ => return Err(Mistake::at(field, "expected a text in quotes, or a number")),
    };
    parse(&text).map_err(|error| Mistake::at(field, format!("{text:?}: {error}")))
}

fn optional<T>(
    field: &Field,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>, Mistake> {
    field.as_ref().map(|field| value(field, parse)).transpose()
}

fn list<T: FromStr<Err = String>>(fields: &[Spanned<Value>]) -> Result<Vec<T>, Mistake> {
    at_most(fields, MAX_LIST_ITEMS, "items in a list")?
        .iter()
        .map(|field| value(field, T::from_str))
        .collect()
}

fn at_most<'a, T>(
    items: &'a [Spanned<T>],
    most: usize,
    what: &str,
) -> Result<&'a [Spanned<T>], Mistake> {
    items
        .get(most)
        .map_or(Ok(items), |extra| Err(Mistake::at(extra, format!("the most is {most} {what}"))))
}

fn populations(
    mut texts: Vec<Spanned<PopulationText>>,
    folder: &Path,
) -> Result<Vec<PopulationSettings>, Mistake> {
    if texts.is_empty() {
        texts.push(Spanned::new(0..0, PopulationText::default()));
    }
    let mut all = Vec::<PopulationSettings>::new();
    for text in at_most(&texts, MAX_POPULATIONS, "populations")? {
        let next = population(text.get_ref(), folder)?;
        if texts.len() > 1 && text.get_ref().name.is_none() {
            return Err(Mistake::at(text, "each of several populations needs a name"));
        }
        if all.iter().any(|it| it.name.eq_ignore_ascii_case(&next.name)) {
            return Err(Mistake::at(text, format!("there is already a population {}", next.name)));
        }
        if next.share == 0.0 && all.iter().any(|it| it.share == 0.0) {
            return Err(Mistake::at(
                text,
                "only one population can leave out its share, and take the rest",
            ));
        }
        all.push(next);
    }
    let rest = 1.0 - all.iter().map(|it| it.share).sum::<f64>();
    match all.iter_mut().find(|it| it.share == 0.0) {
        Some(open) if rest > 1e-9 => open.share = rest,
        None if rest.abs() <= SHARE_TOLERANCE => {}
        open => {
            let fault = if open.is_some() {
                "which leaves nothing for the one without"
            } else {
                "and not to 100%"
            };
            let what = format!("the shares add up to {:.1}%, {fault}", (1.0 - rest) * 100.0);
            return Err(Mistake::at(&texts[texts.len() - 1], what));
        }
    }
    Ok(all)
}

/// Its share is 0 if it has none.
fn population(text: &PopulationText, folder: &Path) -> Result<PopulationSettings, Mistake> {
    let scenario = optional(&text.behaviour, Scenario::named)?.unwrap_or(Scenario::Spread);
    for (field, is_used, user) in [
        (&text.spot, scenario == Scenario::Crowd, "crowd"),
        (&text.churn, scenario == Scenario::Churn, "churn"),
        (&text.query_rate, scenario.has_strangers(), "query-flood"),
    ] {
        if let Some(field) = field.as_ref().filter(|_| !is_used) {
            return Err(Mistake::at(
                field,
                format!("this does nothing without behaviour = \"{user}\""),
            ));
        }
    }
    let share = |text: &str| {
        Some(values::share(text)?).filter(|&it| it > 0.0).ok_or("it would be empty".into())
    };
    Ok(PopulationSettings {
        name: optional(&text.name, population_name)?.unwrap_or("all".into()),
        share: optional(&text.share, share)?.unwrap_or(0.0),
        scenario,
        spot: optional(&text.spot, values::spot)?,
        churn: optional(&text.churn, values::share)?,
        query_rate: optional(&text.query_rate, values::rate)?,
        cmdrate: optional(&text.cmdrate, values::packet_rate)?,
        updaterate: optional(&text.updaterate, values::packet_rate)?,
        distant: text.distant,
        encrypt: text.encrypt,
        delay: optional(&text.delay, values::delay)?,
        jitter: optional(&text.jitter, values::delay)?,
        loss: optional(&text.loss, values::share)?,
        tickets: optional(&text.tickets, |name| Tickets::read(&folder.join(name)))?,
        on_join: list(&text.on_join)?,
        every: list(&text.every)?,
        press: list(&text.press)?,
    })
}

/// It becomes a key of the report, which a threshold can name.
fn population_name(text: &str) -> Result<String, String> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    (is_plain && (1..=MAX_NAME_BYTES).contains(&text.len()))
        .then(|| text.to_owned())
        .ok_or(format!("a population's name is up to {MAX_NAME_BYTES} of a to z, digits, - and _"))
}

fn stages(texts: &[Spanned<StageText>]) -> Result<Stages, Mistake> {
    let count = |text: &str| {
        let clients = text.parse().ok().filter(|&it| it <= MAX_CLIENTS);
        clients.ok_or(format!("expected a whole number of clients, from 0 to {MAX_CLIENTS}"))
    };
    let length = |text: &str| match values::time(text)?.as_millis() {
        0 => Err("a stage lasts at least 1ms".to_owned()),
        ms => Ok(ms as u32),
    };
    let mut stages = Stages::default();
    for text in at_most(texts, MAX_STAGES, "stages")? {
        let StageText { name, kind, clients, duration } = text.get_ref();
        let level = stages.clients_at(Duration::MAX);
        let clients = match (kind, optional(clients, count)?, stages.is_empty()) {
            (StageKind::Hold, None, false) => level,
            (StageKind::Hold, Some(other), false) if other != level => {
                let what = format!(
                    "a hold keeps the {level} clients that there are: ramp or spike to {other}"
                );
                return Err(Mistake::at(text, what));
            }
            (StageKind::Spike, Some(fewer), _) if fewer <= level => {
                let what = format!(
                    "a spike's clients are all that play in it, so more than the {level} before it"
                );
                return Err(Mistake::at(text, what));
            }
            (_, Some(clients), _) => clients,
            (_, None, _) => {
                return Err(Mistake::at(text, "this stage needs its number of clients"));
            }
        };
        let name =
            optional(name, |it| Ok(headwater_protocol::text::plain_text(it, 2 * MAX_NAME_BYTES)))?;
        let name = name.unwrap_or_else(|| format!("{kind:?}").to_lowercase());
        stages.0.push(Stage { name, kind: *kind, clients, duration_ms: value(duration, length)? });
        if stages.duration() > MAX_DURATION {
            return Err(Mistake::at(duration, "the stages last over 24h in all"));
        }
    }
    match texts.first() {
        Some(first) if stages.most_clients() == 0 => {
            Err(Mistake::at(first, "no stage has any clients"))
        }
        _ => Ok(stages),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Never change it: add another when the format grows.
    const FIXTURE: &str = include_str!("../../tests/fixtures/scenario-1.toml");

    fn parse(text: &str) -> Result<ScenarioFile, String> {
        ScenarioFile::parse(text, Path::new("load.toml"))
    }

    #[test]
    fn a_file_of_version_1_gives_its_populations_and_stages() {
        let file = parse(FIXTURE).unwrap();
        let usual = crate::options::parse_run("--jitter 3ms --press jump:1s").unwrap().load;
        let [wired, mobile] = [0, 1].map(|index| file.populations[index].load(&usual));
        assert_eq!(Vec::from_iter(file.populations.iter().map(|it| it.share)), [0.8, 0.2]);
        assert_eq!([wired.delay, wired.jitter, mobile.delay].map(|it| it.as_millis()), [0, 3, 100]);
        assert_eq!(
            (mobile.loss, mobile.updaterate, mobile.spot),
            (0.05, Some(20.0), Vec2::new(-512.0, 300.0))
        );
        assert_eq!(
            Vec::from_iter(wired.press.iter().map(Press::to_string)),
            ["jump:1s", "speed:4s:1s"]
        );
        assert_eq!(wired.on_join[0].for_bot(7), "say I am 7");

        let clients = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
            .map(|it| file.stages.clients_at(Duration::from_secs(it)));
        assert_eq!(clients, [0, 20, 40, 40, 100, 100, 40, 25, 10, 10]);
    }

    #[test]
    fn a_mistake_names_its_line() {
        for (right, wrong, line, hint) in [
            ("version = 1", "", 1, "version = 1"),
            ("version = 1", "version = 2\nnew = 1", 1, "newer loadgen"),
            ("delay =", "dealy =", 15, "unknown field `dealy`"),
            ("\"100ms\"", "100", 15, "its unit"),
            ("\"100ms\"", "100ms", 15, ""),
            ("\"5%\"", "0.05", 16, "its sign"),
            ("\"20%\"", "\"100%\"", 9, "leaves nothing"),
            ("name = \"wired\"", "name = \"wired\"\nshare = \"70%\"", 10, "add up to 90.0%"),
            ("share = \"20%\"", "", 9, "only one population"),
            ("\"mobile\"", "\"Wired\"", 9, "already"),
            ("\"crowd\"", "\"spread\"", 13, "behaviour = \"crowd\""),
            ("speed:4s:1s", "speed:1s:4s", 7, "interval comes first"),
            ("clients = 100", "clients = 1.000", 31, "whole number"),
            ("clients = 100", "clients = 30", 28, "more than the 40"),
            ("kind = \"hold\"", "kind = \"hold\"\nclients = 9", 24, "keeps the 40"),
            ("kind = \"hold\"", "kind = \"ramp\"", 24, "needs its number"),
            ("kind = \"hold\"", "kind = \"wait\"", 25, "`ramp`, `hold`, `spike`"),
            ("[[stage]]", "[[stages]]", 19, "unknown field `stages`"),
        ] {
            let error = parse(&FIXTURE.replacen(right, wrong, 1)).err().unwrap();
            assert!(
                error.starts_with(&format!("load.toml, line {line}: ")) && error.contains(hint),
                "{wrong}: {error}"
            );
        }
    }
}
