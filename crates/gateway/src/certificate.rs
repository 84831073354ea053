//! The certificate: the operator's, or one of our own that browsers accept by its hash.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use arc_swap::ArcSwap;
use rcgen::{CertificateParams, KeyPair};
use ring::digest::{SHA256, digest};
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::{self, CryptoProvider};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::{ClientHello, ResolvesServerCert};
use tokio_rustls::rustls::sign::CertifiedKey;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Browsers refuse a certificate by its hash if it is valid for more than two weeks.
const VALID_DAYS: u32 = 13;
/// Each is in use from its fourth day to its tenth, so a player's clock may be three days off.
const MARGIN_DAYS: u32 = 3;

#[derive(Debug)]
pub struct Certificate {
    /// The chain and the key.
    files: Option<(PathBuf, PathBuf)>,
    current: ArcSwap<Loaded>,
}

#[derive(Debug)]
struct Loaded {
    key: Arc<CertifiedKey>,
    /// Of one of our own: its SHA-256, and when it was made.
    own: Option<([u8; 32], SystemTime)>,
}

impl Certificate {
    pub fn new(files: Option<(PathBuf, PathBuf)>, now: SystemTime) -> anyhow::Result<Self> {
        let loaded = files.as_ref().map_or_else(|| make(now), |(chain, key)| read(chain, key))?;
        Ok(Self { files, current: ArcSwap::from_pointee(loaded) })
    }

    /// What a browser needs in order to accept one of our own.
    pub fn hash(&self) -> Option<[u8; 32]> {
        self.current.load().own.map(|(hash, _)| hash)
    }

    /// Takes the files if they have changed, or makes a new certificate when ours is due. Returns
    /// whether it did. Open sessions go on.
    pub fn renew(&self, now: SystemTime) -> anyhow::Result<bool> {
        let current = self.current.load();
        let is_fresh = |(_, made)| {
            now.duration_since(made).is_ok_and(|age| age < DAY * (VALID_DAYS - 2 * MARGIN_DAYS))
        };
        let next = match &self.files {
            Some((chain, key)) => read(chain, key)?,
            None if current.own.is_some_and(is_fresh) => return Ok(false),
            None => make(now)?,
        };
        let has_changed = next.key.cert != current.key.cert;
        self.current.store(Arc::new(next));
        Ok(has_changed)
    }

    /// Each handshake gets the certificate of that moment.
    pub fn tls_config(self: &Arc<Self>, protocol: &[u8]) -> ServerConfig {
        let mut config = ServerConfig::builder_with_provider(Arc::new(provider()))
            .with_safe_default_protocol_versions()
            .expect("ring has suites for the default versions")
            .with_no_client_auth()
            .with_cert_resolver(Arc::clone(self) as _);
        config.alpn_protocols = vec![protocol.to_vec()];
        config
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(Arc::clone(&self.current.load().key))
    }
}

#[expect(deprecated, reason = "it lacks post-quantum keys, but QUIC and the server use it already")]
fn provider() -> CryptoProvider {
    crypto::ring::default_provider()
}

fn make(now: SystemTime) -> anyhow::Result<Loaded> {
    let mut fields = CertificateParams::new(["localhost".to_owned()])?;
    let start = now - DAY * MARGIN_DAYS;
    (fields.not_before, fields.not_after) = (start.into(), (start + DAY * VALID_DAYS).into());
    // The one curve that every browser must take by hash.
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let certificate = fields.self_signed(&key)?.der().clone();
    let hash = digest(&SHA256, &certificate).as_ref().try_into()?;
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let key = CertifiedKey::from_der(vec![certificate], key, &provider())?.into();
    Ok(Loaded { key, own: Some((hash, now)) })
}

fn read(chain_file: &Path, key_file: &Path) -> anyhow::Result<Loaded> {
    let (cert_option, key_option) =
        (format!("--cert {}", chain_file.display()), format!("--key {}", key_file.display()));
    let text =
        |path| std::fs::read(path).map(|bytes| headwater_protocol::text_file::decode(&bytes));
    let (chain, key) = (text(chain_file).context(cert_option.clone())?, text(key_file));
    let key = key.context(key_option.clone())?;
    let chain = CertificateDer::pem_slice_iter(chain.as_bytes()).collect::<Result<Vec<_>, _>>();
    let chain = chain.with_context(|| format!("{cert_option} is damaged"))?;
    ensure!(!chain.is_empty(), "{cert_option} has no certificate in PEM form");
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).with_context(|| {
        format!("{key_option} has no private key in PEM form, without a password")
    })?;
    let key = CertifiedKey::from_der(chain, key, &provider())
        .with_context(|| format!("{key_option} is not the key of the first in {cert_option}"))?;
    Ok(Loaded { key: key.into(), own: None })
}

#[cfg(test)]
mod tests {
    use tokio_rustls::rustls::client::danger::ServerCertVerifier;
    use tokio_rustls::rustls::pki_types::UnixTime;
    use wtransport::tls::client::ServerHashVerification;

    use super::*;

    /// By the rules of `serverCertificateHashes`, which wtransport's client has too.
    fn is_accepted(certificate: &Certificate, now: SystemTime) -> bool {
        let verifier = ServerHashVerification::new([certificate.hash().unwrap().into()]);
        let now = UnixTime::since_unix_epoch(now.duration_since(SystemTime::UNIX_EPOCH).unwrap());
        let (shown, name) = (&certificate.current.load().key.cert[0], "localhost".try_into());
        verifier.verify_server_cert(shown, &[], &name.unwrap(), &[], now).is_ok()
    }

    #[test]
    fn our_own_is_renewed_so_that_it_is_always_accepted() {
        let start = SystemTime::now();
        let certificate = Certificate::new(None, start).unwrap();
        assert!(!is_accepted(&certificate, start + DAY * 11));
        // Then a long sleep, and a clock that is set back.
        let days = (0..30).chain([200, 100]);
        let renewals = days.filter(|&day| {
            let (now, before) = (start + DAY * day, certificate.hash());
            let is_renewed = certificate.renew(now).unwrap();
            assert_eq!(certificate.hash() != before, is_renewed);
            assert!([now - DAY * 2, now + DAY * 2].iter().all(|&it| is_accepted(&certificate, it)));
            is_renewed
        });
        assert_eq!(renewals.collect::<Vec<_>>(), [7, 14, 21, 28, 200, 100]);
    }
}
