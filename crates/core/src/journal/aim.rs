//! Works out from a journal what each firing hit, so that a replay can hit the same thing.
//!
//! The proxy records only a firing's position among the occurrences of its key. Its object, and its
//! place among that object's requests, follow from the recorded traffic. Where the journal leaves
//! any doubt about those, the firing gets no aim and is replayed by position.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::model::Journal;
use super::reader::{RecordedFiring, RecordedRequest};
use super::record::EventRecord;
use super::text::Text;
use crate::k8s::request::Verb;
use crate::profile::{Fault, Need, Per, Rule, Stage};
use crate::schedule::{Aim, CounterKey, Pin, Pins, Target, suite};

/// One pin for each of the journal's firings, in the same order.
pub fn pins(journal: &Journal) -> Vec<Pin> {
    let mut pins: Vec<Pin> = journal.firings.iter().map(unaimed).collect();
    let mut by_rule: BTreeMap<(u64, &str), Vec<usize>> = BTreeMap::new();
    for (index, RecordedFiring { record, .. }) in journal.firings.iter().enumerate() {
        if record.request.is_some() && CounterKey::from_journal(&record.key) != CounterKey::Overflow
        {
            let firings = by_rule.entry((record.epoch, &record.rule)).or_default();
            firings.push(index);
        }
    }

    let traffic = RecordedTraffic::of(journal);
    for ((epoch, _), firings) in by_rule {
        let Some(rule) = journal.rule_of(&journal.firings[firings[0]]) else {
            continue;
        };
        let aims = if rule.at == Stage::Event {
            aim_at_events(journal, epoch, rule, &firings)
        } else {
            traffic.aim_at_requests(epoch, rule, &firings)
        };
        for (index, aim) in aims {
            pins[index].aim = Some(aim);
        }
    }
    restore_saved_aims(journal, &mut pins);
    pins
}

/// Everything that the journal's requests and events are about.
pub fn targets(journal: &Journal) -> BTreeSet<Target> {
    let mut targets: BTreeSet<Target> = journal
        .requests
        .iter()
        .map(RecordedRequest::target)
        .collect();
    for event in &journal.events {
        if let Some(watch) = journal.request(event.request) {
            targets.insert(event_target(watch, event));
        }
    }
    targets
}

/// The pins that shrink saved in an epoch of a journal that has no traffic to work them out from.
pub fn saved_pins(journal: &Journal, epoch: u64) -> Option<Pins> {
    let saved = journal.epoch(epoch)?.start.pins.as_ref()?;
    serde::Deserialize::deserialize(saved).ok()
}

struct RecordedTraffic<'a> {
    journal: &'a Journal,
    /// The requests for each target that a fault hit, in the order that they started.
    by_target: BTreeMap<Target, Vec<&'a RecordedRequest>>,
    /// The stage at which a fault ended a request, which so never met the later stages.
    ended_at: HashMap<u64, Stage>,
}

impl<'a> RecordedTraffic<'a> {
    fn of(journal: &'a Journal) -> Self {
        let mut by_target: BTreeMap<Target, Vec<&RecordedRequest>> = BTreeMap::new();
        let mut ended_at = HashMap::new();
        for RecordedFiring { record, faults } in &journal.firings {
            let Some(request) = record.request.and_then(|id| journal.request(id)) else {
                continue;
            };
            by_target.entry(request.target()).or_default();
            if faults.iter().any(Fault::is_final) {
                ended_at.entry(request.request).or_insert(record.at);
            }
        }
        for request in &journal.requests {
            if let Some(requests) = by_target.get_mut(&request.target()) {
                requests.push(request);
            }
        }
        Self {
            journal,
            by_target,
            ended_at,
        }
    }

    /// The aims of one rule's firings, each after the firing's index.
    fn aim_at_requests(&self, epoch: u64, rule: &Rule, firings: &[usize]) -> Vec<(usize, Aim)> {
        let mut firing_on = HashMap::new();
        let mut targets = BTreeSet::new();
        for index in firings {
            let id = self.journal.firings[*index].record.request;
            if let Some(request) = id.and_then(|id| self.journal.request(id))
                && names_its_object(request)
            {
                firing_on.insert(request.request, *index);
                targets.insert(request.target());
            }
        }

        let mut aims = Vec::new();
        for target in targets {
            let mut ordinal = 0;
            for request in &self.by_target[&target] {
                let counted = self.was_counted(epoch, rule, request);
                let Some(index) = firing_on.get(&request.request) else {
                    match counted {
                        Some(true) => ordinal += 1,
                        Some(false) => {}
                        None => break,
                    }
                    continue;
                };
                ordinal += 1;
                // The rule did count this request, so a record that says otherwise cannot be relied on.
                if counted == Some(false) || ordinal > self.journal.firings[*index].record.n {
                    break;
                }
                let target = target.clone();
                aims.push((*index, Aim { target, ordinal }));
            }
        }
        aims
    }

