//! The firings that a replay makes, in place of those that the seed would pick.
//!
//! Requests that a client sends at once arrive in any order, so "the third `patch configmaps`" is
//! a different object each time. A pin therefore aims at what was hit: "the first `patch
//! configmaps` of `default/settings`". Its position is the fallback for an object that the
//! recording never saw, such as one with a random name.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::key::CounterKey;
use super::suite;
use crate::profile::{RequestFacts, Subject};

/// What one epoch of a replay fires.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pins {
    pub pins: Vec<Pin>,
    /// All that the recording saw. A request for anything else may stand in for what a pin aims at.
    /// `None` if every aim is known to have the same name in each run, so that nothing stands in.
    pub known: Option<BTreeSet<Target>>,
}

/// One firing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub rule: String,
    pub key: String,
    /// Its position among the occurrences of the key.
    pub n: u64,
    /// `None` for a connection, or where the journal does not say what was hit.
    pub aim: Option<Aim>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aim {
    pub target: Target,
    /// Which of the rule's matches on that target, from 1.
    pub ordinal: u64,
}

/// What a request or a watch event is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Target {
    /// The text of the request's key, such as `patch configmaps`.
    pub request: String,
    pub namespace: String,
    pub object: String,
}

/// Pins in effect, arranged for look-up.
pub struct Replay {
    /// By rule and key.
    by_key: BTreeMap<String, BTreeMap<String, KeyPins>>,
    known: Option<BTreeSet<Target>>,
    aimed_requests: BTreeSet<String>,
}

#[derive(Default)]
struct KeyPins {
    /// What the pin at each position aims at.
    by_position: BTreeMap<u64, Option<Target>>,
    by_target: BTreeMap<Target, TargetPins>,
}

#[derive(Default)]
struct TargetPins {
    /// How many times the rule has matched this target in the replay.
    matches: u64,
    /// The recorded position of the pin at each ordinal.
    by_ordinal: BTreeMap<u64, u64>,
}

impl Pins {
    pub fn new(pins: Vec<Pin>, known: Option<&BTreeSet<Target>>) -> Self {
        let has_an_aim = pins.iter().any(|pin| pin.aim.is_some());
        let known = if has_an_aim { known.cloned() } else { None };
        Self { pins, known }
    }
}

impl Target {
    pub fn new(suite: &str, request: CounterKey, namespace: &str, object: &str) -> Self {
        Self {
            request: suite::qualify(suite, request.text()),
            namespace: namespace.into(),
            object: object.into(),
        }
    }

    /// `None` for a connection.
    pub fn of(subject: &Subject) -> Option<Self> {
        let request = subject.request?;
        let suite = &subject.client.suite;
        Some(match subject.event {
            Some(event) => Self::new(
                suite,
                CounterKey::of_request(request),
                &event.namespace,
                &event.name,
            ),
            None => Self::of_request(suite, request),
        })
    }

    pub fn of_request(suite: &str, request: &impl RequestFacts) -> Self {
        Self::new(
            suite,
            CounterKey::of_request(request),
            request.namespace(),
            request.object(),
        )
    }
}

impl Replay {
    pub fn new(pins: Pins) -> Self {
        let mut replay = Self {
            by_key: BTreeMap::new(),
            known: pins.known,
            aimed_requests: BTreeSet::new(),
        };
        for pin in pins.pins {
            let of_rule = replay.by_key.entry(pin.rule).or_default();
            let of_key = of_rule.entry(pin.key).or_default();
            let Some(Aim { target, ordinal }) = pin.aim else {
                of_key.by_position.insert(pin.n, None);
                continue;
            };
            replay.aimed_requests.insert(target.request.clone());
            // Shrink can move a pin with no aim onto this position, and that one has no other way to fire.
            of_key
                .by_position
                .entry(pin.n)
                .or_insert(Some(target.clone()));
            let of_target = of_key.by_target.entry(target).or_default();
            of_target.by_ordinal.insert(ordinal, pin.n);
        }
        replay
    }

    /// Takes note of occurrence `n` of a key. If a pin chooses it, returns the position at which
    /// that pin was recorded: a delay draws its length from that, and so lasts as long as it did.
    pub fn choose(
        &mut self,
        rule: &str,
        key: &str,
        n: u64,
        target: Option<&Target>,
    ) -> Option<u64> {
        let pins = self.by_key.get_mut(rule)?.get_mut(key)?;
        let mut is_known = match (&self.known, target) {
            (Some(known), Some(target)) => known.contains(target),
            _ => true,
        };
        if let Some(target) = target
            && let Some(aimed) = pins.by_target.get_mut(target)
        {
            is_known = true;
            aimed.matches += 1;
            if let Some(recorded) = aimed.by_ordinal.get(&aimed.matches) {
                return Some(*recorded);
            }
        }
        let Some(meant) = pins.by_position.get(&n)? else {
            return Some(n);
        };
        // A stranger stands in only for an object that has not turned up under its recorded name.
        let meant_has_come = pins.by_target[meant].matches > 0;
        if is_known || meant_has_come {
            return None;
        }
        Some(n)
    }

    /// Whether a pin aims at an object of this kind of request.
    pub fn aims_at(&self, suite: &str, request: CounterKey) -> bool {
        self.aimed_requests
            .contains(&suite::qualify(suite, request.text()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(object: &str) -> Target {
        Target {
            request: "k".into(),
            namespace: "default".into(),
            object: object.into(),
        }
    }

    /// The recording saw `a`, `b` and `c`, and its second occurrence was hit. Returns the positions
    /// in `objects` that a replay hits.
    fn hits(aim: Option<(&str, u64)>, objects: &str) -> Vec<u64> {
        let pin = Pin {
            rule: "r".into(),
            key: "k".into(),
            n: 2,
            aim: aim.map(|(object, ordinal)| Aim {
                target: target(object),
                ordinal,
            }),
        };
        let mut replay = Replay::new(Pins {
            pins: vec![pin],
            known: Some(["a", "b", "c"].map(target).into()),
        });
        let mut hits = Vec::new();
        for (object, n) in objects.split(' ').zip(1..) {
            if let Some(recorded) = replay.choose("r", "k", n, Some(&target(object))) {
                assert_eq!(recorded, 2);
                hits.push(n);
            }
        }
        hits
    }

    #[test]
    fn a_pin_follows_its_object_through_a_race() {
        assert_eq!(hits(Some(("b", 1)), "a b c"), [2]);
        assert_eq!(hits(Some(("b", 1)), "b a c b"), [1]);
        assert_eq!(hits(Some(("b", 1)), "c a b"), [3]);
        assert_eq!(hits(Some(("b", 2)), "b a c b b"), [4]);
    }

    #[test]
    fn a_random_name_falls_back_to_the_position() {
        assert_eq!(hits(Some(("b", 1)), "x y z"), [2]);
        assert_eq!(hits(Some(("b", 1)), "b y z"), [1]);
    }

    #[test]
    fn a_pin_with_no_aim_goes_by_position() {
        assert_eq!(hits(None, "c a b"), [2]);
    }
}
