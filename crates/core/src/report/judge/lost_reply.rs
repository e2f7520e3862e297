//! The verdict on a write that the upstream applied, although the client was not told so.
//!
//! The right response is to look before writing again. A client that does not look repeats the
//! write, and if the apiserver chooses the name, that makes a second object.

use super::case::Case;
use super::series::{Retries, Settled};
use super::topic::{Address, Topic};
use crate::journal::{RecordedRequest, Text};
use crate::k8s::request::Verb;
use crate::report::verdict::{Duplicate, Finding, Look, Outcome, Verdict};

/// A write that is undone this soon after its reply was lost is undone because of that. One that is
/// undone later has had its use.
const BACKING_OUT_SECONDS: f64 = 1.0;

/// The first moment at which the client could see what it had written.
#[derive(Clone, Copy)]
struct FirstSight {
    how: Look,
    at: f64,
}

/// Corrects a verdict that was reached from the retries alone.
pub fn judge(case: &Case, victim: &RecordedRequest, retries: &Retries, verdict: &mut Verdict) {
    if let Some(second) = find_second_create(case, victim) {
        judge_second_create(case, victim, second, verdict);
        return;
    }

    let read = find_read(case, victim);
    let first_retry = retries.attempts.first();
    let read_first = match (read, first_retry) {
        (Some(read), Some(retry)) => read.at <= retry.started,
        _ => false,
    };
    let is_create = victim.operation().verb == Verb::Create;
    // An update that follows a fresh read is a new decision. A create never is.
    if first_retry.is_some() && (is_create || !read_first) {
        verdict.findings.push(Finding::RepeatedWrite);
    }

    if verdict.outcome == Outcome::Recovered {
        if is_create && victim.object_name().is_empty() {
            // With no names, a second success may be a duplicate or simply the next object.
            verdict.outcome = Outcome::Unknown;
        } else if let Some(read) = read
            && read_first
        {
            verdict.looked = Some(read.how);
            verdict.recover_at(read.at);
        }
        return;
    }

    // An event does not help a client that is still waiting for the reply.
    let is_still_waiting =
        verdict.outcome == Outcome::Hung && read.is_none() && case.leaves_silence();
    // A command that failed made no use of what it saw.
    if let Some(sighting) = read.or_else(|| find_event(case, victim))
        && verdict.recovered_after.is_none()
        && !is_still_waiting
        && !backed_out(case, victim, read)
        && !case.command_failed()
    {
        verdict.looked = Some(sighting.how);
        verdict.recovered_after = Some(verdict.since_fault(sighting.at));
        if verdict.outcome != Outcome::Rejected {
            verdict.outcome = Outcome::Recovered;
        }
    }
}

/// Whether the client took the lost reply for a failure, and undid its write without looking.
fn backed_out(case: &Case, victim: &RecordedRequest, read: Option<FirstSight>) -> bool {
    // A finalizer comes off because somebody has deleted the object, however soon that is.
    if victim
        .changes
        .iter()
        .any(|field| &**field == "metadata.finalizers")
    {
        return false;
    }
    let Some(undoing) = case.undoing(victim) else {
        return false;
    };
    let began = undoing.attempt.started;
    let looked_first = read.is_some_and(|read| read.at <= began);
    !looked_first && began - case.firing.record.t <= BACKING_OUT_SECONDS
}

/// A later create with the victim's `generateName`. It counts from any process, since a script
/// that runs `kubectl create` again makes a duplicate as surely as a library does.
fn find_second_create<'a>(case: &Case<'a>, victim: &RecordedRequest) -> Option<Settled<'a>> {
    // A dry run makes nothing, and a second Event does no harm.
    if victim.changed == Some(false) || &*victim.resource == "events" {
        return None;
    }
    let topic = Topic::generated_by(victim)?;
    case.evidence
        .after(&topic, None, case.firing.record.t)
        .settled()
}

fn judge_second_create(
    case: &Case,
    victim: &RecordedRequest,
    second: Settled,
    verdict: &mut Verdict,
) {
    verdict.findings.push(Finding::RepeatedWrite);
    verdict.rerun = None;
    let sightings = [find_read(case, victim), find_event(case, victim)];
    let saw_the_first = sightings
        .iter()
        .flatten()
        .any(|sighting| sighting.at <= second.attempt.started);
    if saw_the_first || makes_several_alike(case, victim) {
        // A ReplicaSet's controller does just this, and means to. Only the end state can tell.
        verdict.outcome = Outcome::Unknown;
        verdict.answer = second.attempt.status;
        verdict.recovered_after = Some(verdict.since_fault(second.at));
        return;
    }
    let name_or_prefix =
        |created: &Option<Text>| created.clone().unwrap_or(victim.object_name().into());
    verdict.outcome = Outcome::Duplicate;
    verdict.recovered_after = None;
    verdict.findings.push(Finding::Duplicate);
    verdict.duplicate = Some(Duplicate {
        resource: victim.resource.clone(),
        first: name_or_prefix(&victim.created),
        second: name_or_prefix(&second.attempt.created),
    });
}

/// Whether the process had made another object with this `generateName` before any fault misled it.
fn makes_several_alike(case: &Case, victim: &RecordedRequest) -> bool {
    let Some(topic) = Topic::generated_by(victim) else {
        return false;
    };
    let series = case.evidence.series(&topic, case.pid);
    series.is_some_and(|series| series.settled_twice_by(case.firing.record.t))
}

/// The first get or list that would show the write: by the same process, or by another under the
/// same User-Agent, as when a script looks with a second kubectl.
fn find_read(case: &Case, victim: &RecordedRequest) -> Option<FirstSight> {
    let failure = case.firing.record.t;
    let mut reads = Vec::new();
    for of in Address::showing(victim) {
        let same_agent = Topic::Read {
            of: of.clone(),
            user_agent: Some(victim.user_agent.clone()),
        };
        reads.extend(case.evidence.after(&same_agent, None, failure).settled());
        if case.pid.is_some() {
            reads.extend(
                case.retries(&Topic::Read {
                    of,
                    user_agent: None,
                })
                .settled(),
            );
        }
    }
    let at = reads.iter().map(|read| read.at).min_by(f64::total_cmp)?;
    Some(FirstSight {
        how: Look::Read,
        at,
    })
}

fn find_event(case: &Case, victim: &RecordedRequest) -> Option<FirstSight> {
    let topic = Topic::Event(Address::written_by(victim)?);
    let event = case
        .evidence
        .after(&topic, None, victim.started)
        .settled()?;
    Some(FirstSight {
        how: Look::Watched,
        at: event.at,
    })
}