    /// Whether `rule` counted `request`, or `None` if the journal does not tell.
    fn was_counted(&self, epoch: u64, rule: &Rule, request: &RecordedRequest) -> Option<bool> {
        if request.epoch != epoch || !self.reached(rule.at, request) {
            return Some(false);
        }
        let mut outcome = self.journal.matches(&rule.matcher, request);
        for fault in &rule.faults {
            match meets(fault.need(), request) {
                Some(true) => {}
                Some(false) => return Some(false),
                None if outcome == Some(true) => outcome = None,
                None => {}
            }
        }
        outcome
    }

    fn reached(&self, stage: Stage, request: &RecordedRequest) -> bool {
        match self.ended_at.get(&request.request) {
            Some(last) => stage <= *last,
            None => stage == Stage::Request || request.upstream_status.or(request.status).is_some(),
        }
    }
}

fn unaimed(firing: &RecordedFiring) -> Pin {
    Pin {
        rule: firing.record.rule.to_string(),
        key: firing.record.key.to_string(),
        n: firing.record.n,
        aim: None,
    }
}

/// An older journal has no name for a create, and nor has one for a create whose body never came.
fn names_its_object(request: &RecordedRequest) -> bool {
    Verb::named(&request.verb) != Verb::Create || !request.object_name().is_empty()
}

fn meets(need: Need, request: &RecordedRequest) -> Option<bool> {
    match (need, Verb::named(&request.verb)) {
        (Need::Nothing, _) | (Need::Watch | Need::WatchOrList, Verb::Watch) => Some(true),
        (Need::Http2, _) => Some(&*request.protocol == "h2"),
        (Need::Upgrade, _) => Some(request.upgrade.is_some()),
        // The others rest on a query or a body, which the journal does not have.
        _ => None,
    }
}

/// Numbers the recorded events as the rule did, to find the one that each firing hit.
fn aim_at_events(
    journal: &Journal,
    epoch: u64,
    rule: &Rule,
    firings: &[usize],
) -> Vec<(usize, Aim)> {
    let mut firing_at = HashMap::new();
    for index in firings {
        let record = &journal.firings[*index].record;
        firing_at.insert((record.key.to_string(), record.n), *index);
    }
    let began = |epoch| journal.epoch(epoch).map(|epoch| epoch.start.t);
    let in_effect = began(epoch).unwrap_or(0.0)..began(epoch + 1).unwrap_or(f64::INFINITY);

    let mut positions: HashMap<String, u64> = HashMap::new();
    let mut ordinals: BTreeMap<Target, u64> = BTreeMap::new();
    let mut aims = Vec::new();
    for event in &journal.events {
        if !in_effect.contains(&event.t) {
            continue;
        }
        let Some(watch) = journal.request(event.request) else {
            break;
        };
        match journal.matches_event(&rule.matcher, watch, event) {
            Some(false) => continue,
            Some(true) if always_applies(rule, watch) => {}
            _ => break,
        }
        let key = event_key(rule.schedule.per, watch, event).text();
        let key = suite::qualify(watch.suite_name(), key);
        let target = event_target(watch, event);
        let n = positions.entry(key.clone()).or_default();
        *n += 1;
        let ordinal = ordinals.entry(target.clone()).or_default();
        *ordinal += 1;
        if let Some(index) = firing_at.get(&(key, *n))
            && journal.firings[*index].record.request == Some(event.request)
        {
            let ordinal = *ordinal;
            aims.push((*index, Aim { target, ordinal }));
        }
    }
    aims
}

fn always_applies(rule: &Rule, watch: &RecordedRequest) -> bool {
    let applies = |fault: &Fault| *fault == Fault::End || meets(fault.need(), watch) == Some(true);
    rule.faults.iter().all(applies)
}

fn event_key<'a>(
    per: Per,
    watch: &'a RecordedRequest,
    event: &'a EventRecord<Text>,
) -> CounterKey<'a> {
    match per {
        Per::Rule => CounterKey::Everything,
        Per::Resource => CounterKey::of_request(watch),
        Per::Object => CounterKey::of_request(watch).for_object(&event.namespace, &event.name),
    }
}

