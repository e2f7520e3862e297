//! Finds the rules that are aimed at a step which the scenario does not have.

use super::host::Host;
use crate::base::text::printable;
use crate::journal::{Note, Record};
use crate::profile::{Behind, Fault, Rule};
use crate::schedule::Step;

/// A step that the rule goes by, and that is none of `known`.
pub fn unknown_step<'a>(rule: &'a Rule, known: &[&str]) -> Option<&'a str> {
    for fault in &rule.faults {
        if let Fault::Behind(Behind::AtStep { step, .. }) = fault
            && !known.contains(&step.as_str())
        {
            return Some(step);
        }
    }
    rule.matcher.unknown_step(known)
}

/// Says in the journal which rules have tested nothing, in a run that took all of these steps.
pub fn note_stray_rules(host: &dyn Host, steps: &[Step]) {
    let names: Vec<&str> = steps.iter().map(|step| &*step.name).collect();
    let mut known = names.clone();
    known.extend(steps.iter().filter_map(|step| step.place.as_deref()));
    for rule in &host.proxy().plan().profile.rules {
        let Some(step) = unknown_step(rule, &known) else {
            continue;
        };
        let sentence = format!(
            "the rule \"{}\" goes by the step \"{step}\", but the steps were {}",
            rule.name,
            names.join(", ")
        );
        host.proxy().record(|t, epoch| {
            Record::Note(Note {
                t,
                epoch,
                conn: None,
                message: printable(&sentence).to_string(),
                untested: true,
            })
        });
    }
}
