//! Connects outputs to their targets, and finds the doors that nothing can open.
//!
//! An output is a key such as `OnTrigger`, with the value `target,input,parameter,delay,times`.
//! Newer compilers put an escape character in place of the commas.

use std::collections::BTreeMap;

use super::plan::{Event, Input, Kind, Link, Part};
use super::reading::{Source, name_of};
use super::report::Report;

/// Each link fires at most once in a tick, so these bound the work of any loop. The first is what
/// one entity may send.
const MAX_LINKS_OF_PART: usize = 4096;
const MAX_LINKS: usize = 16_384;
/// The targets that all outputs together may try, since a name that ends in `*` can match thousands.
const MAX_TRIED: usize = 1 << 20;

pub fn connect(sources: Vec<Source<'_>>, report: &mut Report) -> Vec<Part> {
    let (mut parts, entities): (Vec<Part>, Vec<_>) = sources.into_iter().unzip();
    let mut by_name = BTreeMap::<String, Vec<usize>>::new();
    for (index, entity) in entities.iter().enumerate() {
        by_name.entry(name_of(entity)).or_default().push(index);
    }
    by_name.remove("");
    let (mut room, mut tries) = (MAX_LINKS, MAX_TRIED);
    for (index, entity) in entities.iter().enumerate() {
        for (key, value) in entity.pairs() {
            let (key, value) = (key.to_ascii_lowercase(), value.to_lowercase());
            let separator = if value.contains('\x1b') { '\x1b' } else { ',' };
            if !key.starts_with("on") || !value.contains(separator) {
                continue;
            }
            let mut fields = value.split(separator).map(str::trim);
            let [target, input, _, delay, times] =
                std::array::from_fn(|_| fields.next().unwrap_or_default());
            let delay =
                delay.parse().ok().filter(|it: &f32| it.is_finite()).unwrap_or(0.0).max(0.0);
            let times = times.parse().ok().filter(|&it| it > 0).unwrap_or(u32::MAX);

            let event = Event::named(&key, &parts[index].kind);
            let link_to = |target: usize| {
                let (event, input) = (event?, Input::named(input, &parts[target].kind)?);
                Some(Link { event, target, input, delay, times })
            };
            let targets = matching(&by_name, target).chain((target == "!self").then_some(index));
            let most = room.min(MAX_LINKS_OF_PART - parts[index].links.len());
            let tried = targets.take(tries).inspect(|_| tries -= 1);
            let links = Vec::from_iter(tried.filter_map(link_to).take(most));
            if links.is_empty() {
                report.ignore("outputs");
            }
            room -= links.len();
            parts[index].links.extend(links);
        }
    }
    open_stuck_doors(&mut parts, report);
    parts
}

fn matching<'a>(
    by_name: &'a BTreeMap<String, Vec<usize>>,
    target: &'a str,
) -> impl Iterator<Item = usize> {
    let prefix = target.strip_suffix('*');
    let from_there = by_name.range(prefix.unwrap_or(target).to_owned()..);
    let named = from_there
        .take_while(move |(name, _)| prefix.map_or(*name == target, |it| name.starts_with(it)));
    named.flat_map(|(_, indices)| indices.iter().copied())
}

/// The inputs that can ever reach a part.
#[derive(Clone, Copy, Default, PartialEq)]
struct Reached(u16);

impl Reached {
    fn by(self, inputs: &[Input]) -> bool {
        inputs.iter().any(|&input| self.0 >> input as u16 & 1 != 0)
    }

    fn can_fire(self, event: Event, part: &Part) -> bool {
        match (event, &part.kind) {
            (Event::UsedWhileLocked, _) => true,
            (Event::Closing | Event::Closed, Kind::Mover(it))
                if it.wait.is_none() && !it.toggles =>
            {
                self.can_act(part) && self.by(&[Input::Close, Input::OpenOrClose])
            }
            _ => self.can_act(part),
        }
    }

    /// Whether players can set the part off, by themselves or through others.
    fn can_act(self, part: &Part) -> bool {
        let is_on = !part.starts_off || self.by(&[Input::SwitchOn, Input::Switch]);
        is_on
            && match &part.kind {
                Kind::Trigger { .. } => true,
                Kind::Relay { .. } => self.by(&[Input::Trigger]),
                Kind::Breakable { health, on_touch } => {
                    health.is_some() || *on_touch || self.by(&[Input::Break])
                }
                Kind::Mover(it) => {
                    it.on_touch
                        || it.on_use
                        || it.on_damage
                        || self.by(&[Input::Open, Input::OpenOrClose, Input::Press])
                }
            }
    }
}

/// A door that waits for a round's timer, say, would otherwise lock players in for good.
fn open_stuck_doors(parts: &mut [Part], report: &mut Report) {
    let mut reached = vec![Reached::default(); parts.len()];
    // A part comes up again only when it gains an input, so at most once for each.
    let mut pending = Vec::from_iter(0..parts.len());
    while let Some(index) = pending.pop() {
        let (inputs, part) = (reached[index], &parts[index]);
        for link in part.links.iter().filter(|it| inputs.can_fire(it.event, part)) {
            if !reached[link.target].by(&[link.input]) {
                reached[link.target].0 |= 1 << link.input as u16;
                pending.push(link.target);
            }
        }
    }
    for (part, reached) in parts.iter_mut().zip(reached) {
        let is_stuck = !reached.can_act(part) && !reached.by(&[Input::Kill]);
        if let Kind::Mover(mover) = &mut part.kind
            && mover.is_door
            && is_stuck
        {
            mover.stands_open = true;
            report.open_doors += 1;
        }
    }
}
