//! The verdict on a fault on a request.

use super::case::{Case, VictimEnd};
use super::effect::Impact;
use super::evidence::was_broken;
use super::lost_reply;
use super::series::{Retries, Settled};
use super::topic::{Address, Topic};
use crate::journal::{EndedBy, RecordedRequest};
use crate::k8s::request::Verb;
use crate::report::verdict::{Finding, Outcome, Rewatch, Verdict};

/// How much sooner than Retry-After a retry may come, for the rounding of timers.
const TIMER_SLACK_SECONDS: f64 = 0.05;
const SWITCHING_PROTOCOLS: u16 = 101;

pub fn judge(case: &Case, victim: &RecordedRequest, verdict: &mut Verdict) {
    verdict.subject = format!("{} {}", victim.method, victim.path);
    verdict.object = victim.object.clone();
    verdict.user_agent = Some(victim.user_agent.clone());
    if case.effect <= Impact::Misleads && !was_abandoned(victim) {
        judge_served(case, victim, verdict);
    } else {
        judge_failed(case, victim, verdict);
    }
}

/// Whether the client went away before it had its answer.
fn was_abandoned(victim: &RecordedRequest) -> bool {
    if victim.status.is_none() && victim.ended_by != EndedBy::Injected {
        return true;
    }
    // Leaving is the usual way to end an endless request.
    victim.ended_by == EndedBy::Client && !victim.operation().is_endless()
}

/// The fault let the request go on, late or with wrong data.
fn judge_served(case: &Case, victim: &RecordedRequest, verdict: &mut Verdict) {
    if was_broken(victim) {
        return;
    }
    let served = if victim.operation().is_endless() {
        victim.answered
    } else if victim.at_stop {
        None
    } else {
        Some(victim.t)
    };
    verdict.recovered_after = served.map(|time| verdict.since_fault(time));
    if served.is_some() && case.effect == Impact::Slows {
        verdict.outcome = Outcome::Unharmed;
    }
}

fn judge_failed(case: &Case, victim: &RecordedRequest, verdict: &mut Verdict) {
    let topic = Topic::retries_of(victim);
    let end = VictimEnd {
        t: victim.t,
        at_stop: victim.at_stop,
    };
    let retries = case.retries(&topic);
    case.describe_retries(&retries, end, verdict);

    match retries.settled() {
        Some(settled) if settled.attempt.rejected => {
            verdict.answer = settled.attempt.status;
            verdict.outcome = Outcome::Rejected;
            verdict.recovered_after = retries.succeeded.map(|time| verdict.since_fault(time));
        }
        Some(settled) => {
            verdict.answer = settled.attempt.status;
            verdict.recover_at(settled.at);
        }
        None => case.judge_unrecovered(&topic, end, verdict),
    }

    if ignored_retry_after(victim, &retries) {
        verdict.findings.push(Finding::IgnoredRetryAfter);
    }
    if victim.operation().verb == Verb::Watch {
        judge_rewatch(case, victim, retries.settled(), verdict);
    }
    if victim.operation().is_write() && victim.applied() {
        lost_reply::judge(case, victim, &retries, verdict);
    }
    verdict.undone = verdict.recovered_after.is_none() && case.undoing(victim).is_some();
    if verdict.first_retry.is_none()
        && verdict.rerun.is_none()
        && passed_despite_cut_exec(case, victim)
    {
        verdict.findings.push(Finding::SilentSuccess);
    }
}

fn ignored_retry_after(victim: &RecordedRequest, retries: &Retries) -> bool {
    let (Some(answered), Some(wait)) = (victim.answered, victim.retry_after) else {
        return false;
    };
    let due = answered + wait as f64 - TIMER_SLACK_SECONDS;
    retries
        .attempts
        .first()
        .is_some_and(|retry| retry.started < due)
}

fn passed_despite_cut_exec(case: &Case, victim: &RecordedRequest) -> bool {
    let is_exec = matches!(&*victim.subresource, "exec" | "attach");
    let passed = case
        .journal
        .end
        .is_some_and(|end| end.exit == Some(0) && !end.stopped);
    is_exec && victim.status == Some(SWITCHING_PROTOCOLS) && passed
}

/// A client that has listed again knows all that it missed, even if it has not yet watched again.
fn judge_rewatch(
    case: &Case,
    victim: &RecordedRequest,
    rewatch: Option<Settled>,
    verdict: &mut Verdict,
) {
    let relist = find_relist(case, victim);
    match (rewatch, relist) {
        (None, None) => {}
        (None, Some(relist)) => {
            verdict.watch = Some(Rewatch::Relisted);
            verdict.rerun = None;
            verdict.recover_at(relist.at);
        }
        (Some(rewatch), Some(relist)) if relist.attempt.started <= rewatch.attempt.started => {
            verdict.watch = Some(Rewatch::Relisted);
        }
        (Some(rewatch), _) if rewatch.attempt.resumed => verdict.watch = Some(Rewatch::Resumed),
        // A watch from no version begins with every object, as a list does.
        (Some(_), _) => verdict.watch = Some(Rewatch::Relisted),
    }
}

fn find_relist<'a>(case: &Case<'a>, victim: &RecordedRequest) -> Option<Settled<'a>> {
    let of = Address::of_request(victim);
    let same_agent = Topic::Read {
        of: of.clone(),
        user_agent: Some(victim.user_agent.clone()),
    };
    let series = case.evidence.series(&same_agent, case.pid);
    if series.is_some_and(|series| series.ever_settled()) {
        return case.retries(&same_agent).settled();
    }
    // Node's client lists under one User-Agent and watches under another.
    case.retries(&Topic::Read {
        of,
        user_agent: None,
    })
    .settled()
}
