//! Source's console syntax: text is cut into commands, then each command into arguments.
//!
//! There are no escapes. `"` toggles quoting, and a line feed ends even an open quote.

pub use headwater_protocol::wire::message::MAX_COMMAND_BYTES;
/// Arguments kept, the command's name included.
const MAX_ARGS: usize = 64;
/// Outside quotes each of these is an argument by itself.
const BREAKS: &[char] = &['{', '}', '(', ')', '\'', ':'];

/// Also counts what editors and web pages leave behind: no-break spaces and stray byte-order marks.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || c.is_control() || matches!(c, '\u{feff}' | '\u{200b}')
}

/// Cuts `text` into its non-empty commands, without comments, each with its 1-based line number.
pub fn split_commands(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.split('\n')).flat_map(|(number, mut line)| {
        std::iter::from_fn(move || {
            let command;
            (command, line) = (!line.is_empty()).then(|| first_command(line))?;
            Some((number, command.trim_matches(is_blank)))
        })
        .filter(|(_, command)| !command.is_empty())
    })
}

/// Where `part`, which is a slice of `text`, lies in it.
pub(super) fn place_in(text: &str, part: &str) -> std::ops::Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// The first command of a line, and the rest of the line.
fn first_command(line: &str) -> (&str, &str) {
    let mut quoted = false;
    for (at, byte) in line.bytes().enumerate() {
        match byte {
            b'"' => quoted = !quoted,
            b';' if !quoted => return (&line[..at], &line[at + 1..]),
            b'/' if !quoted && line[at..].starts_with("//") => return (&line[..at], ""),
            _ => {}
        }
    }
    (line, "")
}

/// The first token of `text`, and what follows it.
fn first_token<'a>(text: &'a str, breaks: &[char]) -> Option<(&'a str, &'a str)> {
    let text = text.trim_start_matches(is_blank);
    if let Some(quoted) = text.strip_prefix('"') {
        return Some(quoted.split_once('"').unwrap_or((quoted, "")));
    }
    if breaks.contains(&text.chars().next()?) {
        return Some(text.split_at(1));
    }
    let end = text.find(|c| is_blank(c) || c == '"' || breaks.contains(&c));
    Some(text.split_at(end.unwrap_or(text.len())))
}

fn tokens<'a>(mut text: &'a str, breaks: &[char]) -> Vec<&'a str> {
    let next = || {
        let token;
        (token, text) = first_token(text, breaks)?;
        Some(token)
    };
    std::iter::from_fn(next).take(MAX_ARGS - 1).collect()
}

/// One command, cut into its name and arguments.
#[derive(Clone, Debug)]
pub struct Args<'a> {
    name: &'a str,
    tail: &'a str,
    arguments: Vec<&'a str>,
}

impl<'a> Args<'a> {
    /// Cuts one command, as [`split_commands`] yields it.
    pub fn parse(command: &'a str) -> Self {
        let (name, tail) = first_token(command, BREAKS).unwrap_or_default();
        let tail = tail.trim_matches(is_blank);
        Self { name, tail, arguments: tokens(tail, BREAKS) }
    }

    /// The command's name as it was typed.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The arguments after the name.
    pub fn all(&self) -> &[&'a str] {
        &self.arguments
    }

    /// The argument at `index`; 0 is the first after the name.
    pub fn get(&self, index: usize) -> Option<&'a str> {
        self.arguments.get(index).copied()
    }

    /// The untouched text after the name.
    pub fn tail(&self) -> &'a str {
        self.tail
    }

    /// The arguments cut at white space and quotes only, so that `STEAM_0:1:5` and
    /// `10.0.0.1:27015` stay whole.
    pub fn words(&self) -> Vec<&'a str> {
        tokens(self.tail, &[])
    }

    /// What follows the first `count` [words](Self::words), as one [value](Self::value).
    pub fn value_after(&self, count: usize) -> &'a str {
        let skip = |text, _| first_token(text, &[]).map_or("", |(_, rest)| rest);
        let tail = (0..count).fold(self.tail, skip).trim_matches(is_blank);
        Self { name: "", tail, arguments: tokens(tail, BREAKS) }.value()
    }

    /// The arguments as one value: the whole tail, less its outer quotes.
    pub fn value(&self) -> &'a str {
        match (self.all(), self.tail.strip_prefix('"')) {
            ([only], _) => only,
            (_, Some(inner)) => inner.strip_suffix('"').unwrap_or(inner),
            (_, None) => self.tail,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(text: &str) -> Vec<(usize, &str)> {
        split_commands(text).collect()
    }

    #[test]
    fn semicolons_and_comments_cut_only_outside_quotes() {
        assert_eq!(commands("a;b \"c;//d\";; e//f;g"), [(1, "a"), (1, "b \"c;//d\""), (1, "e")]);
        assert_eq!(commands("url http://host/"), [(1, "url http:")]);
        assert_eq!(commands("# x\n/* y */"), [(1, "# x"), (2, "/* y */")]);
    }

    #[test]
    fn a_line_feed_ends_an_open_quote_and_a_carriage_return_is_blank() {
        assert_eq!(commands("a \"b;\r\n\r\nc\rd"), [(1, "a \"b;"), (3, "c\rd")]);
        assert_eq!(Args::parse("c\rd").all(), ["d"]);
    }

    #[test]
    fn quotes_group_and_break_characters_stand_alone() {
        assert_eq!(
            Args::parse(r#"x "foo"bar "" "a\" 'b"#).all(),
            ["foo", "bar", "", "a\\", "'", "b"]
        );
        let args = Args::parse("banid 0  STEAM_0:1:5 kick");
        assert_eq!(args.all(), ["0", "STEAM_0", ":", "1", ":", "5", "kick"]);
        assert_eq!(args.words(), ["0", "STEAM_0:1:5", "kick"]);
        assert_eq!(args.tail(), "0  STEAM_0:1:5 kick");
    }

    #[test]
    fn a_value_is_the_whole_tail_less_outer_quotes() {
        assert_eq!(Args::parse("hostname My  (own) Server").value(), "My  (own) Server");
        assert_eq!(Args::parse("hostname \" padded \"").value(), " padded ");
        assert_eq!(Args::parse("tags \"a\", \"b\"").value(), "a\", \"b");
    }

    #[test]
    fn arguments_beyond_the_limit_are_dropped() {
        assert_eq!(Args::parse(&"a ".repeat(100)).all().len(), MAX_ARGS - 1);
    }
}
