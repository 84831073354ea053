//! Console variables: text with a numeric reading, a default, bounds and flags.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Index, RangeInclusive};
use std::time::Duration;

use headwater_protocol::text::{leading_number, printable};

use super::flags::Flags;
use super::syntax::MAX_COMMAND_BYTES;

/// The longest value: what the wire's `SetConVar` carries.
const MAX_VALUE_BYTES: usize = 259;

type Check = fn(&str) -> Result<(), String>;

/// A console variable.
#[derive(Clone, Debug)]
pub struct Cvar {
    name: String,
    help: String,
    flags: Flags,
    default: String,
    text: String,
    /// It was last set by somebody's command, and not by a config or the launch line.
    is_set_by_hand: bool,
    numeric: bool,
    min: Option<f64>,
    max: Option<f64>,
    max_bytes: usize,
    check: Option<Check>,
    choices: &'static [&'static str],
}

impl Cvar {
    /// A cvar that takes any text.
    pub fn text(name: &str, default: &str, help: &str) -> Self {
        Self {
            name: name.to_ascii_lowercase(),
            help: help.to_owned(),
            flags: Flags::NONE,
            default: default.to_owned(),
            text: default.to_owned(),
            is_set_by_hand: false,
            numeric: false,
            min: None,
            max: None,
            max_bytes: MAX_VALUE_BYTES,
            check: None,
            choices: &[],
        }
    }

    /// A cvar that refuses a value which does not start with a number.
    pub fn number(name: &str, default: impl Into<f64>, help: &str) -> Self {
        Self { numeric: true, ..Self::text(name, &number_text(default.into()), help) }
    }

    /// A number that is 0 for off and anything else for on.
    pub fn switch(name: &str, default: bool, help: &str) -> Self {
        Self { choices: &["0", "1"], ..Self::number(name, u8::from(default), help) }
    }

    /// Adds flags.
    pub fn with(self, flags: Flags) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    /// Clamps values to at least `min`.
    pub fn at_least(self, min: impl Into<f64>) -> Self {
        Self { min: Some(min.into()), ..self }
    }

    /// Clamps values to `range`.
    pub fn within<T: Into<f64>>(self, range: RangeInclusive<T>) -> Self {
        let (min, max) = range.into_inner();
        Self { min: Some(min.into()), max: Some(max.into()), ..self }
    }

    /// Lets a list that never goes on the wire be as long as a command.
    pub fn long(self) -> Self {
        Self { max_bytes: MAX_COMMAND_BYTES, ..self }
    }

    /// Refuses the values for which `check` gives a reason.
    pub fn checked(self, check: Check) -> Self {
        Self { check: Some(check), ..self }
    }

    /// The name, in lower case.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it is for.
    pub fn help(&self) -> &str {
        &self.help
    }

    /// Its flags.
    pub fn flags(&self) -> Flags {
        self.flags
    }

    /// The value that it starts with.
    pub fn default_value(&self) -> &str {
        &self.default
    }

    /// The value as text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The value of a password: `None` if it is empty or `none`.
    pub fn as_password(&self) -> Option<&str> {
        Some(self.as_str()).filter(|text| !text.is_empty() && !text.eq_ignore_ascii_case("none"))
    }

    /// The value for logs and server browsers: a protected one shows only whether it is set.
    pub fn public_value(&self) -> &str {
        match self.as_password() {
            _ if !self.flags.contains(Flags::PROTECTED) => &self.text,
            None => "0",
            Some(_) => "1",
        }
    }

    /// The number that the value starts with, or 0. Always finite, even as an `f32`.
    pub fn as_f64(&self) -> f64 {
        leading_number(&self.text).map_or(0.0, |(number, _)| number)
    }

    /// The number in single precision.
    pub fn as_f32(&self) -> f32 {
        self.as_f64() as f32
    }

    /// The number's whole part, saturated; 0 if negative.
    pub fn as_u32(&self) -> u32 {
        self.as_f64() as u32
    }

    /// Whether the number's whole part is other than 0.
    pub fn as_bool(&self) -> bool {
        self.as_f64().trunc() != 0.0
    }

    /// The number as seconds, from zero to 136 years.
    pub fn as_seconds(&self) -> Duration {
        Duration::from_secs_f64(self.as_f64().clamp(0.0, u32::MAX.into()))
    }

    pub(super) fn is_numeric(&self) -> bool {
        self.numeric
    }

    pub(super) fn choices(&self) -> &[&str] {
        self.choices
    }

    /// The text to store for `value`, and a remark if it will not be read as typed.
    fn accept(&self, value: &str) -> Result<(String, Option<String>), String> {
        let text: String = value.chars().filter(|&c| printable(c)).collect();
        if text.len() > self.max_bytes {
            return Err(format!("the value is longer than {} bytes", self.max_bytes));
        }
        self.check.map_or(Ok(()), |check| check(&text))?;
        if !self.numeric {
            return Ok((text, None));
        }
        let (number, rest) =
            leading_number(&text).ok_or_else(|| format!("\"{text}\" is not a number"))?;
        let clamped = number.max(self.min.unwrap_or(number)).min(self.max.unwrap_or(f64::MAX));
        let problem = match rest.trim() {
            _ if clamped != number => "is out of range",
            "" => return Ok((text, None)),
            _ => "is not a plain number",
        };
        let stored = number_text(clamped);
        let remark = format!("{}: \"{text}\" {problem}; using {stored}", self.name);
        Ok((stored, Some(remark)))
    }
}

