//! Holds a rule's `expect` against the verdicts on its firings.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::verdict::{Finding, Verdict};
use crate::base::text::{count, duration};
use crate::profile::Rule;

/// What a client can be expected to do after each firing.
#[derive(Clone, Copy)]
enum Conduct {
    RecoverWithin(Duration),
    /// In retries a second.
    RetryAtMost(f64),
    HonourRetryAfter,
}

/// A sentence for each part that does not hold.
pub fn unmet(rule: &Rule, verdicts: &[&Verdict]) -> Vec<String> {
    let Some(expect) = &rule.expect else {
        return Vec::new();
    };
    let mut unmet = Vec::new();
    let firings = verdicts.len() as u64;
    if let Some(range) = &expect.fired
        && !range.contains(&firings)
    {
        unmet.push(format!(
            "{} was expected to fire {}, and fired {}",
            rule.name,
            times(range),
            count(firings, "time")
        ));
    }

    let mut expected = Vec::new();
    expected.extend(expect.recovered.map(Conduct::RecoverWithin));
    expected.extend(expect.max_rate.map(Conduct::RetryAtMost));
    if expect.honours_retry_after {
        expected.push(Conduct::HonourRetryAfter);
    }
    for conduct in expected {
        if let Some(breach) = verdicts.iter().find(|verdict| !conduct.holds_for(verdict)) {
            unmet.push(format!(
                "after {} the client was expected to {}, but on {}: {}",
                rule.name,
                conduct.words(),
                breach.target(),
                breach.sentence()
            ));
        }
    }
    unmet
}

impl Conduct {
    fn holds_for(self, verdict: &Verdict) -> bool {
        match self {
            Self::RecoverWithin(limit) => verdict
                .recovered_after
                .is_some_and(|after| after <= limit.as_secs_f64()),
            Self::RetryAtMost(rate) if rate >= 1.0 => verdict.peak_rate as f64 <= rate,
            // Under one a second, only the gaps between retries can tell.
            Self::RetryAtMost(rate) => {
                verdict.peak_rate <= 1 && verdict.gaps.iter().all(|gap| gap * rate >= 1.0)
            }
            Self::HonourRetryAfter => !verdict.findings.contains(&Finding::IgnoredRetryAfter),
        }
    }

    fn words(self) -> String {
        match self {
            Self::RecoverWithin(limit) => format!("recover within {}", duration(limit)),
            Self::RetryAtMost(rate) => format!("retry at most {rate} times a second"),
            Self::HonourRetryAfter => "honour Retry-After".into(),
        }
    }
}

fn times(range: &RangeInclusive<u64>) -> String {
    let least = *range.start();
    match *range.end() {
        u64::MAX => format!("at least {}", count(least, "time")),
        most if most == least => count(least, "time"),
        most => format!("{least} to {most} times"),
    }
}
