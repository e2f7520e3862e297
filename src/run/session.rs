//! The owner of one run, from its start to its exit status.

use super::earlier_journal::EarlierJournal;
use super::error::Error;
use super::observed::{self, Ended};
use super::outcome::{CommandEnd, RunOutcome};
use super::rig::{JOURNAL, Rig};
use super::rival;
use super::script::{self, Script};
use super::spec::{Cluster, LeasedSandbox, RunSpec};
use super::supervisor::Supervisor;
use crate::base::{file, process};
use crate::container::APISERVER_NAME;
use crate::control::ProxyOwner;
use crate::envtest::Suites;
use crate::instance::{Dir, Launch, Prepared};
use crate::journal::{self, EndRecord, Journal};
use crate::observe::Guide;
use crate::oracle::{Ignore, Observation, Reference, StepEnd};
use crate::proxy::ProxyHandle;
use crate::sandbox::Sandbox;

/// Fields are dropped in order, so the proxy ends before the sandbox does.
pub struct Session {
    rig: Rig,
    recording: Option<Journal>,
    earlier_journal: Option<EarlierJournal>,
    /// The sandbox, if this run started it.
    sandbox: Option<Sandbox>,
}

impl Session {
    /// Loads the faults and starts the proxy. The command is not started yet.
    pub fn start(mut spec: RunSpec) -> Result<Self, Error> {
        let script = Script::load(&mut spec)?;
        process::raise_file_limit();
        let mut sandbox = None;
        let mut leased = None;
        match &spec.cluster {
            Cluster::Given => {}
            Cluster::Envtest => spec.proxy.envtest = true,
            Cluster::Leased(lease) => leased = Some(lease.clone()),
            Cluster::Sandbox(wanted) => {
                let started = Sandbox::start(wanted, &|note| tracing::warn!("{note}"))?;
                leased = Some(LeasedSandbox::of(&started));
                sandbox = Some(started);
            }
        }
        if let Some(leased) = &leased {
            spec.proxy.kubeconfig = Some(leased.kubeconfig.clone());
            spec.proxy.san.push(APISERVER_NAME.into());
        }
        // This may wait long for the upstream. Nothing would be left on disk, so a signal may simply end us.
        let prepared = Prepared::new(spec.proxy.clone())?;

        let supervisor = Supervisor::new()?;
        let dir = Dir::temporary()?;
        let earlier_journal = match &spec.proxy.journal {
            Some(path) => EarlierJournal::save(path, dir.path())?,
            None => None,
        };
        let instance = prepared.start(Launch {
            recorded: script.later,
            owner: ProxyOwner::Command,
            executable: Some(std::env::current_exe()?),
            own_journal: Some(dir.path().join(JOURNAL)),
            ..Launch::new(dir, script.first)
        })?;
        instance.proxy().on_kill(supervisor.kill_hook());
        let mut suites = None;
        if let Cluster::Envtest = spec.cluster {
            let dir = instance.dir().path();
            suites = Some(Suites::start(instance.proxy(), dir, rival::install)?);
        } else {
            rival::install(instance.proxy(), instance.dir().direct_kubeconfig(), &[])?;
        }
        if let Some(recording) = &script.recording {
            script::schedule_switches(recording, instance.board());
        }
        Ok(Self {
            rig: Rig {
                spec,
                supervisor,
                suites,
                instance,
                sandbox: leased,
            },
            recording: script.recording,
            earlier_journal,
            sandbox,
        })
    }

    /// The warnings about its profiles.
    pub fn warnings(&self) -> Vec<String> {
        self.rig.instance.board().history().warnings().to_vec()
    }

    /// Runs the command, stops the proxy, and says whether what was asked of the run held.
    pub fn run(mut self) -> Result<RunOutcome, Error> {
        let ended = self.play(&Guide::default())?;
        let instance = &self.rig.instance;
        let journal = instance.dir().path().join(JOURNAL);
        let strict = self.rig.spec.strict;
        let mut outcome = RunOutcome::judge(ended.end, &journal, self.recording.as_ref(), strict)?;
        if strict {
            let failures = instance.board().history().warning_failures();
            outcome.unmet.extend(failures);
        }
        if let (Some(observation), Some(spec)) =
            (ended.observation, self.rig.spec.workload.observe())
        {
            outcome.unmet.extend(troubles(observation, &spec.ignore));
        }
        Ok(outcome)
    }

    /// Runs the command, and stops the proxy.
    pub(super) fn play(&mut self, guide: &Guide) -> Result<Ended, Error> {
        match observed::run(&self.rig, guide) {
            Ok(ended) => {
                self.finish(ended.end)?;
                Ok(ended)
            }
            Err(cause) => {
                self.abandon()?;
                Err(cause)
            }
        }
    }

    pub(super) fn proxy(&self) -> &ProxyHandle {
        self.rig.instance.proxy()
    }

    /// Ends a run that failed. If it recorded no traffic, the journal that it replaced is put back.
    fn abandon(&mut self) -> Result<(), file::Error> {
        self.rig.supervisor.stop_all();
        // The caller has a more telling error than any from this.
        _ = self.rig.instance.end(EndRecord::default());
        match self.earlier_journal.take() {
            Some(earlier) if self.proxy().traffic().connections == 0 => earlier.restore(),
            _ => Ok(()),
        }
    }

    fn finish(&self, end: CommandEnd) -> Result<(), Error> {
        let rig = &self.rig;
        rig.supervisor.stop_all();
        if let Some(suites) = &rig.suites {
            suites.note_what_was_untested();
        }
        let mut record = end.to_record();
        record.must_fire = rig.spec.must_fire;
        if let Some(began) = rig.supervisor.stop_began() {
            let time = self.proxy().now().saturating_sub(began.elapsed());
            record.stop_began = Some(journal::seconds(time));
        }
        if let Err(source) = rig.instance.end(record) {
            let status = end.status();
            return Err(Error::JournalCutShort { status, source });
        }
        if let Some(sandbox) = &self.sandbox {
            // If the control plane died, the command's status says nothing about the command.
            sandbox.check_alive()?;
        }
        Ok(())
    }
}

/// A sentence for each thing that is wrong with a run by any measure, and needs no reference to tell.
fn troubles(observation: Observation, ignore: &[Ignore]) -> Vec<String> {
    let mut sentences = Vec::new();
    let mut troubles = Reference::learn(std::slice::from_ref(&observation), ignore)
        .troubles()
        .to_vec();
    if troubles.is_empty() {
        // An edit is held to earlier steps of its own run.
        troubles = Reference::learn(&[], ignore).differences(&observation);
    }
    for trouble in troubles {
        sentences.push(format!("{}: {}", trouble.kind.word(), trouble.sentence));
    }
    for checkpoint in &observation.checkpoints {
        if let StepEnd::NeverSettled(awaited) = &checkpoint.end {
            let step = &checkpoint.step;
            sentences.push(format!(
                "step {step:?} never settled: it was still waiting for {awaited}"
            ));
        }
    }
    sentences
}
