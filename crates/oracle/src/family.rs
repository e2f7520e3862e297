//! The family of a name or a path: what is left of it when numbers and random parts are `*`.
//!
//! The reference runs show which tokens are fixed. One that only a trial has, as in the name of an
//! object that it leaked, is kept if it reads like a word, since an id must not depend on chance.

use crate::secrets::replace_labels;
use crate::text::{has_digit, is_number, tokens};

/// A token with digits among its letters is a hash from this length on. A shorter one is like `k8s`.
const SHORTEST_HASH: usize = 5;

/// Random parts are no shorter than this.
const SHORTEST_RANDOM: usize = 3;

/// The pairs of consonants that are common in English and in the names of software.
const CONSONANT_PAIRS: &str = "bh bj bl br bs ch ck cl cr cs ct db dd dg dl dm dp dr ds ff fl fr \
    ft gg gh gl gn gr gs ht kf kl ks lb ld lf lk ll lm lp ls lt lv mb mm mn mp ms nc nd nf ng nk \
    nl nn np ns nt nv ph pd pg pl pp pr ps pt rb rc rd rf rg rk rl rm rn rp rr rs rt rv sc sh sk \
    sl sm sn sp ss st sw tc td tf th tl tm tp tr ts tt tw wd wh wl wn wr ws xp xt";

/// Short names that have no vowel.
const ABBREVIATIONS: [&str; 14] = [
    "cfg", "crd", "crt", "csr", "dns", "grpc", "http", "https", "mgr", "pdb", "pvc", "svc", "tls",
    "tmp",
];

/// The family of a name whose random parts are already `*`: `cm-1` and `cm300` give `cm-*` and `cm*`.
pub fn name_family(name: &str) -> String {
    of_name(name, |_| true)
}

/// `is_known` says whether the reference runs have a token as a fixed part of some name.
pub fn of_name(name: &str, is_known: impl Fn(&str) -> bool) -> String {
    let mut family = String::new();
    for token in tokens(&replace_labels(name, "*")) {
        let letters = token.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_fixed = is_known(token) || token.len() < SHORTEST_RANDOM;
        if !token.starts_with(|c: char| c.is_ascii_alphanumeric()) {
            family.push_str(token);
        } else if !has_digit(token) {
            let is_kept = is_fixed || is_wordlike(token);
            family.push_str(if is_kept { token } else { "*" });
        } else if !has_digit(letters) && is_stem(letters, is_fixed, family.is_empty()) {
            family.push_str(letters);
            family.push('*');
        } else if is_fixed && token.len() < SHORTEST_HASH && letters == token {
            family.push_str(token);
        } else {
            family.push('*');
        }
    }
    without_double_stars(&family)
}

/// Keys are the program's own words, so `key1` and `key2` stay apart, and so do `tlsConfig` and
/// `podSpec` where the reference runs have neither.
pub fn of_path(path: &str, is_known: impl Fn(&str) -> bool) -> String {
    let mut family = String::new();
    for token in tokens(&replace_labels(path, "*")) {
        let is_separator = !token.starts_with(|c: char| c.is_ascii_alphanumeric());
        let letters = token.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_key = !has_digit(token) && !family.ends_with(['-', '/', '[']);
        let is_kept = is_known(token) || token.len() < SHORTEST_RANDOM || is_wordlike(letters);
        if is_separator || is_key || (is_kept && !is_number(token)) {
            family.push_str(token);
        } else {
            family.push('*');
        }
    }
    without_double_stars(&family)
}

/// The first word of a line of `--observe`. The rest differs with whatever the record holds.
pub fn of_line(line: &str, is_known: impl Fn(&str) -> bool) -> String {
    let line = line.trim_start_matches(|c: char| !c.is_alphanumeric() && !"*<".contains(c));
    match tokens(line).next() {
        Some(word) if !line.starts_with(['*', '<']) && word.is_ascii() => of_name(word, is_known),
        _ => "*".to_owned(),
    }
}

/// Whether the letters before a number are a name, as in `worker7`, and not the start of a hash.
fn is_stem(letters: &str, is_fixed: bool, is_first: bool) -> bool {
    let is_hex = letters.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_word = letters.len() > SHORTEST_RANDOM && is_wordlike(letters);
    is_word || (is_first && is_fixed) || (is_fixed && letters.len() < SHORTEST_RANDOM && !is_hex)
}

fn is_wordlike(token: &str) -> bool {
    let word = token.to_ascii_lowercase();
    if ABBREVIATIONS.contains(&word.as_str()) {
        return true;
    }
    let is_vowel = |byte: &u8| b"aeiouy".contains(byte);
    let is_common = |pair: &[u8]| {
        let mut pairs = CONSONANT_PAIRS.split(' ');
        pair.iter().any(is_vowel) || pairs.any(|common| common.as_bytes() == pair)
    };
    let bytes = word.as_bytes();
    bytes.iter().all(u8::is_ascii_alphabetic)
        && bytes.iter().any(is_vowel)
        && !bytes.iter().all(u8::is_ascii_hexdigit)
        && bytes.windows(2).all(is_common)
}

fn without_double_stars(text: &str) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    characters.dedup_by(|next, last| *next == '*' && *last == '*');
    characters.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_hashes_leave_a_name() {
        for (name, family) in [
            ("cm-1", "cm-*"),
            ("cm-300", "cm-*"),
            ("cm7", "cm*"),
            ("cm300", "cm*"),
            ("web-0-tls", "web-*-tls"),
            ("db-*", "db-*"),
            ("config-5d4f8c", "config-*"),
            ("config-bcdf84", "config-*"),
            ("config-gkmt84", "config-*"),
            ("app-k8s", "app-k8s"),
            ("sh.helm.release.v1.app.v12", "sh.helm.release.v*.app.v*"),
        ] {
            assert_eq!(name_family(name), family);
        }
    }

    #[test]
    fn of_a_name_that_no_reference_run_has_the_words_are_kept() {
        for (name, family) in [
            ("tmp-lock", "tmp-lock"),
            ("backup-snapshot", "backup-snapshot"),
            ("backup-xkqzt", "backup-*"),
            ("backup-fadeb", "backup-*"),
            ("backup-ab3de", "backup-*"),
            ("backup-kx729", "backup-*"),
        ] {
            assert_eq!(of_name(name, |_| false), family);
        }
    }

    #[test]
    fn a_path_keeps_its_keys() {
        for (path, family) in [
            ("spec.tlsConfig.key1", "spec.tlsConfig.key1"),
            ("status.workers.cm-17", "status.workers.cm-*"),
            ("spec.volumes[data-xkqzt].name", "spec.volumes[data-*].name"),
            ("spec.envFrom[1].prefix", "spec.envFrom[*].prefix"),
        ] {
            assert_eq!(of_path(path, |_| false), family);
        }
    }
}
