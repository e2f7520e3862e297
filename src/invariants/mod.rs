//! What must hold of our parsers and relays for any bytes. Seeded property tests check it in
//! `cargo test`, and the fuzzer in `fuzz/` checks the same functions.

use std::fmt::Debug;
use std::time::Duration;

use crate::fault::{Backlog, Fixture, Watch};
use crate::k8s::request::Request;
use crate::k8s::watch::Framing;
use crate::profile::{Client, Profile, Subject};
use crate::relay::simulation;
use crate::schedule::Plan;
use crate::wire::hello::{Hello, RecordScanner};
use crate::wire::http1::{self, Body, Piece};
use crate::wire::{connect, head::Head, http2};

/// Panics unless the invariant called `name` holds. The first byte of `data` chooses a variant and
/// the next three how to split the rest.
pub fn check(name: &str, data: &[u8]) {
    let Some((&[variant, a, b, c], bytes)) = data.split_first_chunk() else {
        return;
    };
    let (mut sizes, mut rest, mut split) = ([a, b, c].into_iter().cycle(), bytes, Vec::new());
    while let Some(size) = sizes.next().filter(|_| !rest.is_empty()) {
        split.extend(rest.split_off(..rest.len().min(usize::from(size) + 1)));
    }
    match name {
        "hello" => alike(&split, |pieces| {
            let mut scanner = RecordScanner::default();
            (
                first_answer(pieces, Hello::parse),
                pieces.iter().any(|piece| scanner.finds_encrypted(piece)),
            )
        }),
        "connect" => alike(&split, |pieces| first_answer(pieces, connect::parse)),
        "http1" => alike(&split, message),
        "frames" => alike(&split, frames),
        "watch" => alike(&split, |pieces| watch(variant, pieces)),
        "relay" => simulation::converse(variant & 1 == 0, plan(RELAY_RULES, variant.into()), bytes),
        "transparent" => simulation::check_transparency(variant, plan("rules: []", 0), &data[1..]),
        "profile" => {
            if let Ok(profile) = Profile::parse("f", bytes, None) {
                assert_eq!(
                    Profile::parse("f", profile.to_value().to_string().as_bytes(), None)
                        .unwrap()
                        .rules,
                    profile.rules
                );
            }
        }
        _ => panic!("no invariant is called {name}"),
    }
}

const RELAY_RULES: &str = "rules: [
    {probability: 0.1, fault: {delay: 2ms}}, {probability: 0.1, fault: {status: 401}}, {probability: 0.1, fault: expire},
    {probability: 0.1, at: response, fault: {status: 503}}, {probability: 0.1, at: response, fault: {goaway: {unprocessed: true}}},
    {probability: 0.3, fault: stale}, {probability: 0.3, at: response, fault: {patch: {op: add, path: /a, value: 1}}},
    {probability: 0.2, at: stream, after: {bytes: 3}, fault: end}, {probability: 0.2, fault: {rechunk: 2}},
    {probability: 0.1, at: stream, after: {idle: 1ms}, fault: {rst-stream: cancel}}, {probability: 0.1, at: stream, fault: stall},
    {probability: 0.2, at: stream, fault: [{latency: 1ms}, {throttle: 9000}]}, {probability: 0.3, fault: duplicate},
    {probability: 0.2, at: event, fault: [{delay: 1ms}, expire]}]";

/// Any split of the bytes gives the result that they give whole.
fn alike<T: PartialEq + Debug>(split: &[&[u8]], outcome: impl Fn(&[&[u8]]) -> T) {
    assert_eq!(outcome(split), outcome(&[&split.concat()]));
}

fn first_answer<T, E>(
    pieces: &[&[u8]],
    parse: impl Fn(&[u8]) -> Result<Option<T>, E>,
) -> Option<Result<T, E>> {
    (1..=pieces.len()).find_map(|count| parse(&pieces[..count].concat()).transpose())
}

/// Gives `take` what has arrived and not been taken, and whether that is all, until it is done.
fn feed(pieces: &[&[u8]], mut take: impl FnMut(&mut &[u8], bool) -> bool) {
    let mut inbox = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        inbox.extend_from_slice(piece);
        let mut input = &inbox[..];
        if take(&mut input, index + 1 == pieces.len()) {
            return;
        }
        inbox = input.into();
    }
}

/// A request's head, its body, and how that ended.
fn message(pieces: &[&[u8]]) -> impl PartialEq + Debug + use<> {
    let (mut head, mut body, mut data, mut end) = (None, Body::Sized(0), Vec::new(), None);
    feed(pieces, |input, closed| {
        let mut step = || {
            if head.is_none() {
                let Some((parsed, used)) = http1::parse_request(input)? else {
                    return Ok(None);
                };
                *input = &input[used..];
                body = Body::declared(&parsed)?.unwrap_or(Body::Sized(0));
                head = Some(Request::new(parsed, false).head);
            }
            loop {
                match body.next(input, closed)? {
                    Some(Piece::Data(bytes)) => data.extend_from_slice(bytes),
                    Some(Piece::End(trailers)) => return Ok(Some(trailers)),
                    None => return Ok::<Option<Option<Head>>, http1::Error>(None),
                }
            }
        };
        end = step().transpose();
        end.is_some()
    });
    (head, data, end)
}

