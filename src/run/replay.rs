//! Turns a journal back into the profiles and picks that made it.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use crate::journal::{Journal, RecordedFiring};
use crate::schedule::EpochSpec;

/// Each epoch's profile, pinned to fire what it fired then.
pub fn epochs(journal: &Journal) -> VecDeque<EpochSpec> {
    let pinned = journal.epochs.iter().map(|epoch| {
        let own = journal
            .firings
            .iter()
            .filter(|firing| firing.record.epoch == epoch.start.epoch);
        let pins = own
            .map(|RecordedFiring { record, .. }| crate::schedule::Pin {
                rule: record.rule.to_string(),
                key: record.key.to_string(),
                n: record.n,
                aim: None,
            })
            .collect();
        let mut profile = epoch.profile.clone();
        profile.seed = Some(epoch.start.seed);
        EpochSpec {
            label: epoch.start.label.clone(),
            profile,
            pins: Some(crate::schedule::Pins {
                pins,
                known: BTreeSet::new(),
            }),
            by_command: epoch.start.by_command,
        }
    });
    pinned.collect()
}

/// When to make the switches that the command will not make itself. A server may have idled for
/// long before its first client, so time counts from that.
pub fn timed_switches(journal: &Journal) -> Vec<Duration> {
    let origin = journal
        .connections
        .first()
        .filter(|_| !journal.start().by_command)
        .map_or(0.0, |first| first.started);
    let timed = journal.epochs[1..]
        .iter()
        .filter(|epoch| !epoch.start.by_command);
    timed
        .map(|epoch| Duration::try_from_secs_f64(epoch.start.t - origin).unwrap_or_default())
        .collect()
}

/// The recorded firings that did not happen again.
pub fn unreached<'a>(recorded: &'a Journal, replayed: &Journal) -> Vec<&'a RecordedFiring> {
    let identity = |RecordedFiring { record, .. }: &RecordedFiring| {
        (
            record.epoch,
            record.rule.clone(),
            record.key.clone(),
            record.n,
        )
    };
    let reached: BTreeSet<_> = replayed.firings.iter().map(identity).collect();
    recorded
        .firings
        .iter()
        .filter(|firing| !reached.contains(&identity(firing)))
        .collect()
}
