//! The rules that the invariants run under.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use crate::profile::Profile;
use crate::schedule::Plan;

pub const NO_RULES: &str = "rules: []";

pub const MANY_RULES: &str = "rules:
- {probability: 0.1, fault: {delay: 2ms}}
- {probability: 0.1, fault: {status: 401}}
- {probability: 0.1, fault: expire}
- {probability: 0.3, match: {object: '*'}, fault: {delay: 1ms}}
- {probability: 0.1, at: response, fault: {status: 503}}
- {probability: 0.1, at: response, fault: {goaway: {unprocessed: true}}}
- {probability: 0.3, fault: stale}
- {probability: 0.3, at: response, fault: {patch: {op: add, path: /a, value: 1}}}
- {probability: 0.2, at: stream, after: {bytes: 3}, fault: end}
- {probability: 0.2, fault: {rechunk: 2}}
- {probability: 0.1, at: stream, after: {idle: 1ms}, fault: {rst-stream: cancel}}
- {probability: 0.1, at: stream, fault: stall}
- {probability: 0.2, at: stream, fault: [{latency: 1ms}, {throttle: 9000}]}
- {probability: 0.3, fault: duplicate}
- {probability: 0.2, at: event, fault: [{delay: 1ms}, expire]}
- {probability: 0.1, fault: {error-event: 504}}
- {probability: 0.05, fault: {respond: {code: 200, body: text}}}
- {probability: 0.2, at: response, fault: {headers: {set: {Warning: text}}}}
- {probability: 0.2, fault: {buffer: 5}}
- {probability: 0.2, fault: {rewind: 2}}
- {probability: 0.3, match: {size: 1..}, at: stream, direction: upload, fault: {throttle: 9000}}
- {probability: 0.1, at: stream, direction: upload, after: {bytes: 2}, fault: stall}
";

pub const EVENT_RULES: &str = "rules:
- {every: 2, fault: duplicate}
- {every: 3, fault: drop}
- {every: 4, fault: {rewind: 2}}
- {at: event, fault: {patch: {op: add, path: /a, value: 1}}}
";

thread_local! {
    /// Parsing a profile would take most of the time of each case, so each is parsed once.
    static PARSED: RefCell<BTreeMap<&'static str, Profile>> = RefCell::default();
}

pub fn plan(text: &'static str, seed: u64) -> Plan {
    let parse = || Profile::parse("f", text.as_bytes(), None).unwrap();
    let profile = PARSED.with_borrow_mut(|parsed| parsed.entry(text).or_insert_with(parse).clone());
    Plan::new(0, String::new(), profile, seed, Duration::ZERO, None)
}
