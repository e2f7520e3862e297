//! The verdict on one firing.
//!
//! A retry is a later request with the same method, path and User-Agent, or for a fault on a
//! connection, a later connection. The journal cannot tell one from an unrelated repeat.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::attempts::{Attempt, Run, Series};
use crate::base::text::{count, seconds};
use crate::journal::{EndedBy, Journal, RecordedFiring, RequestRecord, Text};
use crate::profile::{Fault, Stage};

/// More retries than this in a second are a storm.
const STORM: usize = 10;
const GAPS_KEPT: usize = 10;
/// How much sooner than Retry-After a retry may come, for the rounding of timers.
const GRACE: f64 = 0.05;

#[derive(Serialize)]
pub struct Verdict {
    pub t: f64,
    pub epoch: u64,
    pub rule: Text,
    pub key: Text,
    pub n: u64,
    pub at: Stage,
    pub fault: String,
    pub conn: Option<u64>,
    pub request: Option<u64>,
    /// The request's method and path, or which connection.
    pub subject: String,
    pub user_agent: Option<Text>,
    pub outcome: Outcome,
    /// `None` where the proxy cannot see attempts, as in an outage.
    pub retries: Option<usize>,
    /// The wait before each of the first retries.
    pub gaps: Vec<f64>,
    /// The id of the first retry: a request's if the firing has one, else a connection's.
    pub first_retry: Option<u64>,
    /// The most retries in any second.
    pub peak_rate: usize,
    pub recovered_after: Option<f64>,
    /// The status that ended the retrying.
    pub answer: Option<u16>,
    pub watch: Option<Rewatch>,
    pub findings: Vec<Finding>,
}

/// From the most telling to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Hung,
    GaveUp,
    /// A retry reached the upstream, which said no.
    Rejected,
    Unknown,
    Recovered,
    /// The exchange was only slowed, and went on.
    Unharmed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rewatch {
    Resumed,
    Relisted,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    IgnoredRetryAfter,
    Storm,
    RepeatedWrite,
    SilentSuccess,
}

pub fn judge(journal: &Journal) -> Vec<Verdict> {
    let judge = Judge::new(journal);
    journal
        .firings
        .iter()
        .map(|firing| judge.verdict(firing))
        .collect()
}

/// What makes two requests tries at the same thing: path, User-Agent, and a kind.
type Operation<'a> = (&'a str, &'a str, &'a str);

const ANYONES_LIST: &str = "any list";

struct Judge<'a> {
    journal: &'a Journal,
    requests: HashMap<Operation<'a>, Series>,
    connections: Series,
}

impl<'a> Judge<'a> {
    fn new(journal: &'a Journal) -> Self {
        let ending = journal
            .firings
            .iter()
            .filter(|firing| firing.faults.iter().any(ends_its_subject));
        let (mut cut_requests, mut cut_connections) = (HashSet::new(), HashSet::new());
        for record in ending.map(|firing| &firing.record) {
            _ = record.request.map_or_else(
                || record.conn.map(|id| cut_connections.insert(id)),
                |id| Some(cut_requests.insert(id)),
            );
        }
        let victims = journal
            .firings
            .iter()
            .filter_map(|firing| journal.request(firing.record.request?));
        let paths: HashSet<&str> = victims.map(|victim| &*victim.path).collect();
        let mut groups: HashMap<Operation, Vec<Attempt>> = HashMap::new();
        for request in journal
            .requests
            .iter()
            .filter(|request| paths.contains(&*request.path))
        {
            let broken = cut_requests.contains(&request.request) || was_broken(request);
            let settled = request.answered.or(Some(request.t)).filter(|_| {
                !broken && request.status.is_some_and(|code| code < 500 && code != 429)
            });
            let attempt = Attempt {
                id: request.request,
                started: request.started,
                ended: request.t,
                settled,
                rejected: request.status >= Some(400),
            };
            groups.entry(operation(request)).or_default().push(attempt);
            if &*request.verb == "list" {
                groups
                    .entry((&request.path, "", ANYONES_LIST))
                    .or_default()
                    .push(attempt);
            }
        }
        let connections = journal.connections.iter().map(|connection| {
            let worked = !cut_connections.contains(&connection.conn) && connection.bytes_out > 0;
            Attempt {
                id: connection.conn,
                started: connection.started,
                ended: connection.t,
                settled: worked.then_some(connection.started),
                rejected: false,
            }
        });
        let requests = groups
            .into_iter()
            .map(|(operation, attempts)| (operation, Series::new(attempts)))
            .collect();
        Self {
            journal,
            requests,
            connections: Series::new(connections.collect()),
        }
    }

    fn verdict(&self, firing: &RecordedFiring) -> Verdict {
        let record = &firing.record;
        let mut verdict = Verdict {
            t: record.t,
            epoch: record.epoch,
            rule: record.rule.clone(),
            key: record.key.clone(),
            n: record.n,
            at: record.at,
            fault: Fault::describe(&firing.faults),
            conn: record.conn,
            request: record.request,
            subject: record.conn.map_or("the whole proxy".into(), |conn| {
                format!("connection {conn}")
            }),
            user_agent: None,
            outcome: Outcome::Unknown,
            retries: None,
            gaps: Vec::new(),
            first_retry: None,
            peak_rate: 0,
            recovered_after: None,
            answer: None,
            watch: None,
            findings: Vec::new(),
        };
        match record.request {
            Some(id) => self
                .journal
                .request(id)
                .into_iter()
                .for_each(|victim| self.judge_request(firing, victim, &mut verdict)),
            None => self.judge_connection(firing, &mut verdict),
        }
        verdict
    }

