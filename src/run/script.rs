//! The profiles that a run goes through, and when.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::replay;
use super::spec::{Cluster, FaultSource, RunSpec};
use crate::control::Switchboard;
use crate::journal::{self, Journal};
use crate::profile::{self, Mode, Recipe};
use crate::schedule::EpochSpec;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Profile(#[from] profile::Error),
    #[error(transparent)]
    Journal(#[from] journal::Error),
    #[error("--journal would overwrite the journal being replayed; choose another path")]
    OverwritesRecording,
    #[error("this journal was recorded in terminate mode; leave out --mode")]
    WrongMode,
    #[error("this journal was recorded with --envtest; add that")]
    NeedsEnvtest,
    #[error("this journal was recorded without --envtest; leave that out")]
    NotOfEnvtest,
}

pub struct Script {
    pub first: EpochSpec,
    /// For a replay, the epochs after the first.
    pub later: Option<VecDeque<EpochSpec>>,
    /// For a replay, the journal that it follows.
    pub recording: Option<Journal>,
}

impl Script {
    /// Loads the faults of `spec`, and amends it to suit a recording.
    pub fn load(spec: &mut RunSpec) -> Result<Self, Error> {
        let script = match spec.faults.clone() {
            FaultSource::Recipe(recipe) => Self::of_recipe(&recipe, spec.proxy.mode)?,
            FaultSource::Replay(path) => Self::of_recording(&path, spec)?,
        };
        if spec.workload.controller().is_none() {
            script.first.profile.check_needs_no_scenario()?;
        }
        Ok(script)
    }

    fn of_recipe(recipe: &Recipe, mode: Mode) -> Result<Self, Error> {
        let first = EpochSpec {
            label: recipe.label(),
            profile: recipe.compose(mode)?,
            ..EpochSpec::default()
        };
        Ok(Self {
            first,
            later: None,
            recording: None,
        })
    }

    fn of_recording(path: &Path, spec: &mut RunSpec) -> Result<Self, Error> {
        let recording = Journal::read(path)?;
        if let Some(output) = &spec.proxy.journal
            && crate::base::file::same(output, path)
        {
            return Err(Error::OverwritesRecording);
        }
        adopt_settings(spec, &recording)?;
        let mut epochs = replay::epochs(&recording);
        Ok(Self {
            first: epochs.pop_front().unwrap_or_default(),
            later: Some(epochs),
            recording: Some(recording),
        })
    }
}

/// Takes from a journal the settings that its faults depend on.
pub fn adopt_settings(spec: &mut RunSpec, recording: &Journal) -> Result<(), Error> {
    let is_envtest = matches!(spec.cluster, Cluster::Envtest);
    let settings = &mut spec.proxy;
    let start = recording.start();
    if settings.mode == Mode::Passthrough && start.mode != Mode::Passthrough {
        return Err(Error::WrongMode);
    }
    if start.envtest && !is_envtest {
        return Err(Error::NeedsEnvtest);
    }
    if is_envtest && !start.envtest {
        return Err(Error::NotOfEnvtest);
    }
    settings.mode = start.mode;
    settings.via_connect |= start.via_connect;
    Ok(())
}

/// Makes, each at its time, the recorded switches that the command will not make itself.
pub fn schedule_switches(recording: &Journal, board: &Arc<Switchboard>) {
    let mut later: Vec<Duration> = Vec::new();
    for time in replay::timed_switches(recording) {
        if time.is_zero() {
            // This one must be in effect before the command starts.
            board.replay_next();
        } else {
            later.push(time);
        }
    }
    if later.is_empty() {
        return;
    }
    let board = board.clone();
    std::thread::spawn(move || {
        for time in later {
            std::thread::sleep(time.saturating_sub(board.proxy().now()));
            board.replay_next();
        }
    });
}
