//! Observes the cluster during a run, and takes a controller through a scenario.
//!
//! The `monitor` follows the cluster (`view`), the proxy and the controller (`process`). The `waiter`
//! keeps the `pulse` of all that, from which `rest` decides when a step is over. The [`Observer`] then
//! puts a checkpoint in its `logbook`. A `player` takes the steps of `samples` or of another course.
//! The user's `script` takes its own.

mod advice;
mod always;
mod belongings;
mod cascade_steps;
mod census;
mod clean_up;
mod connecting;
mod creations;
mod edit_steps;
mod error;
mod failover;
mod guide;
mod host;
mod lease;
mod logbook;
mod monitor;
mod observer;
mod outside;
mod pause;
mod player;
mod pod_steps;
mod process;
mod progress;
mod pulse;
mod rest;
mod rules;
mod samples;
mod script;
mod spec;
mod surroundings;
mod survey;
#[cfg(test)]
mod tests;
mod view;
mod waiter;

use std::path::PathBuf;

use self::belongings::Belongings;
use self::monitor::Monitor;
use self::observer::Next;
use self::player::Player;
use self::process::Controller;
use self::rest::Waits;
use self::samples::Samples;
use self::surroundings::Surroundings;
use self::view::View;
use crate::cluster::Client;
use crate::course::{Course, Survey};
use crate::sandbox::HeldJobs;

pub use self::advice::port_advice;
pub use self::always::Always;
pub use self::error::Error;
pub use self::guide::Guide;
pub use self::host::{Ending, Host};
pub use self::observer::{Observed, Observer};
pub use self::pause::{Moment, Pause, Paused, is_stopped};
pub use self::script::settle;
pub use self::spec::{ControllerSpec, DEFAULT_PATIENCE, DEFAULT_SETTLE_TIME, ObserveSpec};

/// Starts the controller, takes it through its scenario up to the first step that differs from the
/// reference runs, and stops it.
pub fn play(
    host: &dyn Host,
    controller: &ControllerSpec,
    spec: &ObserveSpec,
    guide: &Guide,
) -> Result<Observed, Error> {
    let steps = host.proxy().plan().profile.steps.clone();
    let course = steps.as_ref().map(Course::read).transpose()?;
    if course.is_some() && (controller.scenario.is_some() || !host.is_sandbox()) {
        return Err(Error::CourseWithoutSandbox);
    }
    match &controller.scenario {
        Some(command) => play_script(host, command, spec, guide),
        None => play_samples(host, &controller.samples, course.as_ref(), spec, guide),
    }
}

impl<'a> Observer<Monitor<'a>> {
    /// Takes the cluster as it is now for the start of a one-shot command's run.
    pub fn of_one_shot(
        host: &'a dyn Host,
        spec: &ObserveSpec,
        guide: &Guide,
    ) -> Result<Self, Error> {
        let view = View::open(host, connect(host)?, spec, guide)?;
        let mut monitor = Monitor::of_one_shot(host, view).pausing(guide.pause.clone());
        if guide.continues.is_none() {
            monitor.pause(Moment::BeforeCommand);
        }
        Ok(Self::new(monitor, spec, Waits::of_one_shot(spec), guide))
    }

    fn of_controller(
        host: &'a dyn Host,
        client: Client,
        spec: &ObserveSpec,
        guide: &Guide,
    ) -> Result<Self, Error> {
        let view = View::open(host, client.clone(), spec, guide)?;
        let is_proven = !guide.references.is_empty();
        let controller = Controller::new(host, client, spec.settle_time, is_proven);
        let monitor = Monitor::of_controller(host, view, controller).pausing(guide.pause.clone());
        Ok(Self::new(monitor, spec, Waits::of_controller(spec), guide))
    }
}

fn play_script(
    host: &dyn Host,
    command: &str,
    spec: &ObserveSpec,
    guide: &Guide,
) -> Result<Observed, Error> {
    if guide.references.is_empty() {
        script::check_rules(&host.proxy().plan().profile.rules)?;
    }
    let mut observer = Observer::of_controller(host, connect(host)?, spec, guide)?;
    let status = match observer.start_controller()? {
        Next::GoOn => script::play(host, command, &mut observer)?,
        Next::Stop => 0,
    };
    if let (0, Some(steps)) = (status, observer.all_steps()) {
        rules::note_stray_rules(host, steps);
    }
    Ok(observer.finish(status))
}

fn play_samples(
    host: &dyn Host,
    paths: &[PathBuf],
    course: Option<&Course>,
    spec: &ObserveSpec,
    guide: &Guide,
) -> Result<Observed, Error> {
    let samples = Samples::read(paths)?;
    let client = connect(host)?;
    let mut belongings = Belongings::new(client.clone(), host.is_sandbox());
    for manifest in samples.manifests() {
        belongings.check_name(manifest)?;
    }
    if host.is_sandbox() {
        samples.make_namespaces(&client)?;
    }
    let mut observer = Observer::of_controller(host, client, spec, guide)?;
    let played = take_steps(
        &mut Player::new(host, &mut observer, &mut belongings),
        &samples,
        course,
    );
    host.hold_jobs(HeldJobs::None);
    if let (Ok(_), Some(steps)) = (&played, observer.all_steps()) {
        rules::note_stray_rules(host, steps);
    }
    let creations = observer.surroundings().creations();
    let observed = observer.finish(0);
    clean_up::clean_up(host, belongings, &creations);
    Ok(Observed {
        survey: played?,
        ..observed
    })
}

fn take_steps(
    player: &mut Player,
    samples: &Samples,
    course: Option<&Course>,
) -> Result<Option<Survey>, Error> {
    if player.observer.start_controller()? == Next::Stop {
        return Ok(None);
    }
    let first = samples.first();
    match course {
        None => samples.play(player)?,
        Some(Course::Edit(edit)) => edit_steps::edit(player, first, edit)?,
        Some(Course::Rollback(edit)) => edit_steps::rollback(player, first, edit)?,
        Some(Course::EditAndUndo(edit)) => edit_steps::edit_and_undo(player, first, edit)?,
        Some(Course::Pods) => pod_steps::play(player, first)?,
        Some(Course::Cascade(cascade)) => cascade_steps::play(player, first, *cascade)?,
        Some(Course::Survey(wishes)) => return survey::take(player, samples, wishes).map(Some),
    }
    Ok(None)
}

fn connect(host: &dyn Host) -> Result<Client, Error> {
    Ok(Client::from_kubeconfig(&host.direct_kubeconfig())?)
}
