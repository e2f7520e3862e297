//! The options for controllers and the oracle, and `kubefault settle`.

use std::path::PathBuf;
use std::time::Duration;

use super::CommandResult;
use crate::base::text;
use crate::observe::{
    self, Always, ControllerSpec, DEFAULT_PATIENCE, DEFAULT_SETTLE_TIME, ObserveSpec,
};
use crate::oracle::Ignore;
use crate::run::{Cluster, Workload};

/// Once a one-shot command has ended, only the sandbox's own controllers can heal anything.
const ONE_SHOT_PATIENCE: Duration = Duration::from_secs(10);

/// The command that this is flattened into must have a `lifetime`, for `--for`.
#[derive(clap::Args)]
#[command(next_help_heading = "Controllers")]
#[group(conflicts_with = "envtest")]
pub struct ControllerArgs {
    /// CMD is a controller: create this manifest, update it to each later one, delete it and more (repeatable)
    #[arg(
        long = "sample",
        value_name = "PATH",
        group = "steps",
        conflicts_with = "lifetime"
    )]
    samples: Vec<PathBuf>,
    /// CMD is a controller: this shell command takes the steps, and ends each with `kubefault settle`
    #[arg(long, value_name = "CMD", group = "steps", conflicts_with = "lifetime")]
    scenario: Option<String>,
    /// A shell command whose output counts as state, for what is kept outside the cluster
    #[arg(long, value_name = "CMD")]
    observe: Option<String>,
    /// Leave objects or fields out of the comparison (repeatable)
    #[arg(long, value_name = "KIND[/NAME][:PATH]")]
    ignore: Vec<Ignore>,
    /// An expression about objects by their kinds that must hold at every revision: 'size(Secret) <= 1' (repeatable)
    #[arg(long, value_name = "CEL")]
    always: Vec<Always>,
    #[arg(long, value_name = "D", value_parser = text::parse_duration,
        help = with_default("How long a state that differs may take to heal; 10s if CMD is no controller", DEFAULT_PATIENCE))]
    patience: Option<Duration>,
    #[arg(long, value_name = "D", value_parser = parse_settle_time,
        help = with_default("The longest pause that the controller makes in its work", DEFAULT_SETTLE_TIME))]
    settle_time: Option<Duration>,
}

#[derive(clap::Args)]
pub struct SettleArgs {
    /// What findings call the step that this ends [default: step-N]
    name: Option<String>,
}

impl ControllerArgs {
    /// The oracle observes a one-shot command only if one of these options was given.
    pub fn workload(self) -> Workload {
        let is_observed = self.observe.is_some()
            || !self.ignore.is_empty()
            || !self.always.is_empty()
            || self.patience.is_some()
            || self.settle_time.is_some();
        let is_controller = self.is_controller();
        let observe = ObserveSpec {
            ignore: self.ignore,
            always: self.always,
            observe_command: self.observe,
            patience: self.patience.unwrap_or(DEFAULT_PATIENCE),
            settle_time: self.settle_time.unwrap_or(DEFAULT_SETTLE_TIME),
        };
        if is_controller {
            let controller = ControllerSpec {
                samples: self.samples,
                scenario: self.scenario,
            };
            Workload::Controller(controller, observe)
        } else if is_observed {
            Workload::Observed(observe)
        } else {
            Workload::OneShot
        }
    }

    /// The same for runs that are compared with each other, which in a sandbox are always observed.
    pub fn workload_for_comparing(mut self, cluster: &Cluster) -> Workload {
        if !self.is_controller() && cluster.sandbox().is_some() {
            self.patience.get_or_insert(ONE_SHOT_PATIENCE);
        }
        self.workload()
    }

    fn is_controller(&self) -> bool {
        !self.samples.is_empty() || self.scenario.is_some()
    }
}

pub fn settle(args: &SettleArgs) -> CommandResult {
    observe::settle(args.name.as_deref())?;
    Ok(0)
}

fn with_default(help: &str, default: Duration) -> String {
    format!("{help} [default: {}]", text::duration(default))
}

fn parse_settle_time(given: &str) -> Result<Duration, String> {
    let time = text::parse_duration(given)?;
    if time.is_zero() {
        return Err("with no time to settle, every step would end before it began".to_owned());
    }
    Ok(time)
}
