//! The `listen` stage: when the whole port is out. It is told the time and touches no socket.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::fault::{Recorder, earliest};
use crate::profile::{Fault, Stage};
use crate::schedule::{CounterKey, Plan};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outage {
    /// New connections are refused and open ones are reset, as when the server's process is gone.
    Refuse,
    /// Every packet is dropped, as when the server's machine is gone.
    Blackhole,
}

/// The outages of one plan. A `listen` rule counts each opening of its window as one occurrence.
#[derive(Default)]
pub struct Outages {
    by_rule: BTreeMap<usize, RuleOutages>,
}

pub struct Review {
    /// The outage in effect. Of several, the first rule's wins.
    pub outage: Option<Outage>,
    /// When that may next change.
    pub next: Option<Duration>,
}

struct RuleOutages {
    /// When the window was next due to open or close, as of the previous review.
    due: Option<Duration>,
    /// When the latest window that has been counted opened.
    counted: Option<Duration>,
    latest: Option<Fired>,
}

#[derive(Clone, Copy)]
struct Fired {
    outage: Outage,
    /// `None` if it lasts as long as the plan.
    ends: Option<Duration>,
}

impl Outages {
    /// Fires the rules whose windows have opened, and says what state the port should be in.
    pub fn review(&mut self, plan: &Plan, recorder: &Recorder, now: Duration) -> Review {
        let mut outage = None;
        let mut next = None;
        for (rule, _) in plan.rules_at(Stage::Listen) {
            let outages = self.by_rule.entry(rule).or_insert(RuleOutages {
                due: Some(plan.began),
                counted: None,
                latest: None,
            });
            outages.catch_up(plan, recorder, rule, now);
            next = earliest(next, outages.due);
            if let Some(fired) = outages.latest
                && fired.ends.is_none_or(|ends| now < ends)
            {
                outage = outage.or(Some(fired.outage));
                next = earliest(next, fired.ends);
            }
        }
        Review { outage, next }
    }
}

impl RuleOutages {
    /// Counts the window that was due and the one that is open now. They differ on a busy machine,
    /// where a short window can open and close before the listener gets to run.
    fn catch_up(&mut self, plan: &Plan, recorder: &Recorder, rule: usize, now: Duration) {
        let due = self.due.map_or(now, |due| due.min(now));
        for moment in [due, now] {
            let Some(opened) = plan.window_opened(rule, moment) else {
                continue;
            };
            if self.counted == Some(opened) {
                continue;
            }
            self.counted = Some(opened);
            if let Some(fired) = fire(plan, recorder, rule, opened, now) {
                self.latest = Some(fired);
            }
        }
        self.due = plan.window_changes(rule, now);
    }
}

/// Counts one opening of a rule's window, and fires the rule if its schedule picks that one.
fn fire(
    plan: &Plan,
    recorder: &Recorder,
    rule: usize,
    opened: Duration,
    now: Duration,
) -> Option<Fired> {
    let pick = plan.count(rule, CounterKey::Everything, opened)?;
    let faults = recorder.fire(plan, &pick, now, None, None)?;
    let (outage, length) = outage_of(faults.first()?)?;
    let heals = length.map(|length| opened + length);
    let ends = match earliest(heals, plan.window_changes(rule, opened)) {
        // An outage that should be over already is carried out late, and at its full length.
        Some(ends) if ends <= now => Some(now + (ends - opened)),
        ends => ends,
    };
    Some(Fired { outage, ends })
}

/// What a fault at `listen` does to the port, and for how long if the fault itself says.
fn outage_of(fault: &Fault) -> Option<(Outage, Option<Duration>)> {
    match fault {
        Fault::Refuse => Some((Outage::Refuse, None)),
        Fault::Blackhole(length) => Some((Outage::Blackhole, *length)),
        // A profile with any of these at `listen` does not load.
        Fault::Eof
        | Fault::Reset
        | Fault::Stall
        | Fault::Delay(_)
        | Fault::Latency(_)
        | Fault::Throttle(_)
        | Fault::Garbage(_)
        | Fault::Alert(_)
        | Fault::BadCert(_)
        | Fault::Status(_)
        | Fault::GoAway(_)
        | Fault::RstStream(_)
        | Fault::StripUpgrade
        | Fault::End
        | Fault::Rechunk(_)
        | Fault::Expire
        | Fault::Drop
        | Fault::Duplicate
        | Fault::Stale
        | Fault::Patch(_)
        | Fault::Kill
        | Fault::Hold(_)
        | Fault::Behind(_)
        | Fault::Conflict(_)
        | Fault::Overlap(_)
        | Fault::Freeze
        | Fault::CutOff
        | Fault::ErrorEvent(_)
        | Fault::Respond(_)
        | Fault::Headers(_)
        | Fault::Revoke
        | Fault::Rewind(_)
        | Fault::Buffer(_)
        | Fault::Corrupt => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Profile;

    /// Reviews one rule at each of `times`, in milliseconds, and tells what each review said.
    fn reviews(rule: &str, times: &[u64]) -> Vec<(Option<Outage>, Option<u128>)> {
        let text = format!("rules: [{{at: listen, {rule}}}]");
        let profile = Profile::parse("f", text.as_bytes(), None).unwrap();
        let plan = Plan::new(0, String::new(), profile, 1, Duration::ZERO, None);
        let recorder = Recorder::new(Vec::new());
        let mut outages = Outages::default();
        let mut said = Vec::new();
        for time in times {
            let review = outages.review(&plan, &recorder, Duration::from_millis(*time));
            said.push((review.outage, review.next.map(|next| next.as_millis())));
        }
        said
    }

    const REFUSE: Option<Outage> = Some(Outage::Refuse);
    const BLACKHOLE: Option<Outage> = Some(Outage::Blackhole);

    #[test]
    fn an_outage_follows_its_window() {
        let rule = "fault: refuse, during: {from: 1s, for: 50ms, period: 1s}";
        assert_eq!(
            reviews(rule, &[0, 1010, 1050, 2000]),
            [
                (None, Some(1000)),
                (REFUSE, Some(1050)),
                (None, Some(2000)),
                (REFUSE, Some(2050))
            ]
        );
        assert_eq!(reviews("fault: refuse", &[0, 9000]), [(REFUSE, None); 2]);
    }

    #[test]
    fn a_window_that_passed_unseen_still_has_its_outage() {
        assert_eq!(
            reviews(
                "fault: refuse, during: {from: 1s, for: 50ms}",
                &[0, 1200, 1250]
            ),
            [(None, Some(1000)), (REFUSE, Some(1250)), (None, None)]
        );
        assert_eq!(
            reviews("fault: refuse, during: {for: 50ms}", &[70, 120]),
            [(REFUSE, Some(120)), (None, None)]
        );
        assert_eq!(
            reviews("fault: {blackhole: 50ms}", &[70, 120]),
            [(BLACKHOLE, Some(120)), (None, None)]
        );
    }

    #[test]
    fn a_window_that_passed_unseen_is_counted() {
        let rule = "fault: refuse, nth: 2, during: {from: 1s, for: 50ms, period: 1s}";
        assert_eq!(
            reviews(rule, &[0, 1200, 2000]),
            [(None, Some(1000)), (None, Some(2000)), (REFUSE, Some(2050))]
        );
    }
}