    fn judge_request(
        &self,
        firing: &RecordedFiring,
        victim: &'a RequestRecord<Text>,
        verdict: &mut Verdict,
    ) {
        (verdict.subject, verdict.user_agent) = (
            format!("{} {}", &*victim.method, &*victim.path),
            Some(victim.user_agent.clone()),
        );
        // A client ends these by leaving, so that tells nothing.
        let endless =
            &*victim.verb == "watch" || &*victim.subresource == "log" || victim.status == Some(101);
        let left_waiting = victim.status.is_none() && victim.ended_by != EndedBy::Injected
            || !endless && victim.ended_by == EndedBy::Client;
        let stripped = firing.faults.contains(&Fault::StripUpgrade);
        if !firing.faults.iter().any(ends_its_subject) && !left_waiting && !stripped {
            // Whether a client noticed wrong data does not show on the wire.
            let misled = firing.faults.iter().any(|fault| {
                matches!(
                    fault,
                    Fault::Drop | Fault::Duplicate | Fault::Stale | Fault::Patch(_)
                )
            });
            let served = if endless {
                victim.answered
            } else {
                Some(victim.t).filter(|_| !victim.at_stop)
            };
            verdict.recovered_after = served
                .filter(|_| !was_broken(victim))
                .map(|at| (at - verdict.t).max(0.0));
            verdict.outcome = if misled || verdict.recovered_after.is_none() {
                Outcome::Unknown
            } else {
                Outcome::Unharmed
            };
            return;
        }
        let after = |operation| {
            Some(
                self.requests
                    .get(&operation)?
                    .after(verdict.t, Some(victim.request)),
            )
        };
        let run = after(operation(victim)).unwrap_or_default();
        // Node's client lists under one User-Agent and watches under another.
        let lists = after((&victim.path, &victim.user_agent, "GET"))
            .or_else(|| after((&victim.path, "", ANYONES_LIST)))
            .unwrap_or_default();
        let success = run
            .settled()
            .and_then(|(attempt, _)| self.journal.request(attempt.id));
        self.follow(firing, &run, victim.t, victim.at_stop, verdict);
        verdict.answer = success.and_then(|request| request.status);
        if verdict.answer >= Some(400) {
            (verdict.outcome, verdict.recovered_after) =
                (Outcome::Rejected, run.succeeded.map(|at| at - verdict.t));
        }
        if &*victim.verb == "watch" {
            let relist = lists
                .settled()
                .filter(|(list, _)| success.is_none_or(|watch| list.started <= watch.started));
            verdict.watch = match (success, relist) {
                (Some(watch), None) if watch.resumed => Some(Rewatch::Resumed),
                (None, None) => None,
                _ => Some(Rewatch::Relisted),
            };
            if let (None, Some((_, at))) = (success, relist) {
                (verdict.outcome, verdict.recovered_after) =
                    (Outcome::Recovered, Some(at - verdict.t));
            }
        }
        let first = run.attempts.first();
        let due = victim
            .answered
            .zip(victim.retry_after)
            .map(|(answered, wait)| answered + wait as f64 - GRACE);
        let is_write = victim.upgrade.is_none()
            && matches!(&*victim.method, "POST" | "PUT" | "PATCH" | "DELETE");
        let is_exec =
            victim.status == Some(101) && matches!(&*victim.subresource, "exec" | "attach");
        let passed = self
            .journal
            .end
            .is_some_and(|end| end.exit == Some(0) && !end.stopped);
        let findings = [
            (
                Finding::IgnoredRetryAfter,
                first
                    .zip(due)
                    .is_some_and(|(retry, due)| retry.started < due),
            ),
            (
                Finding::RepeatedWrite,
                is_write && victim.applied() && first.is_some(),
            ),
            (Finding::SilentSuccess, is_exec && passed && first.is_none()),
        ];
        verdict.findings.extend(
            findings
                .iter()
                .filter(|finding| finding.1)
                .map(|finding| finding.0),
        );
    }

    fn judge_connection(&self, firing: &RecordedFiring, verdict: &mut Verdict) {
        let victim = verdict.conn.map(|id| self.journal.connection(id));
        if !firing.faults.iter().any(ends_its_subject) && verdict.at != Stage::Listen {
            // A client that left a delay without a byte gave up on it.
            if victim
                .flatten()
                .is_none_or(|connection| connection.bytes_out > 0)
            {
                (verdict.outcome, verdict.recovered_after) = (Outcome::Unharmed, Some(0.0));
                return;
            }
        }
        let run = self.connections.after(verdict.t, verdict.conn);
        match victim {
            Some(Some(connection)) => {
                self.follow(firing, &run, connection.t, connection.at_stop, verdict)
            }
            Some(None) => {}
            None => {
                // Refused attempts never reach the proxy, so silence may be a client that needed nothing.
                verdict.recovered_after = run.settled().map(|(_, at)| at - verdict.t);
                verdict.outcome = verdict
                    .recovered_after
                    .map_or(Outcome::Unknown, |_| Outcome::Recovered);
            }
        }
    }

