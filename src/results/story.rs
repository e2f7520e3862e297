//! The few things that happened around a fault, in order.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::course::Course;
use crate::journal::{Journal, ProcessChange, RecordedFiring, RecordedRequest};
use crate::k8s::request::{Verb, is_bookkeeping};
use crate::profile::{Fault, Glob};
use crate::report::narration;

// How many lines of each sort a story has room for.
const FAULTS_TOLD: usize = 3;
const WRITES_BEFORE_TOLD: usize = 2;
const WRITES_AFTER_TOLD: usize = 5;
const OTHER_WRITES_TOLD: usize = 2;
const READS_TOLD: usize = 2;
const EVENTS_TOLD: usize = 3;
const PROCESS_CHANGES_TOLD: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoryLine {
    pub t: f64,
    pub text: String,
    /// Whether this line is the fault itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fault: bool,
}

impl fmt::Display for StoryLine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let marker = if self.fault { '>' } else { ' ' };
        write!(formatter, "{marker} {:7.3}s  {}", self.t, self.text)
    }
}

/// Tells of the first faults, the objects that they hit, the given `objects`, and any restarts.
/// Each of `objects` is a name, which may have `*` in it.
pub fn tell(journal: &Journal, objects: &[String]) -> Vec<StoryLine> {
    let Some(fault_time) = turning_point(journal) else {
        return Vec::new();
    };
    let firings = &journal.firings[..journal.firings.len().min(FAULTS_TOLD)];
    let victims: Vec<_> = firings
        .iter()
        .filter_map(|firing| journal.request(firing.record.request?))
        .collect();
    let mut names: Vec<&str> = objects.iter().map(String::as_str).collect();
    names.extend(victims.iter().map(|victim| victim.object_name()));
    names.retain(|name| !name.is_empty());
    let teller = Teller {
        journal,
        fault_time,
        victims,
        names: names.into_iter().map(Glob::new).collect(),
    };

    let mut lines: Vec<_> = firings.iter().map(|firing| teller.fault(firing)).collect();
    lines.extend(teller.victims());
    lines.extend(firings.iter().filter_map(|firing| teller.release(firing)));
    lines.extend(teller.stop());
    lines.extend(teller.writes());
    lines.extend(teller.reads());
    lines.extend(teller.events());
    lines.extend(teller.process_changes());
    let steps = teller.steps_of(&lines);
    lines.splice(..0, steps);
    // The sort is stable, so a fault stays ahead of the answer that it made.
    lines.sort_by(|a, b| a.t.total_cmp(&b.t));
    lines
}

/// The first fault. A run that took other steps with none is told from its edit, or else its last step.
fn turning_point(journal: &Journal) -> Option<f64> {
    if let Some(first) = journal.firings.first() {
        return Some(first.record.t);
    }
    let steps = journal.epochs[0].profile.steps.as_ref()?;
    let course = Course::read(steps).ok()?;
    let mut beginnings = journal.step_beginnings();
    let edit = beginnings.find(|it| course.edit().is_some() && it.name == course.first_own_step());
    let last = journal.step_beginnings().next_back();
    edit.or(last).map(|step| step.t)
}

struct Teller<'a> {
    journal: &'a Journal,
    fault_time: f64,
    victims: Vec<&'a RecordedRequest>,
    /// The objects that the story is about.
    names: Vec<Glob>,
}

