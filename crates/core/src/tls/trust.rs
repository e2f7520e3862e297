//! Decides whether to believe the upstream's certificate.
//!
//! The aim is to decide as Go does, since a kubeconfig that works with kubectl should work with us.
//! Stock rustls differs both ways. Where it cannot be made to agree, [`Distrust`] names the cause.

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::sync::Arc;

use tokio_rustls::rustls::client::danger::{ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::verify_server_name;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, TrustAnchor, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{
    self, CertificateError, ClientConfig, DigitallySignedStruct, OtherError, SignatureScheme,
};
use webpki::{EndEntityCert, ExtendedKeyUsageValidator, KeyPurposeId, KeyPurposeIdIter, KeyUsage};

use super::error::Error;
use super::pem;
use super::provider::PROVIDER;
use super::signature::{self, SignatureCheck};

const AUTHORITY: &str = "the upstream's certificate authority";

/// Which servers to believe.
#[derive(Debug)]
pub enum Trust {
    Anyone,
    Roots(Roots),
}

/// The trusted certificates. The two lists are in step, because webpki takes its anchors as a slice.
#[derive(Debug, Default)]
pub struct Roots {
    anchors: Vec<TrustAnchor<'static>>,
    certificates: Vec<Root>,
}

#[derive(Debug)]
struct Root {
    der: CertificateDer<'static>,
    /// In seconds since 1970.
    validity: RangeInclusive<i64>,
}

/// Why the upstream's certificate is not believed. Each message goes on from a mention of the upstream.
#[derive(Debug, thiserror::Error)]
pub enum Distrust {
    #[error(
        "its certificate is signed by an unknown authority; check the kubeconfig's \
         certificate-authority, or give --upstream-ca"
    )]
    UnknownAuthority,
    #[error("its certificate, or one in its chain, has expired or is not yet valid")]
    OutOfDate,
    #[error("the certificate authority that vouches for it has expired or is not yet valid")]
    AuthorityOutOfDate,
    #[error(
        "its certificate, or one in its chain, has an extended key usage that is not for servers"
    )]
    NotForServers,
    #[error(
        "its certificate, or one in its chain, has a critical extension that terminate cannot \
         check, such as certificatePolicies; if kubectl accepts it, use --mode passthrough"
    )]
    CriticalExtension,
    #[error(
        "an authority in its chain has name constraints that its certificate breaks, or a \
         directoryName constraint, which terminate cannot check; if kubectl accepts it, use \
         --mode passthrough"
    )]
    NameConstraint,
    #[error(
        "its certificate is marked as a CA without being the trusted one, which terminate cannot \
         accept; give that certificate as --upstream-ca, or use --mode passthrough"
    )]
    MarkedAsAuthority,
    #[error(
        "its certificate cannot be verified ({0}); if kubectl accepts it, use --mode passthrough"
    )]
    Other(#[source] webpki::Error),
}