fn event_target(watch: &RecordedRequest, event: &EventRecord<Text>) -> Target {
    Target::new(
        watch.suite_name(),
        CounterKey::of_request(watch),
        &event.namespace,
        &event.name,
    )
}

fn restore_saved_aims(journal: &Journal, pins: &mut [Pin]) {
    let mut saved = BTreeMap::new();
    for epoch in journal.epochs.iter().map(|epoch| epoch.start.epoch) {
        for pin in saved_pins(journal, epoch).unwrap_or_default().pins {
            saved.insert((epoch, pin.rule, pin.key, pin.n), pin.aim);
        }
    }
    if saved.is_empty() {
        return;
    }
    for (firing, pin) in journal.firings.iter().zip(pins) {
        let identity = (
            firing.record.epoch,
            pin.rule.clone(),
            pin.key.clone(),
            pin.n,
        );
        pin.aim = saved.remove(&identity).flatten();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::journal::Reader;
    use crate::profile::Profile;

    fn request(id: u64, verb: &str, name: &str, status: u16) -> Value {
        json!({
            "type": "request", "request": id, "verb": verb, "resource": "configmaps",
            "namespace": "default", "name": name, "status": status, "protocol": "h2",
        })
    }

    fn fault(rule: &str, at: &str, key: &str, n: u64, request: u64) -> Value {
        json!({
            "type": "fault", "t": 1, "epoch": 0, "rule": rule, "key": key, "n": n, "at": at,
            "fault": "eof", "request": request,
        })
    }

    /// Each firing's aim, as `object#ordinal`, or `-` for none.
    fn aims(rules: &str, records: &[Value]) -> Vec<String> {
        let profile = Profile::parse_rules("f", rules, None).unwrap();
        let start = json!({
            "type": "start", "t": 0, "epoch": 0, "format": 1, "seed": 1, "mode": "terminate",
            "profile": profile.to_value(),
        });
        let lines = [&start].into_iter().chain(records);
        let text: String = lines.map(|record| format!("{record}\n")).collect();
        let journal = Journal::whole(Reader::new("j".as_ref(), text.as_bytes())).unwrap();
        let describe = |pin: Pin| match pin.aim {
            Some(aim) => format!("{}#{}", aim.target.object, aim.ordinal),
            None => "-".into(),
        };
        pins(&journal).into_iter().map(describe).collect()
    }

    #[test]
    fn a_firing_aims_at_its_object_and_its_place_among_that_objects_matches() {
        let records = [
            request(1, "patch", "a", 200),
            request(2, "patch", "b", 404),
            request(3, "patch", "b", 200),
            request(4, "patch", "b", 200),
            fault("r", "response", "patch configmaps", 3, 4),
        ];
        let rule = "{name: r, match: {code: 2xx}, fault: eof, at: response}";
        assert_eq!(aims(rule, &records), ["b#2"]);
    }

    #[test]
    fn a_request_that_was_cut_early_is_not_counted_at_a_later_stage() {
        let records = [
            request(1, "get", "a", 503),
            request(2, "get", "b", 200),
            request(3, "get", "a", 200),
            fault("early", "request", "get configmaps", 1, 1),
            fault("late", "response", "get configmaps", 2, 3),
        ];
        let rules = "[{name: early, fault: eof}, {name: late, at: response, fault: eof}]";
        assert_eq!(aims(rules, &records), ["a#1", "a#1"]);
    }

    #[test]
    fn what_the_journal_leaves_in_doubt_is_replayed_by_position() {
        let records = [
            request(1, "get", "a", 200),
            request(2, "get", "b", 200),
            request(3, "get", "a", 200),
            request(4, "create", "", 201),
            fault("r", "request", "get configmaps", 2, 2),
            fault("r", "request", "get configmaps", 3, 3),
            fault("r", "request", "create configmaps", 1, 4),
        ];
        let rule = "{name: r, match: {query: {a: b}}, fault: eof}";
        assert_eq!(aims(rule, &records), ["b#1", "-", "-"]);
    }

    #[test]
    fn a_firing_on_an_event_aims_at_the_events_object() {
        let event = |kind: &str, name: &str| json!({"type": "event", "t": 1, "request": 1, "event": kind, "name": name});
        let records = [
            event("ADDED", "a"),
            event("BOOKMARK", ""),
            event("ADDED", "b"),
            event("MODIFIED", "b"),
            fault("r", "event", "watch configmaps", 3, 1),
            request(1, "watch", "", 200),
        ];
        assert_eq!(aims("{name: r, fault: drop}", &records), ["b#2"]);
    }
}
