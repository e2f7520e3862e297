//! The verdict on an outage, or on a fault on a connection. A retry is a later connection.

use super::case::{Case, VictimEnd};
use super::effect::Impact;
use super::topic::Topic;
use crate::journal::{ConnectionRecord, Text};
use crate::report::verdict::{Outcome, Verdict};

/// Refused attempts never reach the proxy, so silence may be a client that needed nothing.
pub fn judge_outage(case: &Case, verdict: &mut Verdict) {
    let topic = Topic::connections_after(case.firing);
    if let Some(settled) = case.retries(&topic).settled() {
        verdict.recover_at(settled.at);
    }
}

/// `victim` is `None` if the journal ends before the connection did.
pub fn judge(case: &Case, victim: Option<&ConnectionRecord<Text>>, verdict: &mut Verdict) {
    // A client that left a delay without a byte gave up on it.
    let was_served = victim.is_none_or(|victim| victim.bytes_out > 0);
    if case.effect < Impact::Ends && was_served {
        verdict.outcome = Outcome::Unharmed;
        verdict.recovered_after = Some(0.0);
        return;
    }
    let Some(victim) = victim else {
        return;
    };
    let end = VictimEnd {
        t: victim.t,
        at_stop: victim.at_stop,
    };
    let topic = Topic::connections_after(case.firing);
    let retries = case.retries(&topic);
    case.describe_retries(&retries, end, verdict);
    match retries.settled() {
        Some(settled) => verdict.recover_at(settled.at),
        None => case.judge_unrecovered(&topic, end, verdict),
    }
}
