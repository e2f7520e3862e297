//! A profile in effect, with its counters.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::counters::Counters;
use super::decide;
use super::key::CounterKey;
use super::pins::{Pins, Replay, Target};
use super::step::Step;
use super::suite::{self, Suite};
use crate::base::lock;
use crate::k8s::status::Status;
use crate::profile::{
    Direction, Fault, Field, Fingerprint, Prefilter, Profile, Rule, Stage, Subject,
};

/// At each stage the proxy calls [`Plan::select`]. Each rule that matches adds one to its counter
/// and decides from the seed whether to pick that occurrence. A pick becomes a firing when its
/// moment comes and the proxy calls [`Plan::claim`].
pub struct Plan {
    pub epoch: u64,
    pub label: String,
    pub seed: u64,
    pub profile: Profile,
    /// When it took effect.
    pub began: Duration,
    index: RuleIndex,
    /// The suite that this is the plan of. Such plans share the next three fields.
    pub suite: Option<Arc<Suite>>,
    tallies: Arc<[Tally]>,
    counters: Arc<Mutex<Counters>>,
    replay: Option<Arc<Mutex<Replay>>>,
    /// How much of each rule's `times` is used up.
    times_used: Vec<AtomicU64>,
    step: Mutex<Step>,
    /// Spares the requests outside a scenario the lock on `step`.
    has_step: AtomicBool,
}

/// An occurrence that a rule has chosen.
#[derive(Debug, PartialEq)]
pub struct Pick {
    /// The rule's index in the profile.
    pub rule: usize,
    pub key: String,
    pub n: u64,
}

/// Which rules to look at for each question, so that most traffic looks at none.
#[derive(Default)]
struct RuleIndex {
    /// The rules that strike at each stage, but for those with `direction: upload`.
    by_stage: [Vec<Candidate>; Stage::ALL.len()],
    uploads_by_stage: [Vec<Candidate>; Stage::ALL.len()],
    /// The rules that need to see a response's body: those with `stale` or `patch`.
    editors: Vec<usize>,
    /// The rules that match on something in a request's body, or name its object in their answer.
    body_readers: Vec<usize>,
    /// The rules that match on the size of a request's body.
    size_readers: Vec<usize>,
    revokes: bool,
    uses_step: bool,
    needs_changes: bool,
    needs_history: bool,
    needs_process: bool,
}

struct Candidate {
    rule: usize,
    prefilter: Prefilter,
}

