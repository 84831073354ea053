//! Ping, loss and rates, with a graph of the last seconds' traffic.

use std::collections::VecDeque;
use std::time::Duration;

use headwater_client::{NetStats, Time, UdpClient};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style};
use ratatui::widgets::{Paragraph, Sparkline, SparklineBar};

use super::panels::{SIDEBAR_COLUMNS, bordered};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);
/// One more than the graph has bars.
const SAMPLES: usize = SIDEBAR_COLUMNS as usize - 1;
/// Rates are averages over this many intervals.
const RATE_INTERVALS: usize = 4;

/// The connection's totals, oldest first.
#[derive(Default)]
pub struct NetGraph(VecDeque<(Time, NetStats)>);

impl NetGraph {
    pub fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, client: &UdpClient) {
        let (now, stats) = (client.now(), client.stats());
        self.0.retain(|(then, old)| *then <= now && old.bytes_received <= stats.bytes_received);
        if self.0.back().is_none_or(|(then, _)| now - *then >= SAMPLE_INTERVAL) {
            self.0.drain(..self.0.len().saturating_sub(SAMPLES - 1));
            self.0.push_back((now, stats));
        }
        let (start, old) = self.0[self.0.len().saturating_sub(1 + RATE_INTERVALS)];
        let (end, new) = self.0[self.0.len() - 1];
        let rate = |total: fn(&NetStats) -> u64| {
            total(&new).saturating_sub(total(&old)) as f32 / (end - start).as_secs_f32().max(1e-3)
        };
        let (kb_in, kb_out) = (rate(|s| s.bytes_received) / 1e3, rate(|s| s.bytes_sent) / 1e3);
        let text = [
            format!("ping {:>5} ms  loss {:>5.1}%", stats.ping.as_millis(), stats.loss * 100.0),
            format!("in   {kb_in:>5.1} kB/s {:>7.0} /s", rate(|s| s.packets_received)),
            format!("out  {kb_out:>5.1} kB/s {:>7.0} /s", rate(|s| s.packets_sent)),
            client.prediction().map_or("no prediction".to_owned(), |prediction| {
                format!("corrections {:>15}", prediction.corrections)
            }),
        ];

        let block = bordered("net");
        let [numbers, graph] =
            Layout::vertical([Constraint::Length(4), Constraint::Fill(1)]).areas(block.inner(area));
        frame.render_widget(block, area);
        frame.render_widget(Paragraph::new(text.join("\n")), numbers);

        let intervals = self.0.iter().zip(self.0.iter().skip(1));
        let bars = intervals.map(|((start, old), (end, new))| {
            let bytes = new.bytes_received.saturating_sub(old.bytes_received);
            let colour =
                if new.packets_lost > old.packets_lost { Color::Red } else { Color::Indexed(67) };
            let rate = bytes as f32 / (*end - *start).as_secs_f32();
            SparklineBar::from(rate as u64).style(Style::new().fg(colour))
        });
        frame.render_widget(Sparkline::default().data(bars), graph);
    }
}
