//! Verdicts in English.

use super::verdict::{Duplicate, Finding, Look, Outcome, Rerun, Rewatch, Verdict};
use crate::base::text::{count, seconds};

const GAPS_SHOWN: usize = 4;
/// A shorter delay is not worth a mention.
const NOTICEABLY_LATE_SECONDS: f64 = 1.0;

impl Outcome {
    pub fn words(self) -> &'static str {
        match self {
            Self::Duplicate => "made a duplicate",
            Self::Hung => "hung",
            Self::GaveUp => "gave up",
            Self::Rejected => "rejected",
            Self::Unknown => "unknown",
            Self::Recovered => "recovered",
            Self::Unharmed => "unharmed",
        }
    }
}

impl Verdict {
    /// What the fault hit, with the object's name where the path lacks it.
    pub fn target(&self) -> String {
        match &self.object {
            Some(object) => format!("{} ({object})", self.subject),
            None => self.subject.clone(),
        }
    }

    /// What the client did, such as "recovered in 1.0s; retried 1 time, after 1.0s".
    pub fn sentence(&self) -> String {
        let mut clauses = vec![self.outcome_clause()];
        clauses.extend(self.retries_clause());
        clauses.extend(self.watch.map(watch_clause));
        clauses.extend(self.looked.map(look_clause));
        clauses.extend(self.rerun.map(rerun_clause));
        if self.undone {
            clauses.push("a later write did the opposite".into());
        }
        for finding in &self.findings {
            clauses.extend(self.finding_clause(*finding));
        }
        clauses.join("; ")
    }

    fn outcome_clause(&self) -> String {
        if let Some(duplicate) = &self.duplicate {
            return duplicate.sentence();
        }
        match (self.outcome, self.recovered_after) {
            (Outcome::Recovered, Some(after)) => format!("recovered in {}", seconds(after)),
            (Outcome::Rejected, _) => self.rejection_clause(),
            (Outcome::Unharmed, Some(after)) if after >= NOTICEABLY_LATE_SECONDS => {
                format!("unharmed, but {} late", seconds(after))
            }
            (outcome, _) => outcome.words().into(),
        }
    }

    fn rejection_clause(&self) -> String {
        let status = self.answer.unwrap_or_default();
        let mut clause = format!("the retry got the upstream's own {status}");
        if let Some(after) = self.recovered_after
            && self.looked.is_none()
        {
            clause += &format!(", and a later one succeeded in {}", seconds(after));
        }
        clause
    }

    fn retries_clause(&self) -> Option<String> {
        let retries = self.retries?;
        if retries == 0 {
            return Some("no retry".into());
        }
        let shown = self.gaps.iter().take(GAPS_SHOWN);
        let mut gaps: Vec<String> = shown.map(|gap| seconds(*gap)).collect();
        if retries > gaps.len() {
            gaps.push("…".into());
        }
        let action = if self.request.is_some() {
            "retried"
        } else {
            "connected again"
        };
        Some(format!(
            "{action} {}, after {}",
            count(retries, "time"),
            gaps.join(", ")
        ))
    }

    fn finding_clause(&self, finding: Finding) -> Option<String> {
        let clause = match finding {
            Finding::IgnoredRetryAfter => "retried sooner than Retry-After".into(),
            Finding::Storm => format!("stormed, with {} retries in a second", self.peak_rate),
            // The outcome has said so already.
            Finding::Duplicate => return None,
            Finding::RepeatedWrite if self.outcome == Outcome::Duplicate => return None,
            Finding::RepeatedWrite if self.outcome == Outcome::Unknown && self.answer.is_some() => {
                "sent again a create that had been applied, unless this was another object".into()
            }
            Finding::RepeatedWrite => "sent again a write that had been applied".into(),
            Finding::SilentSuccess => "the command exited 0 although its exec was cut".into(),
        };
        Some(clause)
    }
}

impl Duplicate {
    pub fn sentence(&self) -> String {
        let Self {
            resource,
            first,
            second,
        } = self;
        format!("made a duplicate: {resource} {first}, whose reply was lost, and then {second}")
    }
}

fn watch_clause(watch: Rewatch) -> String {
    match watch {
        Rewatch::Resumed => "the watch resumed".into(),
        Rewatch::Relisted => "the watch relisted".into(),
    }
}

fn look_clause(look: Look) -> String {
    match look {
        Look::Read => "read back what it had written".into(),
        Look::Watched => "a watch showed it what it had written".into(),
    }
}

fn rerun_clause(rerun: Rerun) -> String {
    let after = seconds(rerun.after);
    match rerun.answer {
        Some(status) => format!("a rerun by another process got {status} after {after}"),
        None => format!("another process connected after {after}"),
    }
}
