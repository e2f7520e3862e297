//! Finds the credentials that a program keeps outside any Secret.

use kubefault_text::redact;

/// A text with none of these, in lower case, has no credential. Most text is told so quickly.
const HINTS: [&str; 10] = [
    "token",
    "passw",
    "passphrase",
    "secret",
    "key",
    "authorization",
    "cookie",
    "bearer",
    "curl",
    "eyj",
];

/// The keys that say where a credential is, as in `env[PASSWORD].valueFrom.secretKeyRef.name`.
const REFERENCES: [&str; 14] = [
    "apiVersion",
    "audience",
    "defaultMode",
    "expirationSeconds",
    "key",
    "kind",
    "mountPath",
    "name",
    "namespace",
    "path",
    "secretName",
    "status",
    "type",
    "uid",
];

/// How sure it is that a field's whole value is a credential.
#[derive(PartialEq)]
pub enum Suspicion {
    None,
    /// Something above the field is named like a credential, so the value is not shown.
    Nearby,
    /// The field itself is named like one, so copies of the value are hidden too.
    Named,
}

/// `key` is the last part of `path`.
pub fn suspicion(path: &str, key: &str, value: &str) -> Suspicion {
    if REFERENCES.contains(&key) || !has_hint(path) || !redact::is_credential_field(path, value) {
        return Suspicion::None;
    }
    if key == "value" || redact::is_credential_field(key, value) {
        return Suspicion::Named;
    }
    Suspicion::Nearby
}

/// Replaces each credential that is known by its form, or by what stands before it.
pub fn replace(text: &str, mut with: impl FnMut(&str) -> String) -> String {
    let has_user = text.contains("://") && text.contains('@');
    if !has_user && !has_hint(text) {
        return text.to_owned();
    }
    // One pattern may find what another has replaced.
    redact::text_with(text, &mut |credential| {
        if super::label::labels(credential).next().is_some() {
            return credential.to_owned();
        }
        with(credential)
    })
}

fn has_hint(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    HINTS.iter().any(|hint| text.contains(hint))
}
