//! The `listen` stage: when the whole port is out. It is told the time and touches no socket.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::fault::{Recorder, earliest};
use crate::profile::{Fault, Stage};
use crate::schedule::{Plan, key};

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
    /// The latest window of each rule, by the rule's index.
    windows: BTreeMap<usize, Opening>,
}

pub struct Review {
    /// The outage in effect. Of several, the first rule's wins.
    pub outage: Option<Outage>,
    /// When that may next change.
    pub next: Option<Duration>,
}

struct Opening {
    at: Duration,
    fired: Option<Fired>,
}

#[derive(Clone, Copy)]
struct Fired {
    outage: Outage,
    /// When it heals, if it has a length of its own. Otherwise it lasts as long as the window.
    heals: Option<Duration>,
}

impl Outages {
    /// Fires the rules whose windows have opened, and says what state the port should be in.
    pub fn review(&mut self, plan: &Plan, recorder: &Recorder, now: Duration) -> Review {
        let mut outage = None;
        let mut next = None;
        for (rule, _) in plan.rules_at(Stage::Listen) {
            next = earliest(next, plan.window_changes(rule, now));
            let Some(opened) = plan.window_opened(rule, now) else {
                continue;
            };
            let is_new = self.windows.get(&rule).is_none_or(|last| last.at != opened);
            if is_new {
                let fired = fire(plan, recorder, rule, opened, now);
                self.windows.insert(rule, Opening { at: opened, fired });
            }
            if let Some(fired) = self.windows[&rule].fired
                && fired.heals.is_none_or(|heals| now < heals)
            {
                outage = outage.or(Some(fired.outage));
                next = earliest(next, fired.heals);
            }
        }
        Review { outage, next }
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
    let pick = plan.count(rule, key::EVERYTHING.into(), now)?;
    let faults = recorder.fire(plan, &pick, now, None, None)?;
    let (outage, length) = outage_of(faults.first()?)?;
    Some(Fired {
        outage,
        heals: length.map(|length| opened + length),
    })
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
        | Fault::Garbage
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
        | Fault::Patch(_) => None,
    }
}
