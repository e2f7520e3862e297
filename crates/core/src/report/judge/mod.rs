//! Decides what the client did about each firing.
//!
//! A [`Sieve`] is told the firings, is shown the traffic, and keeps the few attempts that followed
//! each firing. [`verdicts`] then judges each firing from those.

mod case;
mod connection;
mod edit;
mod effect;
mod evidence;
mod lost_reply;
mod owners;
mod request;
mod series;
mod topic;

use std::collections::HashMap;

use self::case::Case;
use self::effect::Impact;
pub use self::evidence::Sieve;
use super::verdict::Verdict;
use crate::journal::Journal;

/// One verdict for each firing, in order. `outline` is the journal that `sieve` was made from.
pub fn verdicts(outline: &Journal, sieve: Sieve) -> Vec<Verdict> {
    let evidence = sieve.finish();
    // For each request that was a first retry, how long the client waited before it.
    let mut waits: HashMap<u64, f64> = HashMap::new();
    let mut verdicts = Vec::with_capacity(outline.firings.len());
    for firing in &outline.firings {
        let record = &firing.record;
        let connection = record.conn.and_then(|id| outline.connection(id));
        let effect = Impact::of(&firing.faults);
        let pid = match connection {
            Some(connection) if effect != Impact::Kills => connection.pid,
            _ => None,
        };
        let previous_wait = record.request.and_then(|id| waits.get(&id));
        let case = Case {
            journal: outline,
            evidence: &evidence,
            firing,
            effect,
            pid,
            previous_wait: previous_wait.copied().unwrap_or_default(),
        };

        let mut verdict = Verdict::unknown(firing);
        verdict.process = connection.and_then(|connection| connection.process.clone());
        match (record.request, record.conn) {
            (Some(id), _) => {
                // A journal that was cut short may lack the request.
                if let Some(victim) = outline.request(id) {
                    request::judge(&case, victim, &mut verdict);
                }
                if let (Some(retry), Some(wait)) = (verdict.first_retry, verdict.gaps.first()) {
                    waits.insert(retry, *wait);
                }
            }
            (None, Some(_)) => connection::judge(&case, connection, &mut verdict),
            (None, None) => connection::judge_outage(&case, &mut verdict),
        }
        verdicts.push(verdict);
    }
    verdicts
}
