//! A histogram of durations that can be saved, loaded and added up without loss.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hdrhistogram::Histogram;
use hdrhistogram::serialization::{Deserializer, Serializer, V2Serializer};
use serde::{Deserialize, Serialize};

const RESOLUTION_NS: u64 = 1000;
const SIGNIFICANT_DIGITS: u8 = 3;
/// Anything longer is recorded as this.
const LONGEST: Duration = Duration::from_secs(3600);

/// Durations to three significant digits. Saved as base64 of HdrHistogram's V2 encoding, in
/// nanoseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Durations(Histogram<u64>);

impl Default for Durations {
    fn default() -> Self {
        let mut histogram =
            Histogram::new_with_bounds(RESOLUTION_NS, 2 * RESOLUTION_NS, SIGNIFICANT_DIGITS)
                .expect("the bounds are valid");
        histogram.auto(true);
        Self(histogram)
    }
}

impl Durations {
    #[inline]
    pub fn record(&mut self, duration: Duration) {
        self.record_many(duration, 1);
    }

    #[inline]
    pub fn record_many(&mut self, duration: Duration, count: u64) {
        let nanos = duration.min(LONGEST).as_nanos() as u64;
        self.0.record_n(nanos, count).expect("the histogram grows as needed");
    }

    pub fn add(&mut self, other: &Self) {
        self.0.add(&other.0).expect("the histogram grows as needed");
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// The milliseconds within which `share` of the samples lie; `None` without samples.
    pub fn quantile_ms(&self, share: f64) -> Option<f64> {
        (!self.0.is_empty()).then(|| (self.0.value_at_quantile(share) / 1000) as f64 / 1e3)
    }

    pub fn nanoseconds(&self) -> &Histogram<u64> {
        &self.0
    }
}

impl From<Durations> for String {
    fn from(durations: Durations) -> Self {
        let mut bytes = Vec::new();
        V2Serializer::new().serialize(&durations.0, &mut bytes).expect("counts fit 63 bits");
        BASE64_STANDARD.encode(bytes)
    }
}

impl TryFrom<String> for Durations {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const DAMAGED: &str = "a histogram is damaged";
        const MAX_SAMPLES: u64 = 1 << 48;

        let bytes = BASE64_STANDARD.decode(text).map_err(|_| DAMAGED)?;
        if !has_modest_header(&bytes) {
            return Err(DAMAGED);
        }
        let saved: Histogram<u64> =
            Deserializer::new().deserialize(&mut &bytes[..]).map_err(|_| DAMAGED)?;
        if saved.len() > MAX_SAMPLES {
            return Err(DAMAGED);
        }
        let mut durations = Self::default();
        for bucket in saved.iter_recorded() {
            let duration = Duration::from_nanos(bucket.value_iterated_to());
            durations.record_many(duration, bucket.count_at_value());
        }
        Ok(durations)
    }
}

/// The decoder allocates whatever a header asks for, so look at that first.
fn has_modest_header(bytes: &[u8]) -> bool {
    const V2_COOKIE: u64 = 0x1c84_9313;
    let Some((header, payload)) = bytes.split_first_chunk::<40>() else { return false };
    let field = |at: usize, length: usize| {
        header[at..at + length].iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
    };
    field(0, 4) == V2_COOKIE
        && field(4, 4) == payload.len() as u64
        && field(12, 4) == u64::from(SIGNIFICANT_DIGITS)
        && field(16, 8) == RESOLUTION_NS
        && u128::from(field(24, 8)) <= 4 * LONGEST.as_nanos()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_to_a_thousand_ms() -> Durations {
        let mut durations = Durations::default();
        (1..=1000).for_each(|ms| durations.record(Duration::from_millis(ms)));
        durations
    }

    #[test]
    fn quantiles_survive_saving() {
        let loaded = Durations::try_from(String::from(one_to_a_thousand_ms())).unwrap();
        assert_eq!(loaded.count(), 1000);
        for (share, expected) in [(0.5, 500.0), (0.99, 990.0), (1.0, 1000.0)] {
            let error = loaded.quantile_ms(share).unwrap() / expected - 1.0;
            assert!((0.0..0.001).contains(&error), "{share}: off by {error}");
        }
    }

    #[test]
    fn the_extremes_can_be_saved() {
        let mut extremes = Durations::default();
        assert_eq!(Durations::try_from(String::from(extremes.clone())).unwrap().count(), 0);
        extremes.record(Duration::ZERO);
        extremes.record(Duration::MAX);
        assert_eq!(Durations::try_from(String::from(extremes)).unwrap().count(), 2);
    }

    #[test]
    fn damage_is_refused_without_a_panic() {
        let intact = BASE64_STANDARD.decode(String::from(one_to_a_thousand_ms())).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let refused = (0..500).filter(|_| {
            let mut bytes = intact.clone();
            bytes[random.usize(..80)] = random.u8(..);
            Durations::try_from(BASE64_STANDARD.encode(bytes)).is_err()
        });
        assert!(refused.count() > 100);
    }
}
