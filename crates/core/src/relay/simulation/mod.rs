//! Plays both peers to a relay, with no sockets and a fake clock, for tests and the fuzzer.

mod choices;
mod conversation;
mod http1_traffic;
mod http2_peer;
mod http2_traffic;
mod pair;
mod raw_traffic;

use self::choices::Choices;
pub use self::conversation::converse;
#[cfg(test)]
pub use self::pair::{Pair, SimulatedPeer, SimulatedProtocol};
use crate::schedule::Plan;

/// Panics unless each peer receives just what the other sent, through a relay with no rules.
///
/// `variant` picks the relay. `choices` picks the messages, how their bytes are split, and when
/// each peer stops reading for a while.
pub fn check_transparency(variant: u8, no_rules: Plan, choices: &[u8]) {
    let choices = &mut Choices::new(choices);
    match variant % 3 {
        0 => raw_traffic::check(no_rules, choices),
        1 => http1_traffic::check(no_rules, choices),
        _ => http2_traffic::check(no_rules, choices),
    }
}
