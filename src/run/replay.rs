//! Turns a journal back into the profiles and firings that made it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use crate::journal::{Journal, RecordedFiring, aim};
use crate::schedule::{EpochSpec, Pin, Pins};

/// Each epoch's profile, pinned to fire what it fired then.
pub fn epochs(journal: &Journal) -> VecDeque<EpochSpec> {
    let mut by_epoch: BTreeMap<u64, Vec<Pin>> = BTreeMap::new();
    for (firing, pin) in journal.firings.iter().zip(aim::pins(journal)) {
        by_epoch.entry(firing.record.epoch).or_default().push(pin);
    }
    let targets = aim::targets(journal);

    let mut specs = VecDeque::new();
    for epoch in &journal.epochs {
        let start = &epoch.start;
        let own = by_epoch.remove(&start.epoch).unwrap_or_default();
        let pins = match aim::saved_pins(journal, start.epoch) {
            Some(saved) => saved,
            None => Pins::new(own, Some(&targets)),
        };
        let mut profile = epoch.profile.clone();
        profile.seed = Some(start.seed);
        specs.push_back(EpochSpec {
            label: start.label.clone(),
            profile,
            pins: Some(pins),
            by_command: start.by_command,
        });
    }
    specs
}

/// When to make the switches that the command will not make itself.
pub fn timed_switches(journal: &Journal) -> Vec<Duration> {
    // A server may have idled for long before its first client came, so time counts from that.
    let origin = match journal.connections.first() {
        Some(first) if !journal.start().by_command => first.started,
        _ => 0.0,
    };
    journal.epochs[1..]
        .iter()
        .filter(|epoch| !epoch.start.by_command)
        .map(|epoch| Duration::try_from_secs_f64(epoch.start.t - origin).unwrap_or_default())
        .collect()
}

/// The recorded firings that did not happen again. A replay records each firing under the position
/// that it had in the recording, wherever its request came this time.
pub fn unreached<'a>(recorded: &'a Journal, replayed: &Journal) -> Vec<&'a RecordedFiring> {
    let reached: BTreeSet<_> = replayed.firings.iter().map(identity).collect();
    recorded
        .firings
        .iter()
        .filter(|firing| !reached.contains(&identity(firing)))
        .collect()
}

fn identity(firing: &RecordedFiring) -> (u64, &str, &str, u64) {
    let record = &firing.record;
    (record.epoch, &record.rule, &record.key, record.n)
}
