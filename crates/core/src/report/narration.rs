//! Journal records in English, for stories and timelines.

use crate::journal::{
    EndedBy, EventRecord, Journal, ProcessChange, ProcessRecord, RequestRecord, StepChange,
    StepRecord, Text,
};

use crate::profile::{Fault, Stage};

pub const STOPPED: &str = "kubefault stopped the command, which was still running";
const CHANGES_NAMED: usize = 3;

/// Such as "create secrets db-*: made db-x7k2p, but the client got no reply".
pub fn request(request: &RequestRecord<Text>) -> String {
    let mut text = format!("{} ", request.verb);
    if request.resource.is_empty() {
        text += &request.path;
    } else {
        text += &request.resource;
    }
    if !request.subresource.is_empty() {
        text += &format!("/{}", request.subresource);
    }
    if !request.object_name().is_empty() {
        text += &format!(" {}", request.object_name());
    }
    if !request.changes.is_empty() {
        text += &format!(" ({})", changes(&request.changes));
    }
    format!("{text}: {}", answer(request))
}

/// An event is recorded as it reaches the rules, and a fault that fires on it then may keep it back.
pub fn event(event: &EventRecord<Text>, journal: &Journal) -> String {
    let from = journal
        .firings
        .partition_point(|firing| firing.record.t < event.t);
    let at_once = journal.firings[from..]
        .iter()
        .take_while(|firing| firing.record.t == event.t);
    let own = at_once
        .filter(|it| it.record.at == Stage::Event && it.record.request == Some(event.request));
    let mut fate = "a watch delivered";
    for fault in own.flat_map(|firing| firing.faults.iter()) {
        if matches!(fault, Fault::Hold(_) | Fault::Delay(_) | Fault::Stall) {
            fate = "the fault held back";
        } else if matches!(fault, Fault::Drop | Fault::Expire) {
            fate = "the fault dropped";
        }
    }
    format!("{fate} {} {} {}", event.event, event.resource, event.name)
}

pub fn process(process: &ProcessRecord) -> String {
    match (process.what, process.status) {
        (ProcessChange::Started, _) if process.generation > 1 => "the command started again".into(),
        (ProcessChange::Started, _) => "the command started".into(),
        (ProcessChange::Exited, Some(status)) => format!("the command exited {status}"),
        (ProcessChange::Exited, None) => "the command exited".into(),
        (ProcessChange::Killed, _) => "the command was killed".into(),
    }
}

pub fn step(step: &StepRecord) -> String {
    match step.what {
        StepChange::Began => format!("step \"{}\" began", step.name),
        StepChange::Settled => format!("step \"{}\" settled", step.name),
    }
}

fn changes(paths: &[Text]) -> String {
    let mut named: Vec<&str> = paths
        .iter()
        .take(CHANGES_NAMED)
        .map(|path| &**path)
        .collect();
    if paths.len() > CHANGES_NAMED {
        named.push("…");
    }
    named.join(", ")
}

fn answer(request: &RequestRecord<Text>) -> String {
    let told = match request.status {
        Some(status) if request.ended_by == EndedBy::Upstream => format!("{status}, broken off"),
        Some(status) => status.to_string(),
        None => "no reply".into(),
    };
    let was_told_yes = matches!(request.status, Some(200..300));
    let is_lost_reply = request.operation().is_write() && request.applied() && !was_told_yes;
    let generated_name = match &request.created {
        Some(name) if **name != *request.object_name() => Some(name),
        _ => None,
    };
    match generated_name {
        Some(name) if is_lost_reply => format!("made {name}, but the client got {told}"),
        Some(name) => format!("{told}, made {name}"),
        None if is_lost_reply => format!("applied, but the client got {told}"),
        None if request.applied() && request.changed == Some(false) => format!("{told}, no change"),
        None if request.cached => format!("{told}, from the cache"),
        None => told,
    }
}
