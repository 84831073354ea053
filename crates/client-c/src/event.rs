//! An event as a kind and a list of keyed values, so that one set of functions reads them all.

use headwater_client::{Event, EventValue, PropValue};

use crate::error::Result;
use crate::types::{HwError, HwEvent};

/// The value of a prop, or of an event's key.
pub enum Value {
    Numbers(Vec<f64>),
    Text(String),
}

impl Value {
    fn number(number: impl Into<f64>) -> Self {
        Self::numbers([number])
    }

    fn numbers(numbers: impl IntoIterator<Item = impl Into<f64>>) -> Self {
        Self::Numbers(numbers.into_iter().map(Into::into).collect())
    }

    pub fn as_numbers(&self) -> Result<&[f64]> {
        match self {
            Self::Numbers(numbers) => Ok(numbers),
            Self::Text(_) => Err(HwError::Argument.because("That value is a text.")),
        }
    }

    pub fn as_text(&self) -> Result<&str> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Numbers(_) => Err(HwError::Argument.because("That value is not a text.")),
        }
    }
}

impl From<&PropValue> for Value {
    fn from(value: &PropValue) -> Self {
        match value {
            PropValue::Int(it) => Self::number(*it as f64),
            PropValue::Float(it) => Self::number(*it),
            PropValue::Vector(it) => Self::numbers(it.to_array()),
            PropValue::VectorXY(it) => Self::numbers(it.to_array()),
            PropValue::String(it) => Self::Text(it.to_string()),
            PropValue::Array(values) => Self::numbers(
                values.iter().flat_map(|it| Self::from(it).as_numbers().unwrap_or(&[]).to_vec()),
            ),
            _ => Self::Numbers(Vec::new()),
        }
    }
}

impl From<&EventValue> for Value {
    fn from(value: &EventValue) -> Self {
        match *value {
            EventValue::String(ref it) => Self::Text(it.clone()),
            EventValue::Float(it) => Self::number(it),
            EventValue::Long(it) => Self::number(it),
            EventValue::Short(it) => Self::number(it),
            EventValue::Byte(it) => Self::number(it),
            EventValue::Bool(it) => Self::number(it),
            _ => Self::Numbers(Vec::new()),
        }
    }
}

pub struct KeyedEvent {
    pub kind: HwEvent,
    /// A game event's.
    pub name: String,
    values: Vec<(String, Value)>,
}

impl KeyedEvent {
    pub const NONE: Self = Self { kind: HwEvent::None, name: String::new(), values: Vec::new() };

    /// `None` for an event that tells a host nothing new.
    pub fn of(event: Event) -> Option<Self> {
        use Value::Text;
        let mut name = String::new();
        let (kind, values) = match &event {
            Event::Connected => (HwEvent::Connected, vec![]),
            Event::LevelLoading(map) => (HwEvent::LevelLoading, vec![("map", Text(map.clone()))]),
            Event::InGame => (HwEvent::InGame, vec![]),
            Event::Print(text) => (HwEvent::Print, vec![("text", Text(text.clone()))]),
            Event::Chat { sender, is_team, name, text, .. } => (
                HwEvent::Chat,
                vec![
                    ("name", Text(name.clone())),
                    ("text", Text(text.clone())),
                    ("is_team", Value::number(*is_team)),
                    ("sender", Value::number(*sender)),
                ],
            ),
            Event::Game(event) => {
                name = event.name().to_owned();
                (HwEvent::Game, event.values().map(|(key, value)| (key, value.into())).collect())
            }
            Event::UserMessage { kind, bytes, .. } => (
                HwEvent::UserMessage,
                vec![("kind", Value::number(*kind)), ("bytes", Value::numbers(bytes.clone()))],
            ),
            Event::SetAngles { angles, relative, .. } => (
                HwEvent::SetAngles,
                vec![
                    ("angles", Value::numbers(angles.to_array())),
                    ("relative", Value::number(*relative)),
                ],
            ),
            Event::Disconnected(reason) => {
                (HwEvent::Disconnected, vec![("reason", Text(reason.to_string()))])
            }
            _ => return None,
        };
        let values = values.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Some(Self { kind, name, values })
    }

    pub fn key(&self, position: usize) -> Result<&str> {
        let key = self.values.get(position).map(|(key, _)| key.as_str());
        key.ok_or_else(|| HwError::NotFound.because("The event has no more keys."))
    }

    pub fn get(&self, key: &str) -> Result<&Value> {
        let value = self.values.iter().find(|(name, _)| name == key).map(|(_, value)| value);
        value.ok_or_else(|| HwError::NotFound.because(format!("The event has no key {key:?}.")))
    }
}
