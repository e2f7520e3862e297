//! Fuzzes the invariant that $INVARIANT names.

#![no_main]

static NAME: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| std::env::var("INVARIANT").unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| kubefault_core::fuzzing::check(&NAME, data));
