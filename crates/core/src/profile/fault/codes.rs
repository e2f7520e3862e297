//! The names that a profile may use for TLS alerts, HTTP/2 errors and certificate flaws.

use serde_json::{Value, json};

use crate::base::node::{Invalid, Node};
use crate::profile::schema_parts as schema;
use crate::profile::value::name_in;
use crate::tls::Flaw;

/// The codes of one protocol, which a profile gives by name or by number.
pub struct Codes {
    what: &'static str,
    largest: u32,
    names: &'static [(&'static str, u32)],
}

/// RFC 9113, section 7.
pub const HTTP2_ERRORS: Codes = Codes {
    what: "HTTP/2 error code",
    largest: u32::MAX,
    names: &[
        ("no-error", 0),
        ("protocol-error", 1),
        ("internal-error", 2),
        ("flow-control-error", 3),
        ("settings-timeout", 4),
        ("stream-closed", 5),
        ("frame-size-error", 6),
        ("refused-stream", 7),
        ("cancel", 8),
        ("compression-error", 9),
        ("connect-error", 10),
        ("enhance-your-calm", 11),
        ("inadequate-security", 12),
        ("http-1-1-required", 13),
    ],
};

/// RFC 8446, section 6.
pub const TLS_ALERTS: Codes = Codes {
    what: "alert",
    largest: 255,
    names: &[
        ("close-notify", 0),
        ("unexpected-message", 10),
        ("bad-record-mac", 20),
        ("record-overflow", 22),
        ("handshake-failure", 40),
        ("bad-certificate", 42),
        ("unsupported-certificate", 43),
        ("certificate-revoked", 44),
        ("certificate-expired", 45),
        ("certificate-unknown", 46),
        ("illegal-parameter", 47),
        ("unknown-ca", 48),
        ("access-denied", 49),
        ("decode-error", 50),
        ("decrypt-error", 51),
        ("protocol-version", 70),
        ("insufficient-security", 71),
        ("internal-error", 80),
        ("unrecognized-name", 112),
        ("certificate-required", 116),
        ("no-application-protocol", 120),
    ],
};

pub const FLAWS: &[(&str, Flaw)] = &[
    ("expired", Flaw::Expired),
    ("not-yet-valid", Flaw::NotYetValid),
    ("unknown-ca", Flaw::UnknownCa),
    ("wrong-name", Flaw::WrongName),
    ("rotated", Flaw::Rotated),
];

impl Codes {
    pub fn read(&self, node: &Node) -> Result<u32, Invalid> {
        match node.number() {
            Ok(number) if number <= self.largest.into() => Ok(number as u32),
            _ => node.choice(self.what, self.names),
        }
    }

    /// The code's name if it has one, or else its number.
    pub fn value_of(&self, code: u32) -> Value {
        match name_in(self.names, &code) {
            Some(name) => json!(name),
            None => json!(code),
        }
    }

    pub fn schema(&self) -> Value {
        json!({"anyOf": [schema::names(self.names), {"type": "integer", "minimum": 0}]})
    }
}

pub fn flaw_value(flaw: Flaw) -> Value {
    json!(name_in(FLAWS, &flaw))
}
