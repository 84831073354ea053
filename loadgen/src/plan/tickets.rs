//! A list of tickets: one to a line, and after it the player's private key if the ticket names one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use headwater_client::KeyPair;
use sha2::{Digest, Sha256};

use crate::text_file;

const MAX_FILE_MIB: u64 = 128;

pub struct Tickets {
    /// The same for one file, however it was named.
    pub path: PathBuf,
    pub list: Vec<Ticket>,
}

#[derive(Clone)]
pub struct Ticket {
    pub text: Arc<str>,
    /// The private key to present it with.
    pub secret: [u8; 32],
}

impl Tickets {
    pub fn read(path: &Path) -> Result<Arc<Self>, String> {
        let list = parse(&text_file::read(path, MAX_FILE_MIB)?);
        let list = list.map_err(|error| format!("{}, {error}", path.display()))?;
        Ok(Arc::new(Self { path: path.canonicalize().unwrap_or(path.to_owned()), list }))
    }
}

/// Tickets are secrets, so no error quotes one.
fn parse(text: &str) -> Result<Vec<Ticket>, String> {
    let (mut list, mut first_lines) = (Vec::new(), HashMap::new());
    for (line, number) in text.lines().zip(1..) {
        let mistake = |what: &str| format!("line {number}: {what}");
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        let Some(ticket) = words.next() else { continue };
        let is_base64 = |part: &str| {
            !part.is_empty()
                && part.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
        };
        if ticket.split('.').count() != 3 || !ticket.split('.').all(is_base64) {
            return Err(mistake(
                "expected a ticket, which is a JWT of three parts with dots between them",
            ));
        }
        if let Some(first) = first_lines.insert(ticket, number) {
            return Err(mistake(&format!(
                "this is the ticket of line {first}, and two bots cannot share one"
            )));
        }
        let secret = match (words.next().map(KeyPair::from_secret_text), words.next()) {
            // A ticket belongs to the first key that uses it, so every run must come with the same.
            (None, _) => Sha256::digest(ticket).into(),
            (Some(Ok(pair)), None) => pair.secret(),
            _ => return Err(mistake("only a private key, in base64url, may follow the ticket")),
        };
        list.push(Ticket { text: ticket.into(), secret });
    }
    Ok(list)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_always_gets_the_same_key_unless_it_brings_its_own() {
        let own = KeyPair::from_secret([7; 32]);
        let list = parse(&format!("# issued today\n\n a.b.c # ann\nd.e.f\t{}", own.secret_text()))
            .unwrap();
        assert_eq!(Vec::from_iter(list.iter().map(|it| &*it.text)), ["a.b.c", "d.e.f"]);
        assert_eq!(list[0].secret, parse("a.b.c").unwrap()[0].secret);
        assert_ne!(list[0].secret, parse("a.b.d").unwrap()[0].secret);
        assert_eq!(list[1].secret, own.secret());
    }

    #[test]
    fn a_mistake_names_its_line() {
        for (text, hint) in [
            ("a.b.c\nListening on 0.0.0.0", "line 2: expected a ticket"),
            ("a.b.c,d.e.f", "line 1: expected a ticket"),
            ("a.b.c d.e.f", "line 1: only a private key"),
            ("a.b.c\n\na.b.c", "line 3: this is the ticket of line 1"),
        ] {
            let error = parse(text).err().unwrap();
            assert!(error.starts_with(hint) && !error.contains("a.b.c"), "{error}");
        }
    }
}
