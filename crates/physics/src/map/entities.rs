//! A map's entity text: blocks of keys and values, up to a zero byte. As in the game, `//` starts a
//! comment, and a word needs no quotes.
//!
//! ```text
//! {
//! "classname" "info_player_deathmatch"
//! "origin" "128 -64 1"
//! }
//! ```

use glam::Vec3;
use headwater_protocol::text::leading_number;

use super::error::{MapError, check_limit};

pub(super) const MAX_ENTITIES: usize = 16_384;
/// Over all entities.
pub(super) const MAX_KEYS: usize = 262_144;

/// One block of a map's entity text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MapEntity {
    pub(super) pairs: Vec<(Box<str>, Box<str>)>,
}

impl MapEntity {
    /// Its kind, such as `item_healthkit`. Empty if it has none.
    pub fn classname(&self) -> &str {
        self.get("classname").unwrap_or_default()
    }

    /// The first value of `key`, which may be in any letter case.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.pairs().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }

    /// Every key and value in order. Keys may repeat.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.iter().map(|(key, value)| (&**key, &**value))
    }

    /// Its place. What is missing or not a finite number reads as zero.
    pub fn origin(&self) -> Vec3 {
        self.vector("origin")
    }

    /// Pitch, yaw and roll in degrees. What is missing or not a finite number reads as zero.
    pub fn angles(&self) -> Vec3 {
        self.vector("angles")
    }

    /// The number that the value of `key` starts with.
    pub fn number(&self, key: &str) -> Option<f32> {
        leading_number(self.get(key)?).map(|(number, _)| number as f32)
    }

    /// The `N` of its model `*N`, for [`Collider::submodel`](super::Collider::submodel).
    pub fn submodel(&self) -> Option<u16> {
        self.get("model")?.strip_prefix('*')?.parse().ok().filter(|&number| number > 0)
    }

    pub(super) fn is_any_of(&self, classes: &[&str]) -> bool {
        let classname = self.classname();
        classes.iter().any(|class| class.eq_ignore_ascii_case(classname))
    }

    /// Three numbers. What is missing or not a finite number reads as zero.
    pub fn vector(&self, key: &str) -> Vec3 {
        let mut words = self.get(key).unwrap_or_default().split_ascii_whitespace();
        let mut number = || words.next()?.parse().ok().filter(|n: &f32| n.is_finite());
        Vec3::from_array(std::array::from_fn(|_| number().unwrap_or(0.0)))
    }
}

/// `decode` turns each key and value into text: an editor saves them in the mapper's code page.
pub(super) fn parse(text: &[u8], decode: fn(&[u8]) -> String) -> Result<Vec<MapEntity>, MapError> {
    let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
    let mut scanner = Scanner { text, rest: text, decode };
    scanner.go_on_at(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text));
    let mut entities = Vec::new();
    let mut keys = 0;
    while !scanner.rest.is_empty() {
        check_limit("entities", entities.len() + 1, MAX_ENTITIES)?;
        if !scanner.skip(b'{') {
            return Err(scanner.expected("{"));
        }
        let mut pairs = Vec::new();
        while !scanner.skip(b'}') {
            keys += 1;
            check_limit("entity keys", keys, MAX_KEYS)?;
            pairs.push((scanner.word("a key or }")?, scanner.word("a value")?));
        }
        entities.push(MapEntity { pairs });
    }
    Ok(entities)
}

/// `rest` never starts with white space or a comment.
struct Scanner<'a> {
    text: &'a [u8],
    rest: &'a [u8],
    decode: fn(&[u8]) -> String,
}

impl<'a> Scanner<'a> {
    fn go_on_at(&mut self, rest: &'a [u8]) {
        self.rest = rest;
        loop {
            self.take_while(|byte| byte <= b' ');
            if !self.rest.starts_with(b"//") {
                return;
            }
            self.take_while(|byte| byte != b'\n');
        }
    }

    fn take_while(&mut self, belongs: fn(u8) -> bool) -> &'a [u8] {
        let len = self.rest.iter().take_while(|&&byte| belongs(byte)).count();
        self.rest.split_off(..len).unwrap_or_default()
    }

    fn skip(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.go_on_at(rest)).is_some()
    }

    fn word(&mut self, what: &'static str) -> Result<Box<str>, MapError> {
        let (word, rest) = if let Some(inside) = self.rest.strip_prefix(b"\"") {
            let len = inside.iter().position(|&byte| byte == b'"');
            let len = len.ok_or_else(|| self.expected("a closing quote"))?;
            (&inside[..len], &inside[len + 1..])
        } else {
            let word = self.take_while(|byte| byte > b' ' && !b"{}".contains(&byte));
            (Some(word).filter(|it| !it.is_empty()).ok_or_else(|| self.expected(what))?, self.rest)
        };
        self.go_on_at(rest);
        Ok((self.decode)(word).into())
    }

    fn expected(&self, expected: &'static str) -> MapError {
        let read = &self.text[..self.text.len() - self.rest.len()];
        MapError::EntityText { line: read.split(|&byte| byte == b'\n').count(), expected }
    }
}

#[cfg(all(test, feature = "vbsp"))]
mod tests {
    use headwater_protocol::text_file::decode;

    use super::*;

    #[test]
    fn reads_text_as_editors_leave_it() {
        let text = b"{\r\n\"ClassName\" \"a\"\r\n\"k\" \"{ caf\xe9 }\"\"k\"\t\"\xc3\xa9\"\r\n\
                     \"origin\" \" 1.5  nan\"}{}\n\0junk";
        let entities = parse(text, decode).unwrap();
        assert_eq!(entities.len(), 2);
        assert_eq!(entities[0].classname(), "a");
        assert_eq!(entities[0].get("K"), Some("{ café }"));
        assert_eq!(entities[0].pairs().nth(2), Some(("k", "é")));
        assert_eq!(entities[0].origin(), Vec3::new(1.5, 0.0, 0.0));
    }

    #[test]
    fn takes_comments_bare_words_and_a_byte_order_mark() {
        let text = b"\xef\xbb\xbf// a { note\r\n{ // \"another\n classname a \"url\" \"x://y\" n 2.5}\x1a//";
        let entities = parse(text, decode).unwrap();
        let pairs = Vec::from_iter(entities.iter().flat_map(MapEntity::pairs));
        assert_eq!(pairs, [("classname", "a"), ("url", "x://y"), ("n", "2.5")]);
    }

    #[test]
    fn a_syntax_error_names_its_line() {
        let message = |text: &[u8]| parse(text, decode).unwrap_err().to_string();
        assert_eq!(message(b"{\n\"a\"\n}"), "line 3 of the entity text: expected a value");
        assert_eq!(message(b"{\n\"a"), "line 2 of the entity text: expected a closing quote");
        assert_eq!(message(b"{"), "line 1 of the entity text: expected a key or }");
        assert_eq!(message(b"{}}"), "line 1 of the entity text: expected {");
    }
}
