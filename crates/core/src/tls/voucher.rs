//! Speaks for clients whose keys we do not hold, as an authenticating front proxy does.
//!
//! It checks a client's certificate as the apiserver would, shows the apiserver a certificate of
//! its own, and names the user in headers. Only an apiserver that was started with its CA believes it.

use std::sync::Arc;

use sha2::{Digest, Sha256};
use tokio_rustls::rustls::pki_types::{CertificateDer, UnixTime};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::server::danger::ClientCertVerifier;
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore};

use super::authority::Authority;
use super::error::Error;
use super::identity::{Attestation, Identity};
use super::pem::{self, PemPair};
use super::provider::PROVIDER;
use super::trust::Trust;

/// What our identity headers have in common.
const OWN_PREFIX: &str = "x-remote-";
/// `authentication.kubernetes.io/credential-id`, as a header's name must spell it.
const CREDENTIAL_ID: &str = "authentication.kubernetes.io%2fcredential-id";

pub struct VoucherSetup {
    /// Which server to speak to.
    pub trust: Arc<Trust>,
    /// The server's `--client-ca-file`. With none it takes no notice of certificates.
    pub client_ca: Option<Vec<u8>>,
    /// The certificate that the server knows its front proxy by.
    pub own: PemPair,
    /// Any other headers, or beginnings of headers, that the server believes from a front proxy.
    pub other_headers: Vec<String>,
    /// Whether the server gives a certificate's user the hash of that certificate.
    pub with_credential_id: bool,
}

pub struct Voucher {
    trust: Arc<Trust>,
    verifier: Option<Arc<dyn ClientCertVerifier>>,
    as_front_proxy: Arc<ClientConfig>,
    /// It shows a certificate that nobody trusts, so the server itself refuses the client.
    as_stranger: Arc<ClientConfig>,
    as_anonymous: Arc<ClientConfig>,
    believed_prefixes: Vec<String>,
    with_credential_id: bool,
}

/// The user that the apiserver makes of a certificate's subject.
struct CertifiedUser {
    name: String,
    groups: Vec<String>,
}

impl Voucher {
    pub const USER_HEADER: &str = "x-remote-user";
    pub const GROUP_HEADER: &str = "x-remote-group";
    pub const EXTRA_PREFIX: &str = "x-remote-extra-";

    pub fn new(setup: VoucherSetup) -> Result<Self, Error> {
        let trust = setup.trust;
        let own = setup.own.load("the front proxy's certificate")?;
        let stranger = Authority::generate()?.issue_to_client("stranger")?;
        let stranger = stranger.load("the untrusted certificate")?;
        let mut believed_prefixes = setup.other_headers;
        believed_prefixes.retain(|header| !header.is_empty());
        believed_prefixes.push(OWN_PREFIX.into());
        Ok(Self {
            verifier: setup.client_ca.as_deref().map(verifier).transpose()?,
            as_front_proxy: trust.client_config(Some(own))?,
            as_stranger: trust.client_config(Some(stranger))?,
            as_anonymous: trust.client_config(None)?,
            believed_prefixes,
            with_credential_id: setup.with_credential_id,
            trust,
        })
    }

    pub(super) fn trust(&self) -> Arc<Trust> {
        self.trust.clone()
    }

    pub(super) fn identify(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Identity {
        let mut identity = Identity {
            certificate: leaf.clone().into_owned(),
            common_name: None,
            upstream: self.as_anonymous.clone(),
            attestation: None,
        };
        let Some(verifier) = &self.verifier else {
            return identity;
        };
        let is_signed = verifier
            .verify_client_cert(leaf, intermediates, now)
            .is_ok();
        match CertifiedUser::of(leaf) {
            // To the apiserver, a good certificate that names nobody is like none at all.
            Some(user) if is_signed && user.name.is_empty() => {}
            Some(user) if is_signed => {
                identity.upstream = self.as_front_proxy.clone();
                identity.attestation = Some(self.attest(&user, leaf));
                identity.common_name = Some(user.name);
            }
            _ => identity.upstream = self.as_stranger.clone(),
        }
        identity
    }

    fn attest(&self, user: &CertifiedUser, certificate: &[u8]) -> Attestation {
        let mut headers = vec![(Self::USER_HEADER.to_owned(), user.name.clone())];
        for group in &user.groups {
            headers.push((Self::GROUP_HEADER.into(), group.clone()));
        }
        if self.with_credential_id {
            let name = format!("{}{CREDENTIAL_ID}", Self::EXTRA_PREFIX);
            let hash = hex::encode(Sha256::digest(certificate));
            headers.push((name, format!("X509SHA256={hash}")));
        }
        Attestation {
            headers,
            believed_prefixes: self.believed_prefixes.clone(),
        }
    }
}

impl CertifiedUser {
    /// `None` if a header could not carry one of its names exactly.
    fn of(certificate: &[u8]) -> Option<Self> {
        let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
        let mut user = Self {
            name: String::new(),
            groups: Vec::new(),
        };
        // Of several common names, Go takes the last.
        if let Some(name) = parsed.subject().iter_common_name().last() {
            user.name = header_value(name.as_str().ok()?)?;
        }
        for group in parsed.subject().iter_organization() {
            user.groups.push(header_value(group.as_str().ok()?)?);
        }
        Some(user)
    }
}

fn header_value(text: &str) -> Option<String> {
    if text.trim() != text || text.contains(char::is_control) {
        return None;
    }
    Some(text.into())
}

fn verifier(ca: &[u8]) -> Result<Arc<dyn ClientCertVerifier>, Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(pem::certificates(ca, "the client CA")?);
    let builder = WebPkiClientVerifier::builder_with_provider(roots.into(), PROVIDER.clone());
    let built = builder.build();
    Ok(built.map_err(|cause| rustls::Error::General(cause.to_string()))?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::head::Head;

    fn identify(trusted: &Authority, signer: &Authority, name: &str) -> Identity {
        let voucher = Voucher::new(VoucherSetup {
            trust: Trust::nobody(),
            client_ca: Some(trusted.certificate_pem().into()),
            own: trusted.issue_to_client("front").unwrap(),
            other_headers: vec!["X-Forwarded-User".into()],
            with_credential_id: false,
        });
        let client = signer.issue_to_client(name).unwrap().load("").unwrap();
        voucher
            .unwrap()
            .identify(&client.cert[0], &[], UnixTime::now())
    }

    #[test]
    fn a_clients_own_identity_headers_are_replaced() {
        let ca = Authority::generate().unwrap();
        let mut request = Head::new();
        for name in [
            "X-Remote-User",
            "x-remote-group",
            "x-forwarded-user",
            "accept",
        ] {
            request.push(name, "theirs");
        }
        identify(&ca, &ca, "zoë")
            .attestation
            .unwrap()
            .put_in(&mut request);
        let fields: Vec<_> = request.fields().collect();
        let expected: [(&[u8], &[u8]); 2] =
            [(b"accept", b"theirs"), (b"x-remote-user", "zoë".as_bytes())];
        assert_eq!(fields, expected);
    }

    #[test]
    fn nobody_is_vouched_for_without_a_signature_and_a_name_that_fits_a_header() {
        let ca = Authority::generate().unwrap();
        let other = Authority::generate().unwrap();
        assert!(identify(&ca, &other, "admin").attestation.is_none());
        for name in ["", "admin ", "a\r\nx-remote-group: system:masters"] {
            assert!(identify(&ca, &ca, name).attestation.is_none(), "{name:?}");
        }
    }
}
