//! The parts of one trial: `--before`, the command, `--check`, and perhaps the command again.
//!
//! Each part is a kubefault process of its own, so trials share nothing.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::clusters::Clusters;
use super::interface::{Faults, Interrupted, Recording, Rerun, TrialSpec, Trials};
use super::launcher::Launcher;
use crate::base::scratch::Scratch;
use crate::base::{file, text};
use crate::observe::Guide;
use crate::oracle::Secrets;
use crate::run::{Cluster, CommandEnd, FaultSource, RunSpec, TimeLimit, Workload};
use crate::search::evidence::{Check, CommandRun, Evidence, KeptJournal, Mishap};
use crate::search::output;
use crate::search::spec::SearchSpec;

/// How long `--before` or `--check` may take.
const HOOK_LIMIT: Duration = Duration::from_secs(10 * 60);

/// Makes real runs of one command.
pub struct Runner {
    spec: SearchSpec,
    launcher: Launcher,
    clusters: Clusters,
    /// For requests, journals and raw output, which only the user may read.
    scratch: Scratch,
}

/// A trial that has a cluster.
struct TrialInProgress<'a> {
    runner: &'a Runner,
    trial: &'a TrialSpec,
    cluster: Cluster,
    /// Those that the search knew, and those that the parts so far have met.
    secrets: Secrets,
}

impl Runner {
    /// `notify` gets lines for the user.
    pub fn new(spec: SearchSpec, notify: fn(&str)) -> Result<Self, file::Error> {
        Ok(Self {
            clusters: Clusters::new(spec.run.cluster.clone(), notify),
            spec,
            launcher: Launcher::default(),
            scratch: Scratch::new()?,
        })
    }

    pub fn is_interrupted(&self) -> bool {
        self.launcher.is_interrupted()
    }

    fn record(&self, trial: &TrialSpec) -> Recording {
        let secrets = trial.guide.secrets.clone();
        let interruption = self.launcher.interruption();
        let mut lease = match self.clusters.lease(trial.freshness, interruption) {
            Ok(lease) => lease,
            Err(cause) => {
                let result = Err(Mishap::new(cause));
                return Recording { result, secrets };
            }
        };
        let mut in_progress = TrialInProgress {
            runner: self,
            trial,
            cluster: lease.cluster(),
            secrets,
        };
        let mut result = in_progress.gather();
        // What a command does when its control plane dies says nothing about the fault.
        if let Err(death) = lease.check_alive() {
            result = Err(Mishap::transient(format!("the sandbox died: {death}")));
        }
        Recording {
            result,
            secrets: in_progress.secrets,
        }
    }
}

impl Trials for Runner {
    fn run(&self, trial: &TrialSpec) -> Result<Recording, Interrupted> {
        if self.is_interrupted() {
            return Err(Interrupted);
        }
        let recording = self.record(trial);
        if self.is_interrupted() {
            return Err(Interrupted);
        }
        Ok(recording)
    }

    fn interrupt(&self) {
        self.launcher.interrupt();
    }

    fn has_seen_traffic(&self) -> bool {
        self.launcher.has_seen_traffic()
    }

    fn kubernetes(&self) -> Option<String> {
        self.clusters.version()
    }
}