#[derive(Default)]
struct Tally {
    matches: AtomicU64,
    firings: AtomicU64,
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
        let seed = profile.seed.unwrap_or(default_seed);
        profile.seed = Some(seed);
        Self {
            epoch,
            label,
            seed,
            began,
            index: RuleIndex::of(&profile.rules),
            tallies: profile.rules.iter().map(|_| Tally::default()).collect(),
            suite: None,
            counters: Arc::default(),
            replay: pins.map(|pins| Arc::new(Mutex::new(Replay::new(pins)))),
            times_used: profile.rules.iter().map(|_| AtomicU64::new(0)).collect(),
            step: Mutex::default(),
            has_step: AtomicBool::new(false),
            profile,
        }
    }

    /// The same rules for one suite, with keys, `times` and `during` windows of its own.
    pub fn for_suite(&self, suite: Arc<Suite>) -> Self {
        let label = self.label.clone();
        let profile = self.profile.clone();
        Self {
            suite: Some(suite),
            tallies: self.tallies.clone(),
            counters: self.counters.clone(),
            replay: self.replay.clone(),
            ..Self::new(self.epoch, label, profile, self.seed, self.began, None)
        }
    }

    /// Empty outside a suite.
    pub fn suite_name(&self) -> &str {
        self.suite.as_deref().map_or("", Suite::name)
    }

    /// Whether its suite is still starting up, so that no rule applies yet.
    pub fn is_dormant(&self) -> bool {
        let suite = self.suite.as_deref();
        suite.is_some_and(|suite| suite.start_up_ended().is_none())
    }

    /// Counts `subject` for each rule that matches it and whose faults all pass `applies`, and
    /// returns the picks of the rules that chose it.
    pub fn select(
        &self,
        stage: Stage,
        subject: &Subject,
        now: Duration,
        applies: impl Fn(&Fault) -> bool,
    ) -> Vec<Pick> {
        let candidates = &self.index.by_stage[stage as usize];
        self.select_among(candidates, stage, subject, now, applies)
    }

    /// As [`Self::select`], for the rules with `direction: upload`.
    pub fn select_upload(
        &self,
        stage: Stage,
        subject: &Subject,
        now: Duration,
        applies: impl Fn(&Fault) -> bool,
    ) -> Vec<Pick> {
        let candidates = &self.index.uploads_by_stage[stage as usize];
        self.select_among(candidates, stage, subject, now, applies)
    }

    fn select_among(
        &self,
        candidates: &[Candidate],
        stage: Stage,
        subject: &Subject,
        now: Duration,
        applies: impl Fn(&Fault) -> bool,
    ) -> Vec<Pick> {
        let mut picks = Vec::new();
        if candidates.is_empty() || self.is_dormant() {
            return picks;
        }
        let fingerprint = Fingerprint::of(subject.request);
        let step = if self.index.uses_step {
            self.step()
        } else {
            None
        };
        for candidate in candidates {
            if !candidate.prefilter.admits(&fingerprint) {
                continue;
            }
            let rule = self.rule(candidate.rule);
            let step = match &step {
                Some(step) => step.name_for(&rule.matcher),
                None => "",
            };
            if !rule.matcher.holds(subject, step) || !rule.faults.iter().all(&applies) {
                continue;
            }
            let key = CounterKey::of(subject, stage, rule.schedule.per);
            picks.extend(self.count_match(candidate.rule, key, Some(subject), now));
        }
        picks
    }

    /// Counts an occurrence that has no traffic to match, such as a window of an outage.
    pub fn count(&self, index: usize, key: CounterKey, now: Duration) -> Option<Pick> {
        self.count_match(index, key, None, now)
    }

    /// Makes a pick a firing and returns its faults, unless the rule's `times` is used up.
    pub fn claim(&self, pick: &Pick) -> Option<Vec<Fault>> {
        let rule = self.rule(pick.rule);
        let cap = rule.schedule.times.unwrap_or(u64::MAX);
        let one_more = |fired| (fired < cap).then_some(fired + 1);
        let used = &self.times_used[pick.rule];
        used.fetch_update(Relaxed, Relaxed, one_more).ok()?;
        self.tallies[pick.rule].firings.fetch_add(1, Relaxed);
        Some(decide::draw_times(self.seed, rule, &pick.key, pick.n))
    }

    /// Whether a decision about this request rests on its body, which must then be read before the
    /// `request` stage.
    pub fn needs_body(&self, subject: &Subject) -> bool {
        if self.index.body_readers.is_empty() && self.replay.is_none() {
            return false;
        }
        let Some(request) = subject.request.filter(|request| request.is_write()) else {
            return false;
        };
        let is_named_in_body = request.name().is_empty();
        if is_named_in_body
            && let Some(replay) = &self.replay
            && lock(replay).aims_at(self.suite_name(), CounterKey::of_request(request))
        {
            return true;
        }
        self.index.body_readers.iter().any(|index| {
            let matcher = &self.rule(*index).matcher;
            (is_named_in_body || matcher.uses(Field::Changes)) && matcher.may_hold(subject)
        })
    }

    /// Whether a rule may match this request by its size, which it has not declared.
    pub fn needs_size(&self, subject: &Subject) -> bool {
        self.index.size_readers.iter().any(|index| {
            subject
                .request
                .is_some_and(|request| request.size().is_none())
                && self.rule(*index).matcher.may_hold(subject)
        })
    }

    /// Whether a rule has `revoke`, so that each request's credential must be looked up.
    pub fn revokes(&self) -> bool {
        self.index.revokes
    }

    /// Whether any decision may rest on what bodies say about their objects.
    pub fn needs_objects(&self) -> bool {
        !self.index.body_readers.is_empty() || self.replay.is_some() || self.needs_history()
    }

    /// Whether a rule matches on the fields that a write changes.
    pub fn needs_changes(&self) -> bool {
        self.index.needs_changes
    }

    /// Whether a rule has `behind`, which must know what version the cluster had when.
    pub fn needs_history(&self) -> bool {
        self.index.needs_history
    }

    /// Whether a rule needs to know which process made a connection, which takes time to find out.
    pub fn needs_process(&self) -> bool {
        self.index.needs_process
    }

    /// Whether a rule with a `stale` or `patch` that is `wanted` may yet match `subject`.
    pub fn may_edit(&self, subject: &Subject, wanted: impl Fn(Stage, &Fault) -> bool) -> bool {
        self.index.editors.iter().any(|index| {
            let rule = self.rule(*index);
            rule.faults.iter().any(|fault| wanted(rule.at, fault)) && rule.matcher.may_hold(subject)
        })
    }

    /// Names the scenario's current step, for the rules that match on it.
    pub fn begin_step(&self, step: &Step) {
        *lock(&self.step) = step.clone();
        self.has_step.store(true, Relaxed);
    }

    /// Whether some rule that is not used up may fire during this step.
    pub fn may_fire_in(&self, step: &Step) -> bool {
        let mut rules = self.profile.rules.iter().zip(&self.times_used);
        rules.any(|(rule, used)| {
            let has_times_left = used.load(Relaxed) < rule.schedule.times.unwrap_or(u64::MAX);
            has_times_left && rule.matcher.allows_step(step.name_for(&rule.matcher))
        })
    }

    /// The scenario's current step, if there is one.
    pub fn step(&self) -> Option<Step> {
        if !self.has_step.load(Relaxed) {
            return None;
        }
        Some(lock(&self.step).clone())
    }

    /// When the rule's window opened, if it is open. A rule without one is always open.
    pub fn window_opened(&self, index: usize, now: Duration) -> Option<Duration> {
        let window = self.rule(index).schedule.during.unwrap_or_default();
        let origin = self.window_origin();
        let opened = window.opened(now.saturating_sub(origin))?;
        Some(origin + opened)
    }

    /// When the rule's window next opens or closes.
    pub fn window_changes(&self, index: usize, now: Duration) -> Option<Duration> {
        let window = self.rule(index).schedule.during?;
        let origin = self.window_origin();
        let change = window.next_change(now.saturating_sub(origin))?;
        Some(origin + change)
    }

    pub fn rule(&self, index: usize) -> &Rule {
        &self.profile.rules[index]
    }

    pub fn rules_at(&self, stage: Stage) -> impl Iterator<Item = (usize, &Rule)> {
        self.index.by_stage[stage as usize]
            .iter()
            .map(|candidate| (candidate.rule, self.rule(candidate.rule)))
    }

    /// Each rule with its numbers of matches and of firings.
    pub fn tallies(&self) -> impl Iterator<Item = (&Rule, u64, u64)> {
        let tallies = self.profile.rules.iter().zip(self.tallies.iter());
        tallies.map(|(rule, tally)| {
            (
                rule,
                tally.matches.load(Relaxed),
                tally.firings.load(Relaxed),
            )
        })
    }

    /// A suite's windows count from the end of its start-up, since compiling it takes any time.
    fn window_origin(&self) -> Duration {
        match self.suite.as_deref().and_then(Suite::start_up_ended) {
            Some(ended) => ended.max(self.began),
            None => self.began,
        }
    }

    fn count_match(
        &self,
        index: usize,
        key: CounterKey,
        subject: Option<&Subject>,
        now: Duration,
    ) -> Option<Pick> {
        self.tallies[index].matches.fetch_add(1, Relaxed);
        let key = suite::qualify(self.suite_name(), key.text());
        let (key, n) = lock(&self.counters).count(index, key);
        let mut pick = Pick {
            rule: index,
            key,
            n,
        };
        if let Some(replay) = &self.replay {
            let target = subject.and_then(Target::of);
            let name = &self.rule(index).name;
            pick.n = lock(replay).choose(name, &pick.key, n, target.as_ref())?;
        } else if !self.seed_chooses(&pick, now) {
            return None;
        }
        self.has_firings_left(index).then_some(pick)
    }

    fn seed_chooses(&self, pick: &Pick, now: Duration) -> bool {
        let rule = self.rule(pick.rule);
        // A connection or stream can outlive the start of a `during` window, so it is picked even
        // while the window is shut. The gate fires it when the window opens.
        let is_in_time = rule.at.lasts() || self.window_opened(pick.rule, now).is_some();
        is_in_time && decide::fires(self.seed, rule, &pick.key, pick.n)
    }

    fn has_firings_left(&self, index: usize) -> bool {
        match self.rule(index).schedule.times {
            Some(times) => self.times_used[index].load(Relaxed) < times,
            None => true,
        }
    }
}

