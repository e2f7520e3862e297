use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::any;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::check;

/// Checks the samples in `fuzz/samples/NAME`, as they are and then damaged, under many splits.
fn assert_holds(name: &str) {
    let samples = samples(name);
    for sample in &samples {
        check(name, sample);
    }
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
        // This variant's low bit is the protocol, which must suit the sample. The rest is the seed.
        if name == "relay" {
            sample[0] ^= sizes[0] & !1;
        }
        for (place, byte) in damage {
            *place.get_mut(&mut sample) = byte;
        }
        check(name, &sample);
        Ok(())
    });
    checked.unwrap();
}

fn samples(name: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../fuzz/samples")
        .join(name);
    let mut samples = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        samples.push(std::fs::read(entry.unwrap().path()).unwrap());
    }
    samples.sort();
    samples
}

#[test]
fn any_split_of_a_client_hello_reads_alike() {
    assert_holds("hello");
}

#[test]
fn any_split_of_a_connect_reads_alike() {
    assert_holds("connect");
}

#[test]
fn any_split_of_an_http1_message_reads_alike() {
    assert_holds("http1");
}

#[test]
fn any_split_of_http2_frames_reads_alike() {
    assert_holds("frames");
}

#[test]
fn any_split_of_a_watch_is_edited_alike() {
    assert_holds("watch");
}

#[test]
fn no_conversation_makes_a_relay_panic() {
    assert_holds("relay");
}

#[test]
fn with_no_rules_what_comes_out_of_a_relay_is_what_went_in() {
    assert_holds("transparent");
}

#[test]
fn whatever_profile_loads_reads_back_from_a_journal() {
    assert_holds("profile");
}
