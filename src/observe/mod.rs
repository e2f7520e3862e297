//! Observes the cluster during a run, and takes a controller through a scenario.
//!
//! The `monitor` follows the cluster (`view`), the proxy and the controller (`process`), and keeps the
//! `pulse`, from which `rest` decides when a step is over. The [`Observer`] then takes a checkpoint
//! for the oracle. The steps come from `samples`, or from the user's `script`.

mod error;
mod host;
mod monitor;
mod observer;
mod outside;
mod process;
mod pulse;
mod rest;
mod samples;
mod script;
mod spec;
mod view;

use self::observer::Next;
use self::samples::Samples;
use crate::oracle::Observation;

pub use self::error::Error;
pub use self::host::Host;
pub use self::observer::Observer;
pub use self::script::settle;
pub use self::spec::{ControllerSpec, DEFAULT_PATIENCE, DEFAULT_SETTLE_TIME, ObserveSpec};

/// How a controller's scenario went.
pub struct Played {
    pub observation: Observation,
    /// The exit status of the user's scenario. That of samples is 0.
    pub status: u8,
}

/// Starts the controller, takes it through its scenario up to the first step that differs from the
/// reference, and stops it.
pub fn play(
    host: &dyn Host,
    controller: &ControllerSpec,
    observe: &ObserveSpec,
) -> Result<Played, Error> {
    let samples = Samples::read(&controller.samples)?;
    let mut observer = Observer::of_controller(host, observe)?;
    let mut status = 0;
    if observer.start_controller()? == Next::GoOn {
        match &controller.scenario {
            Some(command) => status = script::play(command, &mut observer)?,
            None => samples.play(&mut observer)?,
        }
    }
    let observation = observer.finish()?;
    Ok(Played {
        observation,
        status,
    })
}
