//! A map's entity text: blocks of quoted keys and values, up to a zero byte.
//!
//! ```text
//! {
//! "classname" "info_player_deathmatch"
//! "origin" "128 -64 1"
//! }
//! ```

use glam::Vec3;

use super::error::{MapError, check_limit};

const MAX_ENTITIES: usize = 16_384;
/// Over all entities.
const MAX_KEYS: usize = 262_144;

/// One block of a map's entity text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MapEntity {
    pairs: Vec<(Box<str>, Box<str>)>,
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

    pub(super) fn is_any_of(&self, classes: &[&str]) -> bool {
        let classname = self.classname();
        classes.iter().any(|class| class.eq_ignore_ascii_case(classname))
    }

    fn vector(&self, key: &str) -> Vec3 {
        let mut words = self.get(key).unwrap_or_default().split_ascii_whitespace();
        let mut number = || words.next()?.parse().ok().filter(|n: &f32| n.is_finite());
        Vec3::from_array(std::array::from_fn(|_| number().unwrap_or(0.0)))
    }
}

/// `decode` turns each key and value into text: an editor saves them in the mapper's code page.
pub(super) fn parse(text: &[u8], decode: fn(&[u8]) -> String) -> Result<Vec<MapEntity>, MapError> {
    let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
    let mut scanner = Scanner { text, rest: text.trim_ascii_start(), decode };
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
            pairs.push((scanner.quoted("a quoted key or }")?, scanner.quoted("a quoted value")?));
        }
        entities.push(MapEntity { pairs });
    }
    Ok(entities)
}

/// `rest` never starts with white space.
struct Scanner<'a> {
    text: &'a [u8],
    rest: &'a [u8],
    decode: fn(&[u8]) -> String,
}

impl Scanner<'_> {
    fn skip(&mut self, byte: u8) -> bool {
        let Some(rest) = self.rest.strip_prefix(&[byte]) else { return false };
        self.rest = rest.trim_ascii_start();
        true
    }

    fn quoted(&mut self, what: &'static str) -> Result<Box<str>, MapError> {
        let inside = self.rest.strip_prefix(b"\"").ok_or_else(|| self.expected(what))?;
        let len = inside.iter().position(|&byte| byte == b'"');
        let len = len.ok_or_else(|| self.expected("a closing quote"))?;
        self.rest = inside[len + 1..].trim_ascii_start();
        Ok((self.decode)(&inside[..len]).into())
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
    fn a_syntax_error_names_its_line() {
        let message = |text: &[u8]| parse(text, decode).unwrap_err().to_string();
        assert_eq!(message(b"{\n\"a\"\n}"), "line 3 of the entity text: expected a quoted value");
        assert_eq!(message(b"{\n\"a"), "line 2 of the entity text: expected a closing quote");
        assert_eq!(message(b"{"), "line 1 of the entity text: expected a quoted key or }");
        assert_eq!(message(b"{}}"), "line 1 of the entity text: expected {");
    }
}
