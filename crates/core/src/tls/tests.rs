use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    date_time_ymd,
};
use tokio_rustls::rustls::client::danger::ServerCertVerifier;
use tokio_rustls::rustls::pki_types::{CertificateDer, UnixTime};

use super::{Authority, Distrust, Error, Flaw, Identities, Trust};

const NAME: &str = "server.test";

/// A CA whose own certificate expires in `year`.
fn authority_params(year: i32) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = date_time_ymd(year, 1, 1);
    params
}

fn authority_pem(key: &KeyPair, year: i32) -> String {
    authority_params(year).self_signed(key).unwrap().pem()
}

fn leaf(authority: &KeyPair, usages: &[ExtendedKeyUsagePurpose]) -> CertificateDer<'static> {
    let mut params = CertificateParams::new([NAME.to_owned()]).unwrap();
    params.extended_key_usages = usages.to_vec();
    let issuer = Issuer::new(authority_params(4000), authority);
    let key = KeyPair::generate().unwrap();
    params.signed_by(&key, &issuer).unwrap().into()
}

/// "trusted", or the reason why not.
fn judge(ca: impl AsRef<[u8]>, leaf: &CertificateDer) -> String {
    let trust = Trust::new(Some(ca.as_ref()), false).unwrap();
    let name = NAME.try_into().unwrap();
    match trust.verify_server_cert(leaf, &[], &name, &[], UnixTime::now()) {
        Ok(_) => "trusted".into(),
        Err(error) => match Distrust::of(&error) {
            Some(reason) => format!("{reason:?}"),
            None => error.to_string(),
        },
    }
}

#[test]
fn an_expired_authority_vouches_for_nothing_unless_its_renewal_is_listed_too() {
    let key = KeyPair::generate().unwrap();
    let leaf = leaf(&key, &[]);
    let expired = authority_pem(&key, 2001);
    let renewed = authority_pem(&key, 4000);
    assert_eq!(judge(&expired, &leaf), "AuthorityOutOfDate");
    assert_eq!(judge(expired + &renewed, &leaf), "trusted");
}

#[test]
fn a_server_needs_its_own_usage_or_any() {
    use ExtendedKeyUsagePurpose::{Any, ClientAuth, ServerAuth};
    let key = KeyPair::generate().unwrap();
    let ca = authority_pem(&key, 4000);
    assert_eq!(judge(&ca, &leaf(&key, &[Any])), "trusted");
    assert_eq!(
        judge(&ca, &leaf(&key, &[ClientAuth, ServerAuth])),
        "trusted"
    );
    assert_eq!(judge(&ca, &leaf(&key, &[ClientAuth])), "NotForServers");
}

#[test]
fn every_flaw_is_refused_for_its_own_reason() {
    let authority = Authority::generate().unwrap();
    let judge_flawed = |flaw| {
        let issued = authority.issue(&[NAME.into()], flaw).unwrap();
        judge(authority.certificate_pem(), &issued.cert[0])
    };
    assert_eq!(judge_flawed(None), "trusted");
    assert_eq!(judge_flawed(Some(Flaw::Expired)), "OutOfDate");
    assert_eq!(judge_flawed(Some(Flaw::NotYetValid)), "OutOfDate");
    assert_eq!(judge_flawed(Some(Flaw::UnknownCa)), "UnknownAuthority");
    assert!(judge_flawed(Some(Flaw::WrongName)).contains("not valid for name"));
}

#[test]
fn another_authority_of_the_same_name_is_unknown() {
    let ours = KeyPair::generate().unwrap();
    let theirs = KeyPair::generate().unwrap();
    assert_eq!(
        judge(authority_pem(&ours, 4000), &leaf(&theirs, &[])),
        "UnknownAuthority"
    );
}

#[test]
fn a_key_is_read_by_its_contents_and_must_fit_its_certificate() {
    let identities = || Identities::new(Arc::new(Trust::Anyone)).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = authority_pem(&key, 4000);
    for label in ["PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY"] {
        let pem = key.serialize_pem().replace("PRIVATE KEY", label);
        identities()
            .learn(certificate.as_bytes(), pem.as_bytes())
            .unwrap();
    }
    let other = KeyPair::generate().unwrap().serialize_pem();
    let refused = identities().learn(certificate.as_bytes(), other.as_bytes());
    assert!(matches!(refused, Err(Error::KeyMismatch { .. })));
}

#[test]
fn our_keys_are_on_the_curve_that_the_manual_names() {
    let authority = Authority::generate().unwrap();
    let served = authority.issue(&[NAME.into()], None).unwrap();
    let ca = super::pem::certificates(authority.certificate_pem(), "").unwrap();
    for certificate in [&ca[0], &served.cert[0]] {
        let parsed = super::pem::parse_certificate(certificate, "").unwrap();
        assert_eq!(parsed.public_key().parsed().unwrap().key_size(), 256);
    }
}