impl TrialInProgress<'_> {
    fn gather(&mut self) -> Result<Evidence, Mishap> {
        let spec = &self.runner.spec;
        if let Some(script) = &spec.before {
            self.before(script)?;
        }
        let faults = self.fault_source().map_err(Mishap::new)?;
        let mut run = self.command(faults, self.trial.guide.clone())?;
        if run.end.passed() {
            run.check = self.check()?;
        }
        let is_due = match self.trial.rerun {
            Rerun::Never => false,
            Rerun::AfterFailure => matches!(run.end, CommandEnd::Exited(1..)),
            Rerun::AfterPass => run.end.passed(),
        };
        if !is_due {
            return Ok(Evidence { run, rerun: None });
        }

        let guide = Guide {
            continues: run.observation.clone(),
            ..self.trial.guide.clone()
        };
        let mut rerun = self.command(FaultSource::default(), guide)?;
        if !run.end.passed() {
            rerun.check = self.check()?;
        }
        let rerun = Some(rerun);
        Ok(Evidence { run, rerun })
    }

    fn before(&mut self, script: &str) -> Result<(), Mishap> {
        let run = self.hook("--before", script)?;
        if run.end.passed() {
            return Ok(());
        }
        let ending = format!("exit {}", run.end.status());
        // A value must be hidden before its line is cut to length.
        let output = self.secrets.hide(&run.output);
        let failure = output::with_reason(ending, &output);
        Err(mishap_in(run, format!("--before failed with {failure}")))
    }

    fn check(&mut self) -> Result<Option<Check>, Mishap> {
        let Some(script) = &self.runner.spec.check else {
            return Ok(None);
        };
        let run = self.hook("--check", script)?;
        Ok(Some(Check {
            status: run.end.status(),
            output: run.output,
        }))
    }

    /// A hook that does not end has given no answer, so it is no evidence against the command.
    fn hook(&mut self, flag: &str, script: &str) -> Result<CommandRun, Mishap> {
        let spec = RunSpec {
            command: ["sh", "-c", script].map(OsString::from).into(),
            proxy: self.runner.spec.run.proxy.clone(),
            limit: Some(TimeLimit::Timeout(HOOK_LIMIT)),
            ..RunSpec::default()
        };
        let run = self.launch(spec, Guide::default())?;
        if let CommandEnd::TimedOut(_) = run.end {
            let time = text::seconds(run.seconds);
            let reason = format!("{flag} was still running after {time}");
            return Err(mishap_in(run, reason));
        }
        Ok(run)
    }

    fn command(&mut self, faults: FaultSource, guide: Guide) -> Result<CommandRun, Mishap> {
        let common = &self.runner.spec.run;
        let mut spec = RunSpec {
            faults,
            limit: common.limit.or(self.trial.limit.map(TimeLimit::Timeout)),
            ..common.clone()
        };
        if let Workload::Observed(observe) | Workload::Controller(_, observe) = &mut spec.workload
            && let Some(patience) = self.trial.patience
        {
            observe.patience = observe.patience.min(patience);
        }
        self.launch(spec, guide)
    }

    fn launch(&mut self, mut spec: RunSpec, mut guide: Guide) -> Result<CommandRun, Mishap> {
        spec.cluster = self.cluster.clone();
        guide.secrets = self.secrets.clone();
        let Runner {
            launcher, scratch, ..
        } = self.runner;
        let began = Instant::now();
        let launched = launcher.run(spec, guide, self.trial.number, scratch.path());
        let launched = launched.map_err(Mishap::new)?;
        self.secrets.absorb(&launched.reply.secrets);
        let may_hold_secrets = launched.reply.may_lack_secrets;
        match launched.reply.result {
            Ok(ended) => Ok(CommandRun {
                end: ended.end,
                seconds: began.elapsed().as_secs_f64(),
                journal: KeptJournal::try_from(launched.journal).map_err(Mishap::new)?,
                output: launched.output,
                may_hold_secrets,
                line_times: launched.line_times,
                observation: ended.observation.map(Arc::new),
                survey: ended.survey,
                check: None,
            }),
            Err(reason) => Err(Mishap {
                output: launched.output,
                may_hold_secrets,
                journal: launched.journal,
                ..Mishap::new(reason)
            }),
        }
    }

    fn fault_source(&self) -> Result<FaultSource, file::Error> {
        Ok(match &self.trial.faults {
            Faults::None => FaultSource::default(),
            Faults::Profile(text) => FaultSource::of_profile(&self.save("yaml", text)?),
            Faults::Replay(text) => FaultSource::Replay(self.save("replay", text)?),
            Faults::Given(source) => source.clone(),
        })
    }

    fn save(&self, extension: &str, text: &str) -> Result<PathBuf, file::Error> {
        let name = format!("{}.{extension}", self.trial.number);
        let path = self.runner.scratch.path().join(name);
        file::write_private(&path, text)?;
        Ok(path)
    }
}

fn mishap_in(run: CommandRun, reason: String) -> Mishap {
    Mishap {
        output: run.output,
        may_hold_secrets: run.may_hold_secrets,
        journal: run.journal.text().into(),
        ..Mishap::new(reason)
    }
}
