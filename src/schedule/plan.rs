//! A profile in effect, with its counters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use siphasher::sip128::SipHasher13;

use super::{decide, key};
use crate::base::lock;
use crate::profile::{Fault, Profile, Rule, Stage, Subject};

/// About 12 MiB of counters. Keys beyond it share one counter for each rule.
const MAX_KEYS: usize = 250_000;
const OVERFLOW_KEY: &str = "overflow";

/// The (rule, key, n) that a replay fires, in place of what the seed would pick.
pub type Pins = BTreeSet<(String, String, u64)>;

pub struct Plan {
    pub epoch: u64,
    pub label: String,
    pub seed: u64,
    pub profile: Profile,
    /// When it took effect.
    pub began: Duration,
    pins: Option<Pins>,
    /// Each stage's rules, with the fingerprints of their matches.
    by_stage: [Vec<(usize, u128)>; Stage::ALL.len()],
    /// The rules that need to see a response's body: `stale` and `patch`.
    editors: Vec<usize>,
    tallies: Vec<Tally>,
    /// By rule and hash of the key, whose length a client chooses.
    counters: Mutex<BTreeMap<(usize, [u8; 16]), u64>>,
}

#[derive(Default)]
struct Tally {
    matches: AtomicU64,
    firings: AtomicU64,
}

/// An occurrence that a rule has chosen. It becomes a firing once it triggers and is claimed.
#[derive(Debug, PartialEq)]
pub struct Pick {
    pub rule: usize,
    pub key: String,
    pub n: u64,
}

impl Plan {
    pub fn new(
        epoch: u64,
        label: String,
        mut profile: Profile,
        default_seed: u64,
        began: Duration,
        pins: Option<Pins>,
    ) -> Self {
        let seed = *profile.seed.get_or_insert(default_seed);
        let rules = &profile.rules;
        let indices = |wanted: &dyn Fn(&Rule) -> bool| {
            Vec::from_iter((0..rules.len()).filter(|index| wanted(&rules[*index])))
        };
        let printed = |index: usize| (index, rules[index].matcher.fingerprint());
        Self {
            by_stage: Stage::ALL.map(|(_, stage)| {
                indices(&|rule| rule.at == stage)
                    .into_iter()
                    .map(printed)
                    .collect()
            }),
            editors: indices(&|rule| {
                rule.faults
                    .iter()
                    .any(|fault| matches!(fault, Fault::Stale | Fault::Patch(_)))
            }),
            tallies: rules.iter().map(|_| Tally::default()).collect(),
            counters: Mutex::default(),
            epoch,
            label,
            seed,
            profile,
            began,
            pins,
        }
    }

    /// Counts `subject` for each rule that matches it and whose faults all `apply`, and returns those that chose it.
    pub fn select(
        &self,
        stage: Stage,
        subject: &Subject,
        now: Duration,
        applies: impl Fn(&Fault) -> bool,
    ) -> Vec<Pick> {
        let rules = &self.by_stage[stage as usize];
        let fingerprint = if rules.is_empty() {
            0
        } else {
            subject.fingerprint()
        };
        rules
            .iter()
            .filter(|(_, wanted)| wanted & fingerprint != 0)
            .map(|(index, _)| (*index, self.rule(*index)))
            .filter(|(_, rule)| rule.matcher.holds(subject) && rule.faults.iter().all(&applies))
            .filter_map(|(index, rule)| {
                self.count(index, key::of(subject, stage, rule.schedule.per), now)
            })
            .collect()
    }

    /// Counts one occurrence for one rule.
    pub fn count(&self, index: usize, mut key: String, now: Duration) -> Option<Pick> {
        let rule = self.rule(index);
        self.tallies[index].matches.fetch_add(1, Relaxed);
        let n = {
            let mut counters = lock(&self.counters);
            let slot = |key: &str| (index, SipHasher13::new().hash(key.as_bytes()).as_bytes());
            if counters.len() >= MAX_KEYS && !counters.contains_key(&slot(&key)) {
                key = OVERFLOW_KEY.into();
            }
            *counters
                .entry(slot(&key))
                .and_modify(|n| *n += 1)
                .or_insert(1)
        };
        let chosen = match &self.pins {
            Some(pins) => pins.contains(&(rule.name.clone(), key.clone(), n)),
            // What lasts is picked now and waits for its window.
            None => {
                decide::fires(self.seed, rule, &key, n)
                    && (rule.at.lasts() || self.window_opened(index, now).is_some())
            }
        };
        (chosen && self.has_firings_left(index)).then_some(Pick {
            rule: index,
            key,
            n,
        })
    }

