//! Holds a request or its reply while another client writes, or while the scenario acts.

use std::mem;
use std::sync::Arc;

use super::call::Call;
use crate::fault::conflict::{RivalOutcome, RivalWrite};
use crate::fault::{ConnContext, Cue, Gate};
use crate::profile::{Fault, RivalChange};
use crate::schedule::Pick;

pub(super) struct Competing {
    awaited: Awaited,
    /// The rules that picked the request or the reply, none of which has fired yet.
    picks: Vec<Pick>,
}

/// What must happen outside the proxy before the exchange goes on.
enum Awaited {
    Rival(Arc<RivalWrite>),
    Cue(Arc<Cue>),
}

impl Competing {
    /// Sets off what the picks have to wait for, and takes them. `None` if there is no such thing.
    pub fn begin(picks: &mut Vec<Pick>, call: &Call, cx: &ConnContext) -> Option<Self> {
        let awaited = if let Some(change) = picks.iter().find_map(|pick| conflict_of(pick, cx))
            && let Some(start) = cx.commons.rival.get()
        {
            let write = Arc::new(RivalWrite::against(&call.request, change));
            start(write.clone());
            Awaited::Rival(write)
        } else {
            let fault = picks.iter().find_map(|pick| cue_of(pick, cx))?;
            Awaited::Cue(cx.commons.cues.give(fault, cx.client.pid))
        };
        let picks = mem::take(picks);
        Some(Self { awaited, picks })
    }

    /// The gate of the picks, once the wait is over. Such a fault fires only now, so that one which
    /// came to nothing is not counted.
    pub fn finish(&mut self, call: &Call, cx: &ConnContext) -> Option<Gate> {
        let picks = &mut self.picks;
        match &self.awaited {
            Awaited::Rival(write) => {
                let outcome = write.outcome.get()?;
                if let RivalOutcome::Failed(cause) = outcome {
                    cx.note(&format!(
                        "`conflict` did not fire, because its own write failed: {cause}"
                    ));
                }
                if !matches!(outcome, RivalOutcome::Written) {
                    picks.retain(|pick| conflict_of(pick, cx).is_none());
                }
                picks.retain(|pick| cue_of(pick, cx).is_none());
            }
            Awaited::Cue(cue) => {
                let outcome = cue.outcome.get()?;
                if let Err(cause) = outcome {
                    let name = cue.fault.name();
                    cx.note(&format!("`{name}` did not fire, because {cause}"));
                }
                let was_done = |fault: &Fault| outcome.is_ok() && *fault == cue.fault;
                picks.retain(|pick| cue_of(pick, cx).is_none_or(was_done));
            }
        }
        Some(call.gate(mem::take(picks), cx))
    }

    /// The wait goes on, but no rule fires at its end.
    pub fn forget_picks(&mut self) {
        self.picks.clear();
    }
}

fn conflict_of(pick: &Pick, cx: &ConnContext) -> Option<RivalChange> {
    for fault in &cx.plan.rule(pick.rule).faults {
        if let Fault::Conflict(change) = fault {
            return Some(*change);
        }
    }
    None
}

fn cue_of<'a>(pick: &Pick, cx: &ConnContext<'a>) -> Option<&'a Fault> {
    let faults = &cx.plan.rule(pick.rule).faults;
    faults.iter().find(|fault| fault.is_cue())
}
