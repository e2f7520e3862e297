//! Which resource version the cluster had reached at each time, as far as the proxy has seen.
//! All the resources of one apiserver share etcd's one sequence of versions.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use crate::base::lock;
use crate::schedule::Step;

/// Versions seen within this time of each other make one sample.
const RESOLUTION: Duration = Duration::from_millis(10);
/// At the finest resolution this is five minutes, which is as long as etcd keeps the past.
const MAX_SAMPLES: usize = 30_000;
const MAX_STEPS: usize = 1024;

#[derive(Default)]
pub struct VersionHistory(Mutex<VersionTimeline>);

/// How a version came to be seen.
#[derive(Clone, Copy, PartialEq)]
pub enum VersionEvidence {
    /// A write or an event that has just made it.
    Change,
    /// A list, a bookmark or an existing object, which may be of any age.
    State,
}

#[derive(Default)]
struct VersionTimeline {
    /// Both the times and the versions rise.
    samples: VecDeque<Sample>,
    /// The last is the current one.
    steps: VecDeque<StepStart>,
}

struct Sample {
    /// When the first of its versions was seen.
    time: Duration,
    /// The highest of them.
    version: u64,
}

struct StepStart {
    step: Step,
    /// The highest version seen before the step began.
    before: u64,
    first_change: Option<u64>,
}

impl VersionHistory {
    /// Notes a version. One that is not a number is ignored.
    pub fn note(&self, version: &str, evidence: VersionEvidence, time: Duration) {
        let Ok(version @ 1..) = version.parse::<u64>() else {
            return;
        };
        let mut timeline = lock(&self.0);
        // Watches race each other, so the first change to be seen need not be the first one made.
        if evidence == VersionEvidence::Change
            && let Some(step) = timeline.steps.back_mut()
            && version > step.before
            && step.first_change.is_none_or(|first| version < first)
        {
            step.first_change = Some(version);
        }
        timeline.add_sample(version, time);
    }

    pub fn begin_step(&self, step: &Step) {
        let mut timeline = lock(&self.0);
        if timeline.steps.len() == MAX_STEPS {
            timeline.steps.pop_front();
        }
        let before = timeline.samples.back().map_or(0, |last| last.version);
        timeline.steps.push_back(StepStart {
            step: step.clone(),
            before,
            first_change: None,
        });
    }

    /// The highest version that had been seen by `time`, or else the oldest that is known.
    pub fn version_at(&self, time: Duration) -> Option<u64> {
        let samples = &lock(&self.0).samples;
        let seen = samples.partition_point(|sample| sample.time <= time);
        Some(samples.get(seen.saturating_sub(1))?.version)
    }

    /// When the cluster was first seen to have reached `version`.
    pub fn time_of(&self, version: u64) -> Option<Duration> {
        let samples = &lock(&self.0).samples;
        let lower = samples.partition_point(|sample| sample.version < version);
        Some(samples.get(lower)?.time)
    }

    /// The version made by the first change in the latest step of this name.
    pub fn first_change_in(&self, step: &str) -> Option<u64> {
        let steps = &lock(&self.0).steps;
        let start = steps.iter().rfind(|each| each.step.is_called(step))?;
        start.first_change
    }
}

impl VersionTimeline {
    fn add_sample(&mut self, version: u64, time: Duration) {
        if let Some(last) = self.samples.back_mut() {
            if version <= last.version {
                return;
            }
            if time < last.time + RESOLUTION {
                last.version = version;
                return;
            }
        }
        if self.samples.len() == MAX_SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back(Sample { time, version });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_versions_lead_to_each_other() {
        let second = Duration::from_secs;
        let history = VersionHistory::default();
        assert_eq!(history.version_at(second(1)), None);
        for (version, time) in [("10", 2), ("20", 4), ("15", 5), ("x", 6)] {
            history.note(version, VersionEvidence::State, second(time));
        }
        let versions = [1, 3, 4, 9].map(|time| history.version_at(second(time)).unwrap());
        assert_eq!(versions, [10, 10, 20, 20]);
        assert_eq!(history.time_of(15), Some(second(4)));
        assert_eq!(history.time_of(21), None);
    }

    #[test]
    fn the_first_change_of_a_step_is_its_lowest_new_version() {
        let history = VersionHistory::default();
        let note = |version, evidence| history.note(version, evidence, Duration::ZERO);
        note("10", VersionEvidence::State);
        history.begin_step(&Step::numbered(2, Some("delete")));
        note("9", VersionEvidence::Change);
        note("11", VersionEvidence::State);
        assert_eq!(history.first_change_in("delete"), None);
        note("14", VersionEvidence::Change);
        note("13", VersionEvidence::Change);
        history.begin_step(&Step::named("create"));
        assert_eq!(history.first_change_in("delete"), Some(13));
        assert_eq!(history.first_change_in("step-2"), Some(13));
    }
}
