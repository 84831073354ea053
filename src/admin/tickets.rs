//! The cvars and commands of sealed connections: the server's key, and the keys of ticket issuers.

use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use headwater_files::key_file;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::json;

use super::bans::identity::Identity;
use super::players;
use super::state::{Admin, add_commands};
use super::watched_file::WatchedFile;
use crate::console::{Call, Cvar, Cvars, GameDir, Outcome};
use crate::server::control::{Registrar, Server};
use crate::server::gate::{Encryption, IssuerKeys, MAX_SUBJECT_BYTES, MAX_TICKET_LIFETIME};

const TEST_ISSUER_KEY: &str = "issuer.key";
const TEST_ISSUER_JWKS: &str = "issuer.jwks";
/// What PKCS #8 puts before the seed of an Ed25519 key (RFC 8410).
const PKCS8_HEAD: [u8; 16] =
    [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

pub fn register(registrar: &mut Registrar<'_, Admin>) {
    let help = "0 takes only plain connections, 1 either, and 2 only sealed ones.";
    registrar.cvar(Cvar::text("sv_encryption", "1", help).checked(|text| check_level(text, 2)));
    let help = "1 admits only players with a ticket.";
    registrar.cvar(Cvar::text("sv_require_ticket", "0", help).checked(|text| check_level(text, 1)));
    let help = "A JWKS file in the game directory, with the keys that sign tickets. Changes to it apply at once.";
    registrar.cvar(Cvar::text("sv_ticket_keys", "", help));
    add_commands(
        registrar,
        &[
            (
                "serverkey",
                "Prints the server's public key, which is a ticket's `aud`.",
                |_, server, call| {
                    call.print(server.shared().public_key);
                    Ok(())
                },
            ),
            (
                "maketicket SUBJECT [MINUTES]",
                "Signs a ticket for tests, with a key that it keeps in `issuer.key`.",
                make_ticket,
            ),
            (
                "whois [PLAYER]",
                "Lists the key and the ticket's subject of each player, or of one.",
                whois,
            ),
        ],
    );
}

/// Other cvars read a word as 0, which here would turn a protection off in silence.
pub fn check_level(text: &str, most: u8) -> Result<(), String> {
    let is_level = text.trim().parse().is_ok_and(|level: u8| level <= most);
    is_level.then_some(()).ok_or_else(|| format!("it takes a whole number from 0 to {most}"))
}

/// Keeps the gates' issuer keys the same as the file's.
#[derive(Default)]
pub struct TicketKeys {
    file: WatchedFile,
    warning: Option<&'static str>,
}

impl TicketKeys {
    /// Returns what the operator should know.
    pub fn refresh(&mut self, server: &mut Server, cvars: &Cvars, dir: &GameDir) -> Vec<String> {
        let name = cvars["sv_ticket_keys"].as_str();
        if self.file.rename(name) {
            // The old file's keys must not outlast it, even if the new one is bad.
            server.gate_mut().issuers = Default::default();
        }
        let text = self.file.poll(server.now(), |name| dir.read_text(name));
        let mut notes = text.map_or(Vec::new(), |text| Self::reload(server, name, text));
        let warning = match (cvars["sv_require_ticket"].as_bool(), encryption(cvars)) {
            (true, Encryption::Off) => {
                Some("Nobody can join: sv_require_ticket needs an sv_encryption of 1 or 2.")
            }
            (true, _) if name.is_empty() => {
                Some("Nobody can join: sv_require_ticket needs sv_ticket_keys.")
            }
            _ => None,
        };
        notes.extend(warning.filter(|_| warning != self.warning).map(str::to_owned));
        self.warning = warning;
        notes
    }

    /// A file that has gone bad, or is half written, leaves the keys as they were.
    fn reload(server: &mut Server, name: &str, text: Result<&str, String>) -> Vec<String> {
        match text.and_then(IssuerKeys::parse) {
            Ok((keys, left_out)) => {
                let summary = format!("Ticket keys from {name}: {}", keys.count());
                server.gate_mut().issuers = keys.into();
                left_out.iter().map(|cause| format!("{name}: {cause}")).chain([summary]).collect()
            }
            Err(cause) => {
                let kept = server.gate_mut().issuers.count();
                vec![format!("Cannot use {name}: {cause}. Ticket keys that stay in use: {kept}")]
            }
        }
    }
}

pub fn encryption(cvars: &Cvars) -> Encryption {
    [Encryption::Off, Encryption::Optional, Encryption::Required]
        [cvars["sv_encryption"].as_u32().min(2) as usize]
}

fn make_ticket(_: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let (subject, minutes) = match call.args.words()[..] {
        [subject] => (subject, "60"),
        [subject, minutes] => (subject, minutes),
        _ => return Err(call.usage()),
    };
    let most = MAX_TICKET_LIFETIME.as_secs() / 60;
    let minutes = minutes.parse::<u64>().ok().filter(|minutes| (1..=most).contains(minutes));
    let minutes = minutes.ok_or_else(|| format!("A ticket lasts from 1 to {most} minutes"))?;
    if !(1..=MAX_SUBJECT_BYTES).contains(&subject.len()) {
        return Err(format!("A subject has 1 to {MAX_SUBJECT_BYTES} bytes"));
    }

    let [key_path, jwks_path] =
        [TEST_ISSUER_KEY, TEST_ISSUER_JWKS].map(|it| call.dir.root().join(it));
    let failed = |name, error: std::io::Error| format!("Cannot use {name}: {error}");
    let seed = key_file::read_or_create(&key_path)
        .map_err(|error| failed(TEST_ISSUER_KEY, error))?
        .secret();
    let pair = Ed25519KeyPair::from_seed_unchecked(&seed).expect("a seed has 32 bytes");
    let public = URL_SAFE_NO_PAD.encode(pair.public_key());
    if !jwks_path.exists() {
        let jwk = json!({"kty": "OKP", "crv": "Ed25519", "x": public});
        let written = std::fs::write(jwks_path, format!("{:#}\n", json!({"keys": [jwk]})));
        written.map_err(|error| failed(TEST_ISSUER_JWKS, error))?;
    } else if !call.dir.read_text(TEST_ISSUER_JWKS).is_ok_and(|text| text.contains(&public)) {
        return Err(format!(
            "{TEST_ISSUER_JWKS} lacks the key in {TEST_ISSUER_KEY}. Move it away, and a new one is made"
        ));
    }
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let claims = json!({
        "sub": subject,
        "aud": server.shared().public_key.to_string(),
        "exp": now.as_secs() + 60 * minutes,
        "jti": format!("{:x}", now.as_nanos()),
    });
    let key = EncodingKey::from_ed_der(&[&PKCS8_HEAD[..], &seed].concat());
    let ticket = jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), &claims, &key);
    call.print(ticket.map_err(|error| format!("Cannot sign: {error}"))?);
    if call.cvars["sv_ticket_keys"].as_str() != TEST_ISSUER_JWKS {
        call.print(format!("The server takes it after: sv_ticket_keys {TEST_ISSUER_JWKS}"));
    }
    Ok(())
}

fn whois(_: &mut Admin, server: &mut Server, call: &mut Call<'_>) -> Outcome {
    let players = match call.args.value() {
        "" => players::find(server, |_| true),
        text => players::named(server, text, call.source)?,
    };
    for player in players {
        let who = &player.profile;
        let proofs: Vec<_> = Identity::all_of(who).map(|identity| identity.to_string()).collect();
        let proofs = if proofs.is_empty() { "plain".to_owned() } else { proofs.join(" ") };
        call.print(format!("{} \"{}\" {proofs}", who.user_id, who.name));
    }
    Ok(())
}