/// The answer to a cvar's bare name, in the form that RCON tools match.
impl fmt::Display for Cvar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\" = \"{}\"", self.name, self.text)?;
        if self.text != self.default {
            write!(f, " ( def. \"{}\" )", self.default)?;
        }
        self.min.map_or(Ok(()), |min| write!(f, " min. {min:.6}"))?;
        self.max.map_or(Ok(()), |max| write!(f, " max. {max:.6}"))?;
        if self.flags != Flags::NONE {
            write!(f, "\n {}", self.flags)?;
        }
        write!(f, "\n - {}", self.help)
    }
}

/// The shortest text for `number`, without the noise of one that was widened from an `f32`.
pub(super) fn number_text(number: f64) -> String {
    if number.fract() == 0.0 { number.to_string() } else { (number as f32).to_string() }
}

/// All cvars of a console. Index it by a name that is known to be registered.
#[derive(Debug, Default)]
pub struct Cvars {
    by_name: BTreeMap<String, Cvar>,
    /// Each name at most once, so this is bounded even if nobody drains it.
    changed: Vec<String>,
}

impl Cvars {
    pub(super) fn insert(&mut self, cvar: Cvar) {
        self.by_name.insert(cvar.name.clone(), cvar);
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.by_name.remove(name);
    }

    /// The cvar of that name, in any letter case.
    pub fn get(&self, name: &str) -> Option<&Cvar> {
        self.by_name.get(name).or_else(|| self.by_name.get(&name.to_ascii_lowercase()))
    }

    /// All cvars, by name.
    pub fn iter(&self) -> impl Iterator<Item = &Cvar> {
        self.by_name.values()
    }

    /// The cvars that have all of `flags`, by name.
    pub fn flagged(&self, flags: Flags) -> impl Iterator<Item = &Cvar> {
        self.iter().filter(move |cvar| cvar.flags.contains(flags))
    }

    /// Sets a cvar whatever its flags. `Ok` holds a remark if the value had to be adjusted.
    pub fn set(&mut self, name: &str, value: &str) -> Result<Option<String>, String> {
        let name = name.to_ascii_lowercase();
        let cvar = self.by_name.get_mut(&name).ok_or_else(|| format!("{name} is not a cvar"))?;
        let (text, remark) =
            cvar.accept(value).map_err(|reason| format!("{name} is unchanged: {reason}"))?;
        if std::mem::replace(&mut cvar.text, text) != cvar.text {
            let cheats_ended = name == "sv_cheats" && !cvar.as_bool();
            self.note_change(name);
            if cheats_ended {
                self.reset(Flags::CHEAT);
            }
        }
        Ok(remark)
    }

    pub(super) fn note_setter(&mut self, name: &str, is_by_hand: bool) {
        if let Some(cvar) = self.by_name.get_mut(&name.to_ascii_lowercase()) {
            cvar.is_set_by_hand = is_by_hand;
        }
    }

    /// The names of the cvars whose values no config and no launch line has given them.
    pub fn set_by_hand(&self) -> impl Iterator<Item = &str> {
        self.iter().filter(|cvar| cvar.is_set_by_hand).map(Cvar::name)
    }

    /// Returns the cvars that have all of `flags` to their defaults.
    fn reset(&mut self, flags: Flags) {
        let altered = self.flagged(flags).filter(|cvar| cvar.text != cvar.default);
        for mut cvar in altered.cloned().collect::<Vec<_>>() {
            cvar.text.clone_from(&cvar.default);
            self.note_change(cvar.name.clone());
            self.insert(cvar);
        }
    }

    /// The names of the cvars whose value changed since the last call.
    pub fn take_changes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.changed)
    }

    /// Why something with these flags cannot be used now.
    pub(super) fn permit(&self, name: &str, flags: Flags) -> Result<(), String> {
        for (flag, key) in [(Flags::CHEAT, "sv_cheats"), (Flags::DEVELOPMENT, "developer")] {
            if flags.contains(flag) && !self.is_on(key) {
                return Err(format!("Can't use {name} unless {key} is 1"));
            }
        }
        Ok(())
    }

    pub(super) fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(Cvar::as_bool)
    }

    fn note_change(&mut self, name: String) {
        if !self.changed.contains(&name) {
            self.changed.push(name);
        }
    }
}

impl Index<&str> for Cvars {
    type Output = Cvar;

    fn index(&self, name: &str) -> &Cvar {
        self.get(name).unwrap_or_else(|| panic!("the cvar {name} was never registered"))
    }
}
