//! The map cycle: one map a line, played in order and then again.

/// A list of maps and a place in it.
#[derive(Clone, Debug, Default)]
pub struct MapCycle {
    maps: Vec<String>,
    next: usize,
}

impl MapCycle {
    /// Takes the cycle file's present text. If the list has changed, the next map is the one after
    /// `current`, or the first.
    pub fn update(&mut self, text: &str, current: &str) {
        let maps: Vec<String> = text.lines().filter_map(map_on).collect();
        if maps != self.maps {
            let place = maps.iter().position(|map| map.eq_ignore_ascii_case(current));
            *self = Self { maps, next: place.map_or(0, |place| place + 1) };
        }
    }

    /// Moves on to the first map that `load` accepts, going round at most once.
    pub fn advance<T>(&mut self, mut load: impl FnMut(&str) -> Option<T>) -> Option<T> {
        (0..self.maps.len()).find_map(|_| {
            let place = self.next % self.maps.len();
            self.next = place + 1;
            load(&self.maps[place])
        })
    }
}

fn map_on(line: &str) -> Option<String> {
    let name = line.split("//").next()?;
    let stray = |c: char| c.is_whitespace() || c.is_control() || c == '"' || c == '\u{feff}';
    Some(name.replace(stray, "")).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn play(cycle: &mut MapCycle, levels: usize) -> String {
        let installed = |map: &str| (map != "missing").then(|| map.to_owned());
        (0..levels).filter_map(|_| cycle.advance(installed)).collect()
    }

    #[test]
    fn it_starts_after_the_current_map_and_wraps() {
        let mut cycle = MapCycle::default();
        cycle.update("// list\r\n\r\n a \r\nb // note\r\nmissing\r\nc", "B");
        assert_eq!(play(&mut cycle, 4), "cabc");
    }

    #[test]
    fn duplicates_keep_their_places_until_the_list_changes() {
        let mut cycle = MapCycle::default();
        cycle.update("a\nb\na\nc", "unlisted");
        assert_eq!(play(&mut cycle, 3), "aba");
        cycle.update("a\nb\na\nc\n", "a");
        assert_eq!(play(&mut cycle, 1), "c");
        cycle.update("d\nc\ne", "c");
        assert_eq!(play(&mut cycle, 2), "ed");
    }

    #[test]
    fn a_list_with_nothing_installed_gives_nothing() {
        let mut cycle = MapCycle::default();
        assert_eq!(play(&mut cycle, 1), "");
        cycle.update("missing\nmissing", "a");
        assert_eq!(play(&mut cycle, 1), "");
    }
}
