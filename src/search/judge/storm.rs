//! Finds a request that a controller sends again and again with no back-off. It may well be a read,
//! which leaves no trace in the cluster.

use std::collections::{BTreeMap, BTreeSet};

use crate::journal::{Journal, StepChange};
use crate::schedule::CounterKey;

/// A storm is still going on as its step ends, and has been for this many seconds.
const WINDOW: f64 = 2.0;
/// That is three quarters of what client-go's usual limit of 20 a second lets through.
const FEWEST_REQUESTS: usize = 30;
/// A client that backs off has paused for longer than this by then.
const LONGEST_GAP: f64 = 0.3;
/// Until this many seconds after its last change, a controller may only be answering the events of that.
const CALM: f64 = 1.0;
/// A controller that polls this often with no faults is not blamed for polling faster.
const USUAL_POLLS: usize = 4;

pub struct Storm {
    /// Such as `get secrets`.
    pub request: String,
    pub step: String,
    pub per_second: usize,
}

/// What a run with no faults sends all the time.
pub fn polls(journal: &Journal) -> BTreeSet<String> {
    let windows = last_moments(journal).into_iter();
    let steady = windows.filter(|window| window.is_unbroken(USUAL_POLLS, WINDOW / 2.0));
    steady.map(|window| window.request).collect()
}

pub fn find(journal: &Journal, usual: &BTreeSet<String>) -> Option<Storm> {
    let mut windows = last_moments(journal).into_iter();
    let window = windows.find(|it| {
        !usual.contains(&it.request)
            && it.is_unbroken(FEWEST_REQUESTS, LONGEST_GAP)
            && !has_worked_just_before(it.end, journal)
    })?;
    Some(Storm {
        per_second: (window.times.len() as f64 / WINDOW) as usize,
        request: window.request,
        step: window.step,
    })
}

fn has_worked_just_before(time: f64, journal: &Journal) -> bool {
    journal.requests.iter().any(|request| {
        (time - CALM..time).contains(&request.started) && request.is_effective_work()
    })
}

/// The requests for one object at the end of one step.
struct Window {
    request: String,
    step: String,
    end: f64,
    /// When each began, counted from the start of the window.
    times: Vec<f64>,
}

impl Window {
    fn is_unbroken(&self, fewest: usize, longest_gap: f64) -> bool {
        let edges = [&[0.0][..], &self.times, &[WINDOW]].concat();
        self.times.len() >= fewest
            && edges
                .windows(2)
                .all(|pair| pair[1] - pair[0] <= longest_gap)
    }
}

fn last_moments(journal: &Journal) -> Vec<Window> {
    let mut windows = Vec::new();
    for step in journal
        .steps
        .iter()
        .filter(|it| it.what == StepChange::Settled)
    {
        let start = step.t - WINDOW;
        let mut times: BTreeMap<(String, &str), Vec<f64>> = BTreeMap::new();
        for request in &journal.requests {
            if (start..step.t).contains(&request.started) {
                let key = (
                    CounterKey::of_request(request).text(),
                    request.object_name(),
                );
                times.entry(key).or_default().push(request.started - start);
            }
        }
        for ((request, _), times) in times {
            windows.push(Window {
                request,
                step: step.name.clone(),
                end: step.t,
                times,
            });
        }
    }
    windows
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::journal::Reader;

    /// A step that ends at 10 s, with a read of one Secret at each of these times.
    fn journal(times: impl Iterator<Item = f64>, writes: &[Value]) -> Journal {
        let start = json!({"type": "start", "t": 0, "epoch": 0, "format": 1, "seed": 1, "mode": "terminate", "profile": {"rules": []}});
        let mut text = format!("{start}\n");
        for (time, id) in times.zip(1..) {
            let read = json!({"type": "request", "request": id, "started": time, "verb": "get", "resource": "secrets", "name": "a"});
            text += &format!("{read}\n");
        }
        for write in writes {
            text += &format!("{write}\n");
        }
        text += &format!(
            "{}\n",
            json!({"type": "step", "t": 10, "name": "create", "what": "settled"})
        );
        Journal::whole(Reader::new("j".as_ref(), text.as_bytes())).unwrap()
    }

    fn every(period: f64, until: f64) -> Journal {
        journal(times(period, until), &[])
    }

    fn times(period: f64, until: f64) -> impl Iterator<Item = f64> {
        let all = (0..).map(move |n| f64::from(n) * period);
        all.take_while(move |time| *time < until)
    }

    #[test]
    fn requests_that_go_with_a_controllers_changes_are_none() {
        for (started, resource, changed, is_storm) in [
            (9.8, "widgets", true, false),
            (8.5, "widgets", true, true),
            (9.8, "widgets", false, true),
            (9.8, "events", true, true),
        ] {
            let write = json!({"type": "request", "request": 9999, "started": started, "verb": "update", "resource": resource, "status": 200, "changed": changed});
            let journal = journal(times(0.02, 10.0), &[write]);
            let storm = find(&journal, &BTreeSet::new());
            assert_eq!(storm.is_some(), is_storm, "{resource} at {started}");
        }
    }

    #[test]
    fn reads_that_never_slow_down_are_a_storm_unless_the_controller_always_polls() {
        let storm = find(&every(0.02, 10.0), &BTreeSet::new()).unwrap();
        assert_eq!((&*storm.request, storm.per_second), ("get secrets", 50));
        assert!(find(&every(0.02, 10.0), &polls(&every(0.4, 10.0))).is_none());
    }

    #[test]
    fn a_burst_that_ends_or_a_slow_retry_is_none() {
        assert!(find(&every(0.01, 9.0), &BTreeSet::new()).is_none());
        assert!(find(&every(0.2, 10.0), &BTreeSet::new()).is_none());
    }
}
