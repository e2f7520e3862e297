//! What must hold of our parsers and relays for any bytes. Seeded property tests check it in
//! `cargo test`, and the fuzzer in `fuzz/` checks the same functions.

mod parsers;
mod plans;
#[cfg(test)]
mod tests;
mod watch;

use std::fmt::Debug;

use self::plans::{MANY_RULES, NO_RULES, plan};
use crate::profile::Profile;
use crate::relay::simulation;

/// Panics unless the invariant called `name` holds.
///
/// The first byte of `data` chooses a variant, and the next three how to split the rest.
pub fn check(name: &str, data: &[u8]) {
    let Some((&[variant, sizes @ ..], bytes)) = data.split_first_chunk::<4>() else {
        return;
    };
    let pieces = split(bytes, sizes);
    match name {
        "hello" => assert_split_is_harmless(&pieces, parsers::client_hello),
        "connect" => assert_split_is_harmless(&pieces, parsers::connect_head),
        "http1" => assert_split_is_harmless(&pieces, parsers::http1_request),
        "frames" => assert_split_is_harmless(&pieces, parsers::http2_frames),
        "watch" => assert_split_is_harmless(&pieces, |pieces| watch::edited(variant, pieces)),
        "relay" => {
            let http2 = variant.is_multiple_of(2);
            simulation::converse(http2, plan(MANY_RULES, variant.into()), bytes);
        }
        "transparent" => simulation::check_transparency(variant, plan(NO_RULES, 0), &data[1..]),
        "profile" => assert_profile_reads_back(bytes),
        _ => panic!("no invariant is called {name}"),
    }
}

/// Cuts `bytes` into pieces that are each one longer than the next of `sizes`.
fn split(mut bytes: &[u8], sizes: [u8; 3]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while !bytes.is_empty() {
        let size = usize::from(sizes[pieces.len() % sizes.len()]) + 1;
        let (piece, rest) = bytes.split_at(size.min(bytes.len()));
        pieces.push(piece);
        bytes = rest;
    }
    pieces
}

/// The pieces must give the result that the same bytes give whole.
fn assert_split_is_harmless<T: PartialEq + Debug>(
    pieces: &[&[u8]],
    outcome: impl Fn(&[&[u8]]) -> T,
) {
    assert_eq!(outcome(pieces), outcome(&[&pieces.concat()]));
}

/// Whatever loads as a profile must load alike from the form that a journal keeps.
fn assert_profile_reads_back(text: &[u8]) {
    let Ok(profile) = Profile::parse("f", text, None) else {
        return;
    };
    let journalled = profile.to_value().to_string();
    let read_back = Profile::parse("f", journalled.as_bytes(), None).unwrap();
    assert_eq!(read_back.rules, profile.rules);
}
