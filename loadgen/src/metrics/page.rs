//! One reading of a Headwater server's `/metrics`.

use std::collections::BTreeMap;
use std::io::Read;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use headwater_protocol::text::plain_text;

const TIMEOUT_S: u64 = 2;
const MAX_PAGE_BYTES: u64 = 8 << 20;
const MAX_HEADER_BYTES: usize = 8 << 10;
/// The server chooses them, and they go into the report.
const MAX_LABEL_VALUES: usize = 256;
const MAX_LABEL_BYTES: usize = 64;

#[derive(Clone)]
pub struct MetricsUrl(String);

impl FromStr for MetricsUrl {
    type Err = &'static str;

    /// It also takes what the server's `-metrics` does.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let rest = text.trim().strip_prefix("http://").unwrap_or(text.trim());
        let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
        if host.is_empty() || rest.contains("://") || rest.contains(char::is_whitespace) {
            return Err("expected plain HTTP, as in http://127.0.0.1:9100/metrics");
        }
        let host = match host.rsplit_once(':').unwrap_or(("", host)) {
            (name, _) if name.contains([':', '[']) => {
                return Err("give an IPv6 server by its host name");
            }
            (_, port) if port.parse::<u16>().is_err() => {
                return Err("expected a port, as in 127.0.0.1:9100");
            }
            ("", port) => format!("127.0.0.1:{port}"),
            _ => host.to_owned(),
        };
        Ok(Self(format!("http://{host}/{}", if path.is_empty() { "metrics" } else { path })))
    }
}

/// Its samples, by their names without `headwater_`: each one's labels as written, and its value.
pub struct Page(BTreeMap<String, Vec<(String, f64)>>);

impl Page {
    pub fn fetch(MetricsUrl(url): &MetricsUrl) -> Result<Self> {
        let fetch = || {
            let request = minreq::get(url).with_timeout(TIMEOUT_S).with_follow_redirects(false);
            let request = request
                .with_max_headers_size(MAX_HEADER_BYTES)
                .with_max_status_line_length(MAX_HEADER_BYTES);
            let response = request.send_lazy()?;
            ensure!(response.status_code == 200, "it answers with status {}", response.status_code);
            let page = Self::parse(&std::io::read_to_string(Read::take(response, MAX_PAGE_BYTES))?);
            ensure!(
                page.0.contains_key("tick_duration_seconds_count"),
                "they are no Headwater server's"
            );
            Ok(page)
        };
        fetch().with_context(|| {
            format!("cannot read the metrics at {url}, which a server has with -metrics")
        })
    }

    pub fn parse(text: &str) -> Self {
        let mut page = BTreeMap::<_, Vec<_>>::new();
        for line in text.lines().filter_map(|line| line.strip_prefix("headwater_")) {
            let Some((series, value)) = line.rsplit_once(' ') else { continue };
            let Some(value) = value.parse::<f64>().ok().filter(|it| it.is_finite()) else {
                continue;
            };
            let (name, labels) = series.split_once('{').unwrap_or((series, ""));
            page.entry(name.to_owned()).or_default().push((labels.to_owned(), value));
        }
        Self(page)
    }

    fn samples(&self, name: &str) -> &[(String, f64)] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn count(&self, name: &str) -> usize {
        self.samples(name).len()
    }

    pub fn sum(&self, name: &str) -> f64 {
        self.samples(name).iter().map(|(_, value)| value).sum()
    }

    /// The sums for each value of `label`. Those that are asked for here hold no quote or comma.
    pub fn sums_by(&self, name: &str, label: &str) -> BTreeMap<String, f64> {
        let mut sums = BTreeMap::new();
        for (labels, value) in self.samples(name) {
            let mut pairs =
                labels.trim_end_matches('}').split(',').filter_map(|pair| pair.split_once('='));
            let Some((_, text)) = pairs.find(|&(key, _)| key == label) else { continue };
            *sums.entry(plain_text(text.trim_matches('"'), MAX_LABEL_BYTES)).or_default() += value;
        }
        sums.into_iter().take(MAX_LABEL_VALUES).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_in_every_usual_form() {
        for text in
            ["9100", ":9100", "127.0.0.1:9100", "http://127.0.0.1:9100/", "127.0.0.1:9100/metrics"]
        {
            assert_eq!(text.parse::<MetricsUrl>().unwrap().0, "http://127.0.0.1:9100/metrics");
        }
    }
}
