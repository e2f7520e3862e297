//! Holds a rule's `expect` against the verdicts on its firings.

use super::verdict::{Finding, Verdict};
use crate::base::text::{count, duration};
use crate::profile::Rule;

/// A sentence for each part that does not hold.
pub fn unmet(rule: &Rule, verdicts: &[&Verdict]) -> Vec<String> {
    let Some(expect) = &rule.expect else {
        return Vec::new();
    };
    let mut unmet = Vec::new();
    if let Some(range) = expect
        .fired
        .as_ref()
        .filter(|range| !range.contains(&(verdicts.len() as u64)))
    {
        let wanted = match (*range.start(), *range.end()) {
            (least, u64::MAX) => format!("at least {}", count(least, "time")),
            (least, most) if least == most => count(least, "time"),
            (least, most) => format!("{least} to {most} times"),
        };
        unmet.push(format!(
            "{} was expected to fire {wanted}, and fired {}",
            rule.name,
            count(verdicts.len(), "time")
        ));
    }
    let mut check = |wanted: String, fails: &dyn Fn(&Verdict) -> bool| {
        if let Some(first) = verdicts.iter().find(|verdict| fails(verdict)) {
            let (name, subject, what) = (&rule.name, &first.subject, first.sentence());
            unmet.push(format!(
                "after {name} the client was expected to {wanted}, but on {subject}: {what}"
            ));
        }
    };
    if let Some(within) = expect.recovered {
        check(format!("recover within {}", duration(within)), &|verdict| {
            verdict
                .recovered_after
                .is_none_or(|after| after > within.as_secs_f64())
        });
    }
    if let Some(rate) = expect.max_rate {
        // Under one a second, only the gaps between retries can tell.
        let too_close =
            |verdict: &Verdict| rate < 1.0 && verdict.gaps.iter().any(|gap| gap * rate < 1.0);
        check(format!("retry at most {rate} times a second"), &|verdict| {
            verdict.peak_rate as f64 > rate.max(1.0) || too_close(verdict)
        });
    }
    if expect.honours_retry_after {
        check("honour Retry-After".into(), &|verdict| {
            verdict.findings.contains(&Finding::IgnoredRetryAfter)
        });
    }
    unmet
}