impl Trust {
    /// Trusts the certificates in `ca`, or else the system's. If `insecure`, it trusts anyone.
    pub fn new(ca: Option<&[u8]>, insecure: bool) -> Result<Arc<Self>, Error> {
        if insecure {
            return Ok(Arc::new(Self::Anyone));
        }
        let certificates = match ca {
            Some(ca) => pem::certificates(ca, AUTHORITY)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = Roots::default();
        for certificate in certificates {
            roots.add_if_parsable(certificate);
        }
        Ok(Arc::new(Self::Roots(roots)))
    }

    pub fn nobody() -> Arc<Self> {
        Arc::new(Self::Roots(Roots::default()))
    }

    /// Each configuration has its own session cache, so no session passes between identities.
    pub fn client_config(
        self: &Arc<Self>,
        identity: Option<CertifiedKey>,
    ) -> Result<Arc<ClientConfig>, Error> {
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(self.clone());
        let config = match identity {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        };
        Ok(Arc::new(config))
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Self::Roots(roots) = self {
            roots.vouch_for(leaf, intermediates, now)?;
            verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> SignatureCheck {
        signature::check_tls12(message, leaf, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> SignatureCheck {
        signature::check_tls13(message, leaf, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        signature::supported_schemes()
    }
}

impl Roots {
    fn add_if_parsable(&mut self, der: CertificateDer<'static>) {
        let Ok(anchor) = webpki::anchor_from_trusted_cert(&der) else {
            return;
        };
        let Ok(parsed) = pem::parse_certificate(&der, AUTHORITY) else {
            return;
        };
        let dates = parsed.validity();
        let validity = dates.not_before.timestamp()..=dates.not_after.timestamp();
        self.anchors.push(anchor.to_owned());
        self.certificates.push(Root { der, validity });
    }

    /// Checks everything about `leaf` but its name.
    fn vouch_for(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Distrust> {
        let parsed = EndEntityCert::try_from(leaf)?;
        // A certificate that is itself trusted needs no chain.
        if let Some(root) = self.certificates.iter().find(|root| root.der == *leaf) {
            if !root.is_valid_at(now) {
                return Err(Distrust::OutOfDate);
            }
            return Ok(());
        }
        // webpki takes a root's dates on trust, and Go does not.
        let met_outdated_root = Cell::new(false);
        let check_root = |path: &webpki::VerifiedPath<'_>| {
            if self.is_current(path.anchor(), now) {
                return Ok(());
            }
            met_outdated_root.set(true);
            Err(webpki::Error::UnknownIssuer)
        };
        let verified = parsed.verify_for_usage(
            PROVIDER.signature_verification_algorithms.all,
            &self.anchors,
            intermediates,
            now,
            ServerOrAnyUsage,
            None,
            Some(&check_root),
        );
        match verified {
            Ok(_path) => Ok(()),
            Err(_) if met_outdated_root.get() => Err(Distrust::AuthorityOutOfDate),
            Err(cause) => Err(cause.into()),
        }
    }

    /// A CA that was renewed with the same key may be listed twice, and then either one will do.
    fn is_current(&self, anchor: &TrustAnchor<'_>, now: UnixTime) -> bool {
        let mut roots = self.anchors.iter().zip(&self.certificates);
        roots.any(|(listed, root)| listed == anchor && root.is_valid_at(now))
    }
}

impl Root {
    fn is_valid_at(&self, now: UnixTime) -> bool {
        self.validity.contains(&(now.as_secs() as i64))
    }
}

/// Accepts a certificate that lists no usage, or lists `serverAuth` or `anyExtendedKeyUsage`.
struct ServerOrAnyUsage;

impl ExtendedKeyUsageValidator for ServerOrAnyUsage {
    fn validate(&self, usages: KeyPurposeIdIter<'_, '_>) -> Result<(), webpki::Error> {
        const ANY_USAGE: &[usize] = &[2, 5, 29, 37, 0];
        let usages: Vec<KeyPurposeId> = usages.collect::<Result<_, _>>()?;
        let suits = |usage: &KeyPurposeId| {
            let oid = usage.to_decoded_oid();
            oid == KeyUsage::SERVER_AUTH_REPR || oid == ANY_USAGE
        };
        if usages.is_empty() || usages.iter().any(suits) {
            return Ok(());
        }
        // Its successor has fields that only webpki can fill.
        #[expect(deprecated)]
        Err(webpki::Error::RequiredEkuNotFound)
    }
}

impl Distrust {
    /// The reason inside a handshake's error, if it failed because we did not believe the server.
    pub fn of(error: &rustls::Error) -> Option<&Self> {
        let rustls::Error::InvalidCertificate(CertificateError::Other(other)) = error else {
            return None;
        };
        other.0.downcast_ref()
    }
}

impl From<webpki::Error> for Distrust {
    fn from(cause: webpki::Error) -> Self {
        use webpki::Error as E;
        match cause {
            // The signature is what fails when the cluster was made anew, with a CA of the same name.
            E::UnknownIssuer | E::InvalidSignatureForPublicKey => Self::UnknownAuthority,
            E::CertExpired { .. } | E::CertNotValidYet { .. } => Self::OutOfDate,
            #[expect(deprecated)]
            E::RequiredEkuNotFound => Self::NotForServers,
            E::UnsupportedCriticalExtension => Self::CriticalExtension,
            E::NameConstraintViolation => Self::NameConstraint,
            E::CaUsedAsEndEntity => Self::MarkedAsAuthority,
            other => Self::Other(other),
        }
    }
}

impl From<Distrust> for rustls::Error {
    fn from(reason: Distrust) -> Self {
        CertificateError::Other(OtherError(Arc::new(reason))).into()
    }
}
