//! One firing under judgement, and the reasoning that requests and connections share.

use super::edit::Sequel;
use super::effect::Impact;
use super::evidence::Evidence;
use super::series::{Retries, Settled};
use super::topic::Topic;
use crate::journal::{EndRecord, Journal, ProcessChange, RecordedFiring, RecordedRequest};
use crate::profile::Fault;
use crate::report::verdict::{Finding, Outcome, Rerun, Verdict};

/// More retries than this in a second are a storm.
const STORM_RATE: usize = 10;
const GAPS_KEPT: usize = 10;
/// How long a stop is taken to have lasted, in a journal that does not say when it began.
const USUAL_STOP_SECONDS: f64 = 0.5;
/// A retry that was open at the stop is waiting, and not just in flight, once it is this old.
const WAITING_SECONDS: f64 = 1.0;
/// A client that has been silent for less may be backing off. client-go's reflector waits up to
/// 1.6 s before its first relist.
const FIRST_BACKOFF_SECONDS: f64 = 2.0;
/// client-go doubles each wait and adds as much again in jitter.
const BACKOFF_GROWTH: f64 = 4.0;

pub struct Case<'a> {
    pub journal: &'a Journal,
    pub evidence: &'a Evidence,
    pub firing: &'a RecordedFiring,
    pub effect: Impact,
    /// The process whose attempts count as retries. `None` lets any process's count.
    pub pid: Option<u32>,
    /// If the victim was itself a retry, how long the client waited before it.
    pub previous_wait: f64,
}

/// How the request or connection that met the fault ended.
#[derive(Clone, Copy)]
pub struct VictimEnd {
    pub t: f64,
    /// It was still open when the proxy stopped.
    pub at_stop: bool,
}

impl<'a> Case<'a> {
    pub fn retries(&self, topic: &Topic) -> Retries<'a> {
        self.evidence.after(topic, self.pid, self.firing.record.t)
    }

    /// The client's first write that undid what `victim` was meant to do.
    pub fn undoing(&self, victim: &RecordedRequest) -> Option<Settled<'a>> {
        let topic = Topic::sequels_of(victim, Sequel::Undoing)?;
        self.retries(&topic).settled()
    }

    /// Whether the command ended by itself with a status other than 0.
    pub fn command_failed(&self) -> bool {
        let Some(end) = &self.journal.end else {
            return false;
        };
        !was_stopped(end) && end.exit.is_some_and(|status| status != 0)
    }

    /// Fills in how often and how soon the client tried again.
    pub fn describe_retries(&self, retries: &Retries, victim: VictimEnd, verdict: &mut Verdict) {
        let mut previous_end = victim.t;
        for retry in retries.attempts.iter().take(GAPS_KEPT) {
            // A blackholed attempt ends, as we see it, long after its client has moved on.
            let since = if previous_end <= retry.started {
                previous_end
            } else {
                verdict.t
            };
            let microseconds = ((retry.started - since) * 1e6).round();
            verdict.gaps.push(microseconds / 1e6);
            previous_end = retry.ended;
        }
        verdict.retries = Some(retries.attempts.len());
        verdict.first_retry = retries.attempts.first().map(|retry| retry.id);
        verdict.peak_rate = retries.peak_rate;
        if retries.peak_rate > STORM_RATE {
            verdict.findings.push(Finding::Storm);
        }
    }

    /// Gives the outcome where the client never got what it wanted.
    pub fn judge_unrecovered(&self, topic: &Topic, victim: VictimEnd, verdict: &mut Verdict) {
        if self.effect == Impact::Kills {
            verdict.outcome = Outcome::Unknown;
            return;
        }
        // None of the process's own attempts settled, so one that did is another's.
        let rerun = self.evidence.after(topic, None, verdict.t).settled();
        verdict.rerun = rerun.map(|rerun| Rerun {
            after: verdict.since_fault(rerun.at),
            answer: rerun.attempt.status,
        });
        let rerun_started = rerun.map(|rerun| rerun.attempt.started);
        verdict.outcome = if self.process_exited(rerun_started) {
            Outcome::GaveUp
        } else {
            self.outcome_at_end(&self.retries(topic), victim, &verdict.gaps)
        };
    }

    /// The journal records the exit of the command alone. Any other process is taken to have
    /// exited if it closed its last connection and another process then did its work.
    fn process_exited(&self, rerun_started: Option<f64>) -> bool {
        let Some(pid) = self.pid else {
            return false;
        };
        if let Some(time) = rerun_started
            && self.evidence.owners.had_left_by(pid, time)
        {
            return true;
        }
        let stop_began = self.journal.end.and_then(|end| end.stop_began);
        self.journal.processes.iter().any(|process| {
            let before_stop = stop_began.is_none_or(|stop| process.t < stop);
            process.pid == pid && process.what == ProcessChange::Exited && before_stop
        })
    }

    fn outcome_at_end(&self, retries: &Retries, victim: VictimEnd, gaps: &[f64]) -> Outcome {
        let Some(end) = &self.journal.end else {
            return Outcome::Unknown;
        };
        let last_retry = retries.attempts.last();
        if end.exit.is_none() && !was_stopped(end) {
            // The proxy stopped, and the client lives on.
            let is_stalled = victim.at_stop && self.firing.faults.contains(&Fault::Stall);
            if is_stalled && last_retry.is_none() {
                return Outcome::Hung;
            }
            return Outcome::Unknown;
        }
        if !was_stopped(end) {
            return Outcome::GaveUp;
        }

        let stop = end.stop_began.unwrap_or(end.t - USUAL_STOP_SECONDS);
        let was_waiting = match last_retry {
            Some(retry) => retry.ended >= stop && retry.ended - retry.started >= WAITING_SECONDS,
            None => victim.t >= stop && self.may_leave_waiting(victim),
        };
        if was_waiting || (end.timed_out && last_retry.is_some()) {
            return Outcome::Hung;
        }
        let silence = stop - last_retry.map_or(victim.t, |retry| retry.ended);
        let longest_wait = gaps.iter().copied().fold(self.previous_wait, f64::max);
        if silence < FIRST_BACKOFF_SECONDS.max(longest_wait * BACKOFF_GROWTH) {
            // It may have been about to try again.
            Outcome::Unknown
        } else if end.timed_out {
            Outcome::Hung
        } else {
            Outcome::GaveUp
        }
    }

    /// False for a fault that gave its answer at once, and only happened to fire near the stop.
    fn may_leave_waiting(&self, victim: VictimEnd) -> bool {
        self.leaves_silence() || victim.t - self.firing.record.t >= WAITING_SECONDS
    }

    /// Whether the fault gives the client no sign, so that it may simply go on waiting.
    pub fn leaves_silence(&self) -> bool {
        let is_silence = |fault: &Fault| matches!(fault, Fault::Stall | Fault::Blackhole(_));
        self.effect == Impact::Slows || self.firing.faults.iter().any(is_silence)
    }
}

/// Whether kubefault ended the command.
fn was_stopped(end: &EndRecord) -> bool {
    end.timed_out || end.stopped || end.stop_began.is_some()
}