fn frames(pieces: &[&[u8]]) -> Vec<String> {
    let (mut reader, mut seen) = (http2::Reader::default(), Vec::new());
    feed(pieces, |input, _| {
        while let Some(next) = reader.next(input).transpose() {
            seen.push(format!("{next:?}"));
            if next.is_err() {
                return true;
            }
        }
        false
    });
    seen
}

/// What the client gets of a watch under rules that edit it.
fn watch(variant: u8, pieces: &[&[u8]]) -> Vec<u8> {
    let framing = [
        Framing::Lines,
        Framing::Prefixed,
        Framing::WebSocket { binary: false },
    ][usize::from(variant % 3)];
    let gzipped = variant % 2 == 1;
    let plan = plan(
        "rules: [{every: 2, fault: duplicate}, {every: 3, fault: drop}, {at: event, fault: {patch: {op: add, path: /a, value: 1}}}]",
        0,
    );
    let fixture = Fixture::new(Client::default());
    let cx = fixture.context(&plan, Duration::ZERO);
    let (head, _) = http1::parse_request(b"GET /api/v1/pods?watch=1 HTTP/1.1\r\n\r\n")
        .unwrap()
        .unwrap();
    let request = Request::new(head, false);
    let subject = Subject {
        request: Some(&request),
        ..cx.subject()
    };
    let (mut watch, mut input, mut output) = (
        Watch::new(1, &request, framing, gzipped),
        Backlog::default(),
        Vec::new(),
    );
    assert!(watch.arm(&subject, &cx));
    for (piece, ended) in pieces
        .iter()
        .map(|piece| (*piece, false))
        .chain([(&[][..], true)])
    {
        input.push(piece, cx.now);
        while watch
            .advance(&mut input, ended, &subject, &cx, |_| true)
            .is_none()
            && !watch.out.is_empty()
        {
            output.extend_from_slice(std::mem::take(&mut watch.out).bytes());
        }
    }
    assert!(watch.is_drained() && input.is_empty());
    // Where a broken gzip stream stops being edited depends on how it arrived.
    let broken = gzipped
        && std::io::copy(
            &mut flate2::read::MultiGzDecoder::new(&pieces.concat()[..]),
            &mut std::io::sink(),
        )
        .is_err();
    if broken { Vec::new() } else { output }
}

fn plan(profile: &'static str, seed: u64) -> Plan {
    thread_local!(static PARSED: std::cell::RefCell<std::collections::BTreeMap<&'static str, Profile>> = Default::default());
    let parse = || Profile::parse("f", profile.as_bytes(), None).unwrap();
    let profile =
        PARSED.with_borrow_mut(|parsed| parsed.entry(profile).or_insert_with(parse).clone());
    Plan::new(0, String::new(), profile, seed, Duration::ZERO, None)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    /// Checks the samples in `fuzz/samples/NAME`, as they are and then damaged, under many splits.
    fn hold(name: &str) {
        let folder = std::fs::read_dir(format!(
            "{}/fuzz/samples/{name}",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap();
        let mut samples: Vec<_> = folder
            .map(|entry| std::fs::read(entry.unwrap().path()).unwrap())
            .collect();
        samples.sort();
        samples.iter().for_each(|sample| super::check(name, sample));
        let config = Config {
            cases: 600,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        let inputs = (
            select(samples),
            any::<[u8; 3]>(),
            vec(any::<(Index, u8)>(), 0..4),
        );
        let checked = TestRunner::new(config).run(&inputs, |(mut sample, sizes, damage)| {
            sample[1..4].copy_from_slice(&sizes.map(|size| size % 40));
            // The variant is a relay's seed as well as its protocol.
            sample[0] ^= if name == "relay" { sizes[0] & !1 } else { 0 };
            damage
                .into_iter()
                .for_each(|(place, byte)| *place.get_mut(&mut sample) = byte);
            super::check(name, &sample);
            Ok(())
        });
        checked.unwrap();
    }

    #[test]
    fn any_split_of_a_client_hello_reads_alike() {
        hold("hello");
    }

    #[test]
    fn any_split_of_a_connect_reads_alike() {
        hold("connect");
    }

    #[test]
    fn any_split_of_an_http1_message_reads_alike() {
        hold("http1");
    }

    #[test]
    fn any_split_of_http2_frames_reads_alike() {
        hold("frames");
    }

    #[test]
    fn any_split_of_a_watch_is_edited_alike() {
        hold("watch");
    }

    #[test]
    fn no_conversation_makes_a_relay_panic() {
        hold("relay");
    }

    #[test]
    fn with_no_rules_what_comes_out_of_a_relay_is_what_went_in() {
        hold("transparent");
    }

    #[test]
    fn whatever_profile_loads_reads_back_from_a_journal() {
        hold("profile");
    }
}
