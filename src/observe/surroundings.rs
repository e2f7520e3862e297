//! All that an observer senses and steers. Time passes only in [`Surroundings::tick`], so a test can
//! play a whole run with no cluster and no clock.

use super::error::Error;
use super::pause::Moment;
use super::pulse::Tick;
use crate::journal::StepRecord;
use crate::oracle::{Breach, Ledger};
use crate::schedule::Step;

pub trait Surroundings {
    /// Waits a moment, and says what has happened.
    fn tick(&mut self) -> Result<Tick, Error>;

    /// Returns once the apiserver has sent the events that it had left.
    fn catch_up(&mut self) -> Result<(), Error>;

    fn ledger(&self) -> &Ledger;

    fn ledger_mut(&mut self) -> &mut Ledger;

    /// What the command prints, which is state outside the cluster.
    fn look_outside(&self, command: &str) -> Result<String, Error>;

    /// Tells the rules which step it is.
    fn begin_step(&mut self, step: &Step);

    /// Journals the record, at the present time.
    fn record(&mut self, record: StepRecord);

    fn may_fire_in(&self, step: &Step) -> bool;

    /// Whether a fault is keeping events from the controller.
    fn is_holding(&self) -> bool;

    fn release_holds(&mut self);

    /// Whether a request is waiting for a later step to begin.
    fn is_overlap_due(&self) -> bool {
        false
    }

    /// The expressions of `--always` that have stopped holding since the last call.
    fn take_breaches(&mut self) -> Result<Vec<Breach>, Error> {
        Ok(Vec::new())
    }

    /// Waits for the user, if the run was asked to at such a moment. No time passes meanwhile.
    fn pause(&mut self, _moment: Moment) {}
}