    /// Fills in what the retries show. The victim `ended` then, or was `open_at_stop`.
    fn follow(
        &self,
        firing: &RecordedFiring,
        run: &Run,
        ended: f64,
        open_at_stop: bool,
        verdict: &mut Verdict,
    ) {
        let ends = [ended]
            .into_iter()
            .chain(run.attempts.iter().map(|attempt| attempt.ended));
        // A blackholed victim ends, as we see it, long after its client has moved on.
        let gap = |(previous, next): (f64, &Attempt)| {
            next.started
                - if previous <= next.started {
                    previous
                } else {
                    verdict.t
                }
        };
        verdict.gaps = ends
            .zip(run.attempts)
            .take(GAPS_KEPT)
            .map(gap)
            .map(|gap| (gap * 1e6).round() / 1e6)
            .collect();
        (verdict.retries, verdict.peak_rate) = (Some(run.attempts.len()), run.peak_rate);
        verdict.first_retry = run.attempts.first().map(|attempt| attempt.id);
        verdict.recovered_after = run.settled().map(|(_, at)| at - verdict.t);
        verdict
            .findings
            .extend((run.peak_rate > STORM).then_some(Finding::Storm));
        verdict.outcome = match self.journal.end {
            _ if verdict.recovered_after.is_some() => Outcome::Recovered,
            Some(end) if end.timed_out => Outcome::Hung,
            Some(end) if end.exit.is_some() => Outcome::GaveUp,
            Some(_)
                if open_at_stop
                    && run.attempts.is_empty()
                    && firing.faults.contains(&Fault::Stall) =>
            {
                Outcome::Hung
            }
            _ => Outcome::Unknown,
        };
    }
}

fn ends_its_subject(fault: &Fault) -> bool {
    fault.is_final() && *fault != Fault::Drop
}

fn was_broken(request: &RequestRecord<Text>) -> bool {
    matches!(request.ended_by, EndedBy::Injected | EndedBy::Upstream) && !request.at_stop
}

fn operation(request: &RequestRecord<Text>) -> Operation<'_> {
    let kind = match &*request.verb {
        "watch" => "watch",
        // kubectl falls back from WebSocket's GET to SPDY's POST.
        _ if request.upgrade.is_some() => "upgrade",
        _ => &request.method,
    };
    (&request.path, &request.user_agent, kind)
}

impl Outcome {
    pub fn words(self) -> &'static str {
        match self {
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
    /// What the client did, in words.
    pub fn sentence(&self) -> String {
        let mut parts = vec![match (self.outcome, self.recovered_after, self.answer) {
            (Outcome::Recovered, Some(after), _) => format!("recovered in {}", seconds(after)),
            (Outcome::Rejected, None, Some(code)) => {
                format!("the retry got the upstream's own {code}")
            }
            (Outcome::Rejected, Some(after), Some(code)) => {
                format!(
                    "the retry got the upstream's own {code}, and a later one succeeded in {}",
                    seconds(after)
                )
            }
            (Outcome::Unharmed, Some(after), _) if after >= 1.0 => {
                format!("unharmed, but {} late", seconds(after))
            }
            (outcome, ..) => outcome.words().into(),
        }];
        let mut gaps: Vec<_> = self.gaps.iter().take(4).map(|gap| seconds(*gap)).collect();
        gaps.extend((self.retries > Some(gaps.len())).then(|| "…".into()));
        let again = if self.request.is_some() {
            "retried"
        } else {
            "connected again"
        };
        parts.extend(self.retries.map(|retries| match retries {
            0 => "no retry".into(),
            _ => format!(
                "{again} {}, after {}",
                count(retries, "time"),
                gaps.join(", ")
            ),
        }));
        parts.extend(self.watch.map(|watch| {
            format!(
                "the watch {}",
                if watch == Rewatch::Resumed {
                    "resumed"
                } else {
                    "relisted"
                }
            )
        }));
        parts.extend(self.findings.iter().map(|finding| match finding {
            Finding::IgnoredRetryAfter => "retried sooner than Retry-After".into(),
            Finding::Storm => format!("stormed, with {} retries in a second", self.peak_rate),
            // The name is in the body, which the journal never holds.
            Finding::RepeatedWrite
                if self.subject.starts_with("POST ") && self.outcome == Outcome::Recovered =>
            {
                "sent again a create that had been applied, unless this was another object".into()
            }
            Finding::RepeatedWrite => "sent again a write that had been applied".into(),
            Finding::SilentSuccess => "the command exited 0 although its exec was cut".into(),
        }));
        parts.join("; ")
    }

    /// Sorts the most telling first.
    pub fn rank(&self) -> (bool, Outcome) {
        (self.findings.is_empty(), self.outcome)
    }
}