    /// Makes a pick a firing and returns its faults, unless the rule's `times` is used up.
    pub fn claim(&self, pick: &Pick) -> Option<Vec<Fault>> {
        let rule = self.rule(pick.rule);
        let cap = rule.schedule.times.unwrap_or(u64::MAX);
        self.tallies[pick.rule]
            .firings
            .fetch_update(Relaxed, Relaxed, |fired| (fired < cap).then_some(fired + 1))
            .ok()?;
        Some(decide::settle(self.seed, rule, &pick.key, pick.n))
    }

    /// When the rule's window opened, if it is open. A rule without one is always open.
    pub fn window_opened(&self, index: usize, now: Duration) -> Option<Duration> {
        let window = self.rule(index).schedule.during.unwrap_or_default();
        Some(self.began + window.opened(now.saturating_sub(self.began))?)
    }

    pub fn window_changes(&self, index: usize, now: Duration) -> Option<Duration> {
        Some(
            self.began
                + self
                    .rule(index)
                    .schedule
                    .during?
                    .next_change(now.saturating_sub(self.began))?,
        )
    }

    pub fn rule(&self, index: usize) -> &Rule {
        &self.profile.rules[index]
    }

    pub fn rules_at(&self, stage: Stage) -> impl Iterator<Item = (usize, &Rule)> {
        self.by_stage[stage as usize]
            .iter()
            .map(|(index, _)| (*index, self.rule(*index)))
    }

    /// Whether a rule with a `stale` or `patch` that is `wanted` may yet match `subject`.
    pub fn may_edit(&self, subject: &Subject, wanted: impl Fn(Stage, &Fault) -> bool) -> bool {
        let mut rules = self.editors.iter().map(|index| self.rule(*index));
        rules.any(|rule| {
            rule.faults.iter().any(|fault| wanted(rule.at, fault)) && rule.matcher.may_hold(subject)
        })
    }

    /// Each rule with its matches and firings.
    pub fn tallies(&self) -> impl Iterator<Item = (&Rule, u64, u64)> {
        let tallies = self.profile.rules.iter().zip(&self.tallies);
        tallies.map(|(rule, tally)| {
            (
                rule,
                tally.matches.load(Relaxed),
                tally.firings.load(Relaxed),
            )
        })
    }

    fn has_firings_left(&self, index: usize) -> bool {
        self.rule(index)
            .schedule
            .times
            .is_none_or(|times| self.tallies[index].firings.load(Relaxed) < times)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(rule: &str, pins: Option<Pins>) -> Plan {
        let profile = Profile::parse(
            "f",
            format!("rules: [{{name: r, fault: eof, {rule}}}]").as_bytes(),
            None,
        )
        .unwrap();
        Plan::new(0, String::new(), profile, 1, Duration::from_secs(100), pins)
    }

    #[test]
    fn windows_count_from_the_switch_and_repeat() {
        let plan = plan("during: {from: 5s, for: 2s, period: 10s}", None);
        let open = |second: &u64| {
            plan.count(0, "k".into(), Duration::from_secs(*second))
                .is_some()
        };
        assert_eq!(
            (100..120).filter(open).collect::<Vec<_>>(),
            [105, 106, 115, 116]
        );
        let changes = [100, 105, 107].map(|second| {
            plan.window_changes(0, Duration::from_secs(second))
                .unwrap()
                .as_secs()
        });
        assert_eq!(changes, [105, 107, 115]);
    }

    #[test]
    fn times_caps_firings_and_not_picks() {
        let plan = plan("times: 1", None);
        let picks = ["a", "b"].map(|key| plan.count(0, key.into(), plan.began).unwrap());
        assert_eq!(picks.map(|pick| plan.claim(&pick).is_some()), [true, false]);
    }

    #[test]
    fn pins_replace_the_schedule() {
        let plan = plan("probability: 0", Some([("r".into(), "k".into(), 2)].into()));
        assert_eq!(
            [(); 3].map(|()| plan.count(0, "k".into(), plan.began).is_some()),
            [false, true, false]
        );
    }

    #[test]
    fn counters_are_bounded_and_old_keys_keep_counting() {
        let plan = plan("per: object", None);
        let count = |key: usize| plan.count(0, key.to_string(), plan.began).unwrap();
        (0..MAX_KEYS + 9).for_each(|key| _ = count(key));
        assert_eq!(
            count(usize::MAX),
            Pick {
                rule: 0,
                key: OVERFLOW_KEY.into(),
                n: 10
            }
        );
        assert_eq!(
            (count(0).n, plan.counters.lock().unwrap().len()),
            (2, MAX_KEYS + 1)
        );
    }
}
