//! The data of one run's timeline, which both pages draw.

use serde::Serialize;

use super::shell::shown;
use super::table::Table;
use crate::journal::{
    ConnectionRecord, EndedBy, EventRecord, Journal, ProcessChange, RequestRecord, Text,
};
use crate::report::narration;
use crate::report::run::Report;
use crate::report::verdict::{Outcome, Verdict};

#[derive(Serialize)]
pub struct Timeline {
    duration: f64,
    requests: Table,
    connections: Table,
    events: Table,
    verdicts: Table,
    markers: Vec<Marker>,
}

/// The lane of a request or an event, when lanes are by object.
#[derive(Serialize)]
struct ObjectLane<'a> {
    /// Empty for a path that names no resource.
    resource: &'a str,
    group: &'a str,
    namespace: &'a str,
    /// Empty for a whole collection.
    object: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RequestRow<'a> {
    id: u64,
    conn: u64,
    start: f64,
    end: f64,
    #[serde(flatten)]
    place: ObjectLane<'a>,
    text: String,
    path: &'a str,
    user_agent: &'a str,
    ended_by: EndedBy,
    at_stop: bool,
    is_write: bool,
    is_endless: bool,
    is_real_error: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ConnectionRow<'a> {
    id: u64,
    start: f64,
    end: f64,
    alpn: &'a str,
    process: Option<&'a str>,
    ended_by: EndedBy,
    is_real_error: bool,
}

#[derive(Serialize)]
struct EventRow<'a> {
    t: f64,
    /// The id of the watch that carried it.
    request: u64,
    #[serde(flatten)]
    place: ObjectLane<'a>,
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct VerdictRow<'a> {
    t: f64,
    conn: Option<u64>,
    request: Option<u64>,
    first_retry: Option<u64>,
    rule: &'a str,
    fault: String,
    target: String,
    sentence: String,
    /// A class of page/style.css.
    tone: &'static str,
}

/// A moment that is marked across all lanes.
#[derive(Serialize)]
struct Marker {
    t: f64,
    kind: MarkerKind,
    label: String,
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum MarkerKind {
    Step,
    Restart,
}

impl Timeline {
    pub fn of(report: &Report, journal: &Journal) -> Self {
        // Bookmarks and errors are about no object.
        let events = journal.events.iter().filter(|event| !event.name.is_empty());
        Self {
            duration: report.duration,
            requests: journal.requests.iter().map(request_row).collect(),
            connections: journal.connections.iter().map(connection_row).collect(),
            events: events.map(|event| event_row(event, journal)).collect(),
            verdicts: report.verdicts.iter().map(verdict_row).collect(),
            markers: markers(journal),
        }
    }
}

fn request_row(request: &RequestRecord<Text>) -> RequestRow<'_> {
    let object = request.created.as_deref().unwrap_or(request.object_name());
    RequestRow {
        id: request.request,
        conn: request.conn,
        start: request.started,
        end: request.t,
        place: ObjectLane::new(
            &request.resource,
            &request.group,
            &request.namespace,
            object,
        ),
        text: narration::request(request),
        path: &request.path,
        user_agent: &request.user_agent,
        ended_by: request.ended_by,
        at_stop: request.at_stop,
        is_write: request.operation().is_write(),
        is_endless: request.operation().is_endless(),
        is_real_error: request.is_real_error(),
    }
}

fn connection_row(connection: &ConnectionRecord<Text>) -> ConnectionRow<'_> {
    ConnectionRow {
        id: connection.conn,
        start: connection.started,
        end: connection.t,
        alpn: &connection.alpn,
        process: connection.process.as_deref(),
        ended_by: connection.ended_by,
        is_real_error: connection.ended_by == EndedBy::Upstream && connection.bytes_out == 0,
    }
}

fn event_row<'a>(event: &'a EventRecord<Text>, journal: &Journal) -> EventRow<'a> {
    EventRow {
        t: event.t,
        request: event.request,
        place: ObjectLane::new(&event.resource, &event.group, &event.namespace, &event.name),
        text: narration::event(event, journal),
    }
}

fn verdict_row(verdict: &Verdict) -> VerdictRow<'_> {
    let tone = if verdict.is_trouble() {
        "bad"
    } else if verdict.outcome == Outcome::Unknown {
        "faint"
    } else {
        "good"
    };
    VerdictRow {
        t: verdict.t,
        conn: verdict.conn,
        request: verdict.request,
        first_retry: verdict.first_retry,
        rule: &verdict.rule,
        fault: format!("{} at {}", verdict.fault, verdict.at.name()),
        target: verdict.target(),
        sentence: verdict.sentence(),
        tone,
    }
}

impl<'a> ObjectLane<'a> {
    fn new(resource: &'a str, group: &'a str, namespace: &'a str, object: &'a str) -> Self {
        // A request for a namespace counts as being in it, but its create and its events do not.
        let namespace = if resource == "namespaces" {
            ""
        } else {
            namespace
        };
        Self {
            resource,
            group,
            namespace,
            object,
        }
    }
}

/// The switches, the beginnings of steps, and the ends and restarts of the command but its last end.
fn markers(journal: &Journal) -> Vec<Marker> {
    let mut markers = Vec::new();
    for epoch in journal.epochs.iter().skip(1) {
        let start = &epoch.start;
        markers.push(Marker {
            t: start.t,
            kind: MarkerKind::Step,
            label: format!("switch {}", start.epoch),
            text: shown(format!("the profile was switched to {}", start.label)),
        });
    }
    for step in journal.step_beginnings() {
        markers.push(Marker {
            t: step.t,
            kind: MarkerKind::Step,
            label: shown(&step.name),
            text: shown(narration::step(step)),
        });
    }
    let last_generation = journal
        .processes
        .iter()
        .map(|process| process.generation)
        .max();
    for process in &journal.processes {
        let will_restart = Some(process.generation) < last_generation;
        let label = match process.what {
            ProcessChange::Started if process.generation > 1 => "restarted",
            ProcessChange::Exited if will_restart => "exited",
            ProcessChange::Killed if will_restart => "killed",
            ProcessChange::Started | ProcessChange::Exited | ProcessChange::Killed => continue,
        };
        markers.push(Marker {
            t: process.t,
            kind: MarkerKind::Restart,
            label: label.into(),
            text: narration::process(process),
        });
    }
    if let Some(t) = journal
        .end
        .filter(|end| end.timed_out)
        .and_then(|end| end.stop_began)
    {
        markers.push(Marker {
            t,
            kind: MarkerKind::Step,
            label: "stopped".into(),
            text: narration::STOPPED.into(),
        });
    }
    markers.sort_by(|a, b| a.t.total_cmp(&b.t));
    markers
}