impl RuleIndex {
    fn of(rules: &[Rule]) -> Self {
        let mut index = Self::default();
        for (position, rule) in rules.iter().enumerate() {
            let matcher = &rule.matcher;
            let by_stage = match rule.direction {
                Direction::Download => &mut index.by_stage,
                Direction::Upload => &mut index.uploads_by_stage,
            };
            by_stage[rule.at as usize].push(Candidate {
                rule: position,
                prefilter: matcher.prefilter(),
            });
            let edits = |fault: &Fault| matches!(fault, Fault::Stale | Fault::Patch(_));
            if rule.faults.iter().any(edits) {
                index.editors.push(position);
            }
            let reads_body = matcher.uses(Field::Object)
                || matcher.uses(Field::Changes)
                || rule.faults.iter().any(names_created_object);
            if reads_body && rule.at != Stage::Event {
                index.body_readers.push(position);
            }
            if matcher.uses_size() {
                index.size_readers.push(position);
            }
            index.revokes |= rule.faults.contains(&Fault::Revoke);
            index.needs_changes |= matcher.uses(Field::Changes);
            index.needs_history |= rule
                .faults
                .iter()
                .any(|fault| matches!(fault, Fault::Behind(_)));
            index.uses_step |= matcher.uses(Field::Step);
            index.needs_process |= matcher.uses(Field::Process);
        }
        index
    }
}

