//! What `--scenario` names.

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use clap::ValueEnum;

use super::file::ScenarioFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Scenario {
    /// Bots run, turn and shoot all over the map
    Spread,
    /// The same within 512 units of one spot
    Crowd,
    /// All clients connect at once
    JoinStorm,
    /// A steady share of the clients leaves and joins again
    Churn,
    /// Challenge and browser requests arrive during play
    QueryFlood,
    /// Strangers also begin sealed handshakes, and never finish them
    HandshakeFlood,
    /// As spread, and every bot fires a rocket each second
    Rockets,
}

impl Scenario {
    pub fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().to_owned()
    }

    pub fn named(name: &str) -> Result<Self, String> {
        <Self as ValueEnum>::from_str(name, true).map_err(|_| {
            let names = Vec::from_iter(Self::value_variants().iter().map(|it| it.name()));
            format!("expected one of {}", names.join(", "))
        })
    }

    pub fn has_strangers(self) -> bool {
        matches!(self, Self::QueryFlood | Self::HandshakeFlood)
    }
}

#[derive(Clone)]
pub enum ScenarioChoice {
    Named(Scenario),
    File(Arc<ScenarioFile>),
}

impl ScenarioChoice {
    pub fn has_stages(&self) -> bool {
        matches!(self, Self::File(file) if !file.stages.is_empty())
    }
}

impl FromStr for ScenarioChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match Scenario::named(text) {
            Ok(scenario) => Ok(Self::Named(scenario)),
            Err(_) if text.contains(['.', '/']) => {
                Ok(Self::File(ScenarioFile::read(Path::new(text))?.into()))
            }
            Err(expected) => Err(format!("{expected}, or a file such as load.toml")),
        }
    }
}
