//! The few operations on text that noise is found and masked with.

use sha2::{Digest, Sha256};

/// A regular expression for a uid.
pub const UUID: &str = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";

/// What is said of a uid or an address, in place of ` of `, once its object is gone.
pub const OF_A_DELETED: &str = " of a deleted ";

/// Sixteen hex digits that stand for `bytes`.
pub fn digest(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}

/// Cuts `text` into runs of characters that are in a word and runs of those that are not.
pub fn runs(text: &str, in_word: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let first = in_word(rest.chars().next()?);
        let end = rest.find(|c| in_word(c) != first).unwrap_or(rest.len());
        let (run, after) = rest.split_at(end);
        rest = after;
        Some(run)
    })
}

/// Cuts `text` into tokens, which are runs of letters and digits, and what lies between them.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    runs(text, |c| c.is_ascii_alphanumeric())
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}