fn names_created_object(fault: &Fault) -> bool {
    matches!(fault, Fault::Status(spec) if Status::names_created_object(spec.code))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::request::Request;
    use crate::profile::ClientFacts;
    use crate::schedule::pins::{Aim, Pin};

    const KEY: CounterKey = CounterKey::Path("/k");
    const CREATE: &str = "POST /api/v1/namespaces/a/secrets";
    const UPDATE: &str = "PUT /api/v1/namespaces/a/secrets/b";

    fn plan(fields: &str, pins: Option<Pins>) -> Plan {
        let rule = format!("{{name: r, fault: eof, {fields}}}");
        let profile = Profile::parse_rules("f", &rule, None).unwrap();
        Plan::new(0, String::new(), profile, 1, Duration::from_secs(100), pins)
    }

    fn only_pin(key: &str, aim: Option<Aim>) -> Option<Pins> {
        let pin = Pin {
            rule: "r".into(),
            key: key.into(),
            n: 2,
            aim,
        };
        Some(Pins {
            pins: vec![pin],
            ..Pins::default()
        })
    }

    fn ask<T>(line: &str, question: impl FnOnce(&Subject) -> T) -> T {
        question(&Subject {
            client: &ClientFacts::default(),
            request: Some(&Request::from_line(line)),
            code: None,
            event: None,
        })
    }

    #[test]
    fn windows_count_from_the_switch_and_repeat() {
        let plan = plan("during: {from: 5s, for: 2s, period: 10s}", None);
        let is_open = |second: &u64| plan.count(0, KEY, Duration::from_secs(*second)).is_some();
        let open: Vec<u64> = (100..120).filter(is_open).collect();
        assert_eq!(open, [105, 106, 115, 116]);
        for (now, change) in [(100, 105), (105, 107), (107, 115)] {
            let found = plan.window_changes(0, Duration::from_secs(now));
            assert_eq!(found, Some(Duration::from_secs(change)));
        }
    }

    #[test]
    fn times_caps_firings_and_not_picks() {
        let plan = plan("times: 1", None);
        let first = plan.count(0, KEY, plan.began).unwrap();
        let second = plan.count(0, KEY, plan.began).unwrap();
        assert!(plan.claim(&first).is_some());
        assert!(plan.claim(&second).is_none());
    }

    #[test]
    fn each_suite_has_its_own_keys_times_and_windows() {
        let shared = plan("times: 1, during: {for: 5s}", None);
        for (name, second) in [("a", 200), ("b", 300)] {
            let now = Duration::from_secs(second);
            let suite = Arc::new(Suite::new(name.into(), || {}));
            let plan = shared.for_suite(suite.clone());
            let select = || ask(UPDATE, |s| plan.select(Stage::Request, s, now, |_| true));
            assert_eq!(select(), []);
            suite.take_as_start_up(&Request::from_line(UPDATE), now);
            let pick = select().remove(0);
            assert_eq!(pick.key, format!("[{name}] update secrets"));
            assert_eq!(pick.n, 1);
            assert!(plan.claim(&pick).is_some());
            assert_eq!(select(), []);
        }
        let (_, matches, firings) = shared.tallies().next().unwrap();
        assert_eq!([matches, firings], [4, 2]);
    }

    #[test]
    fn pins_replace_the_schedule() {
        let plan = plan("probability: 0", only_pin("/k", None));
        let picked = [(); 3].map(|()| plan.count(0, KEY, plan.began).is_some());
        assert_eq!(picked, [false, true, false]);
    }

    #[test]
    fn a_rule_with_a_step_counts_only_during_it() {
        let plan = plan("match: {step: 'update*'}", None);
        let select = || {
            ask(UPDATE, |s| {
                plan.select(Stage::Request, s, plan.began, |_| true)
            })
        };
        assert_eq!(select(), []);
        plan.begin_step(&Step::named("update 2"));
        assert_eq!(select()[0].n, 1);
        plan.begin_step(&Step::named("delete"));
        assert_eq!(select(), []);
    }

    #[test]
    fn a_step_of_a_scenario_answers_to_its_name_and_to_its_place() {
        let step = Step::numbered(2, Some("scale"));
        for (matcher, is_picked, may_fire) in [
            ("{step: scale}", true, true),
            ("{step: step-2}", true, true),
            ("{step: [step-1, scale]}", true, true),
            ("{step: step-1}", false, false),
            ("{not: {step: step-2}}", false, true),
            ("{not: {step: scale}}", false, true),
        ] {
            let plan = plan(&format!("match: {matcher}"), None);
            assert_eq!(plan.may_fire_in(&step), may_fire, "{matcher}");
            plan.begin_step(&step);
            let picks = ask(UPDATE, |s| {
                plan.select(Stage::Request, s, plan.began, |_| true)
            });
            assert_eq!(!picks.is_empty(), is_picked, "{matcher}");
        }
    }

    #[test]
    fn a_body_is_waited_for_only_when_a_decision_rests_on_it() {
        for (matcher, line, expected) in [
            ("{resource: secrets}", CREATE, false),
            ("{object: b}", CREATE, true),
            ("{not: {object: b}}", CREATE, true),
            ("{object: b}", UPDATE, false),
            ("{object: b}", "GET /api/v1/secrets", false),
            ("{object: b, resource: pods}", CREATE, false),
            ("{changes: data}", UPDATE, true),
            ("{changes: data, object: c}", UPDATE, false),
        ] {
            let plan = plan(&format!("match: {matcher}"), None);
            let needed = ask(line, |subject| plan.needs_body(subject));
            assert_eq!(needed, expected, "{matcher} on {line}");
        }
    }

    #[test]
    fn a_replay_waits_for_the_body_of_a_create_that_it_aims_at() {
        let target = Target {
            request: "create secrets".into(),
            namespace: "a".into(),
            object: "b".into(),
        };
        let aim = Aim { target, ordinal: 1 };
        let plan = plan("nth: 2", only_pin("create secrets", Some(aim)));
        assert!(ask(CREATE, |subject| plan.needs_body(subject)));
        assert!(!ask("POST /api/v1/namespaces/a/pods", |subject| plan
            .needs_body(subject)));
    }
}