impl Teller<'_> {
    fn victims(&self) -> Vec<StoryLine> {
        let mut lines: Vec<_> = self
            .victims
            .iter()
            .map(|victim| line(self.time_of_answer(victim), narration::request(victim)))
            .collect();
        lines.dedup();
        lines
    }

    /// A victim's line tells how it was answered, and so must not come before a fault that decided that.
    fn time_of_answer(&self, victim: &RecordedRequest) -> f64 {
        let mut records = self.journal.firings.iter().map(|firing| &firing.record);
        let fired = records.find(|record| record.request == Some(victim.request));
        match fired {
            Some(fired) if victim.answered.is_none_or(|answered| answered >= fired.t) => {
                fired.t.max(victim.started)
            }
            _ => victim.started,
        }
    }

    /// When a hold let its events go. The journal has only what follows from that: the watch's next
    /// event, or its end.
    fn release(&self, firing: &RecordedFiring) -> Option<StoryLine> {
        let hold = firing.faults.iter().find_map(|fault| match fault {
            Fault::Hold(hold) => Some(hold),
            _ => None,
        })?;
        let watch = self.journal.request(firing.record.request?)?;
        if hold.expires {
            let text = "the held events were lost, and the watch ended with a 410";
            return (!watch.at_stop).then(|| line(watch.t, text.into()));
        }
        let mut events = self.journal.events.iter();
        let next = events.find(|event| event.request == watch.request && event.t > firing.record.t);
        let timed = hold
            .length
            .map(|length| firing.record.t + length.as_secs_f64());
        let t = next
            .map(|event| event.t)
            .into_iter()
            .chain(timed)
            .reduce(f64::min)?;
        (t <= watch.t).then(|| line(t, "the held events were delivered".into()))
    }

    fn stop(&self) -> Option<StoryLine> {
        let end = self.journal.end.filter(|end| end.timed_out)?;
        Some(line(end.stop_began?, narration::STOPPED.into()))
    }

    fn fault(&self, firing: &RecordedFiring) -> StoryLine {
        let record = &firing.record;
        let fault = Fault::describe(&firing.faults);
        StoryLine {
            t: record.t,
            text: format!("fault: {fault} at {} of {}", record.at.name(), record.key),
            fault: true,
        }
    }

    fn writes(&self) -> Vec<StoryLine> {
        let mut before = Vec::new();
        let mut after = Vec::new();
        let mut to_other_objects = Vec::new();
        for request in self
            .bystanders()
            .filter(|request| is_telling_write(request))
        {
            let is_before = request.started <= self.fault_time;
            // With no fault, what came before belongs to an earlier life of the sample.
            if is_before && self.journal.firings.is_empty() {
                continue;
            }
            if self.concerns(request) && is_before {
                before.push(request_line(request));
            } else if self.concerns(request) {
                after.push(request_line(request));
            } else if !is_before {
                to_other_objects.push(request_line(request));
            }
        }
        let mut lines = before.split_off(before.len().saturating_sub(WRITES_BEFORE_TOLD));
        lines.extend(both_ends(after, WRITES_AFTER_TOLD));
        lines.extend(first(to_other_objects, OTHER_WRITES_TOLD));
        lines
    }

    /// What the client read of the objects after the fault, and so what it could have known.
    fn reads(&self) -> Vec<StoryLine> {
        let requests = self.journal.requests.iter();
        let about_objects = requests.filter(|request| self.concerns(request));
        let mut resources: Vec<&str> = about_objects.map(|request| &*request.resource).collect();
        resources.extend(self.victims.iter().map(|victim| &*victim.resource));
        resources.sort_unstable();
        resources.dedup();

        let mut lines = Vec::new();
        for request in self
            .bystanders()
            .filter(|request| request.started > self.fault_time)
        {
            let shows_objects = match request.operation().verb {
                Verb::Get => self.concerns(request),
                Verb::List => resources.contains(&&*request.resource),
                // A watch from no version is how newer informers list.
                Verb::Watch => !request.resumed && resources.contains(&&*request.resource),
                _ => false,
            };
            if shows_objects {
                lines.push(request_line(request));
            }
        }
        first(lines, READS_TOLD)
    }

    fn events(&self) -> Vec<StoryLine> {
        // The event for a write may overtake the reply, and so the fault.
        let since = match self.victims.first() {
            Some(victim) if victim.operation().is_write() => victim.started,
            _ => self.fault_time,
        };
        let mut lines = Vec::new();
        for event in &self.journal.events {
            if event.t >= since && self.is_named(&event.name) {
                lines.push(line(event.t, narration::event(event, self.journal)));
            }
        }
        both_ends(lines, EVENTS_TOLD)
    }

    fn process_changes(&self) -> Vec<StoryLine> {
        let stop = self.journal.end.and_then(|end| end.stop_began);
        let mut lines = Vec::new();
        for process in &self.journal.processes {
            let is_final_stop = process.what != ProcessChange::Started
                && stop.is_some_and(|stop| process.t >= stop);
            if process.t >= self.fault_time && !is_final_stop {
                lines.push(line(process.t, narration::process(process)));
            }
        }
        lines.truncate(PROCESS_CHANGES_TOLD);
        lines
    }

    /// The beginning of each step during which one of `lines` happened.
    fn steps_of(&self, lines: &[StoryLine]) -> Vec<StoryLine> {
        let beginnings = Vec::from_iter(self.journal.step_beginnings());
        let mut told = Vec::new();
        for (index, step) in beginnings.iter().enumerate() {
            let end = beginnings
                .get(index + 1)
                .map_or(f64::INFINITY, |next| next.t);
            if lines.iter().any(|line| (step.t..end).contains(&line.t)) {
                told.push(line(step.t, narration::step(step)));
            }
        }
        told
    }

    /// The requests that are not told already as victims.
    fn bystanders(&self) -> impl Iterator<Item = &RecordedRequest> {
        let is_victim = |request: &RecordedRequest| {
            self.victims
                .iter()
                .any(|victim| victim.request == request.request)
        };
        self.journal
            .requests
            .iter()
            .filter(move |request| !is_victim(request))
    }

    fn concerns(&self, request: &RecordedRequest) -> bool {
        let created = request.created.as_deref();
        self.is_named(request.object_name()) || created.is_some_and(|name| self.is_named(name))
    }

    fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|wanted| wanted.matches(name))
    }
}

pub(super) fn is_telling_write(request: &RecordedRequest) -> bool {
    let is_chatter = is_bookkeeping(&request.group, &request.resource);
    let changed_nothing = request.applied() && request.changed == Some(false);
    request.operation().is_write() && !is_chatter && !changed_nothing
}

fn request_line(request: &RecordedRequest) -> StoryLine {
    line(request.started, narration::request(request))
}

fn line(t: f64, text: String) -> StoryLine {
    StoryLine {
        t,
        text,
        fault: false,
    }
}

fn first(lines: Vec<StoryLine>, most: usize) -> Vec<StoryLine> {
    let mut lines = fold_repeats(lines);
    lines.truncate(most);
    lines
}

/// The first lines show how the client reacted, and the last how things were left.
fn both_ends(lines: Vec<StoryLine>, most: usize) -> Vec<StoryLine> {
    let mut lines = fold_repeats(lines);
    if lines.len() > most {
        lines.drain(most.div_ceil(2)..lines.len() - most / 2);
    }
    lines
}

/// Turns each run of lines with the same text into one that says how many there were.
fn fold_repeats(lines: Vec<StoryLine>) -> Vec<StoryLine> {
    let mut folded = Vec::new();
    for run in lines.chunk_by(|a, b| a.text == b.text) {
        let mut line = run[0].clone();
        if run.len() > 1 {
            line.text += &format!(" ({} times)", run.len());
        }
        folded.push(line);
    }
    folded
}
