//! What the control API, the commands and the Rust API steer.
//!
//! Every switch comes through here, so that a replay can put the recorded profile in its place.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, OnceLock};

use super::discovery::resolve_names;
use super::judgement::{self, EpochChoice, History, LiveReport};
use super::status::{ProxyStatus, RuleStatus, Stopped};
use crate::base::text::printable;
use crate::base::{file, lock};
use crate::journal::{EndRecord, Record};
use crate::profile::{self, Fault, Profile, Recipe};
use crate::proxy::ProxyHandle;
use crate::schedule::EpochSpec;

/// Puts a sandbox back to its baseline, and blocks until it has.
pub type ResetHook =
    Arc<dyn Fn() -> Result<(), Box<dyn std::error::Error + Send + Sync>> + Send + Sync>;

/// Whom a proxy works for, which decides the faults that it can carry out.
#[derive(Clone, Copy, PartialEq)]
pub enum ProxyOwner {
    /// Whichever clients come.
    Anyone,
    /// The test that started it, and that it ends with.
    Parent,
    /// One command that kubefault started, which is then the author of every switch.
    Command,
}

pub struct Switchboard {
    proxy: ProxyHandle,
    address: SocketAddr,
    kubeconfig: PathBuf,
    direct_kubeconfig: Option<PathBuf>,
    owner: ProxyOwner,
    reset: Option<ResetHook>,
    recorded: Option<Mutex<VecDeque<EpochSpec>>>,
    journal: Option<PathBuf>,
    strict: bool,
    history: Mutex<History>,
    /// What `--strict` fails on, which is worked out at most once after the proxy has stopped.
    failures: OnceLock<Vec<String>>,
    ended: Once,
}

pub struct BoardSetup {
    pub address: SocketAddr,
    pub kubeconfig: PathBuf,
    /// The kubeconfig that leads past the proxy. Under `--envtest` there is no one cluster.
    pub direct_kubeconfig: Option<PathBuf>,
    pub owner: ProxyOwner,
    pub reset: Option<ResetHook>,
    /// In a replay, the epochs still to come.
    pub recorded: Option<VecDeque<EpochSpec>>,
    /// A journal of the proxy's that can be read back.
    pub journal: Option<PathBuf>,
    /// Whether every stop is judged as under `--strict`.
    pub strict: bool,
    /// It holds the warnings about the first profile.
    pub history: History,
}

impl Switchboard {
    pub fn new(proxy: ProxyHandle, setup: BoardSetup) -> Self {
        Self {
            proxy,
            address: setup.address,
            kubeconfig: setup.kubeconfig,
            direct_kubeconfig: setup.direct_kubeconfig,
            owner: setup.owner,
            reset: setup.reset,
            recorded: setup.recorded.map(Mutex::new),
            journal: setup.journal,
            strict: setup.strict,
            history: Mutex::new(setup.history),
            failures: OnceLock::new(),
            ended: Once::new(),
        }
    }

    pub fn proxy(&self) -> &ProxyHandle {
        &self.proxy
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The kubeconfig that leads through the proxy.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    pub fn status(&self) -> ProxyStatus {
        let plan = self.proxy.plan();
        let traffic = self.proxy.traffic();
        let rules = plan.tallies().map(|(rule, matches, firings)| RuleStatus {
            name: rule.name.clone(),
            at: rule.at,
            fault: Fault::describe(&rule.faults),
            matches,
            firings,
        });
        ProxyStatus {
            profile: plan.label.clone(),
            seed: plan.seed,
            epoch: plan.epoch,
            mode: self.proxy.mode(),
            listen: self.address.to_string(),
            upstream: self.proxy.upstream_url().to_string(),
            kubeconfig: self.kubeconfig.display().to_string(),
            pid: std::process::id(),
            open_connections: traffic.open_connections,
            connections: traffic.connections,
            requests: traffic.requests,
            rules: rules.collect(),
        }
    }

    /// Loads a recipe and switches to it. If it does not load, the old profile stays.
    pub fn apply(&self, recipe: &Recipe) -> Result<(), profile::Error> {
        let profile = recipe.compose(self.proxy.mode())?;
        self.switch(recipe.label(), profile)
    }

    pub fn switch(&self, label: String, mut profile: Profile) -> Result<(), profile::Error> {
        if self.recorded.is_some() {
            self.replay_next();
            return Ok(());
        }
        self.owner.check(&profile)?;
        for warning in &profile.warnings {
            tracing::warn!("{}", printable(warning));
        }
        if let Some(kubeconfig) = &self.direct_kubeconfig {
            resolve_names(&mut profile, kubeconfig);
        }
        let mut history = lock(&self.history);
        let old_plan = self.proxy.plan();
        history.note_warnings(&profile, old_plan.epoch + 1);
        self.proxy.switch(EpochSpec {
            label,
            profile,
            pins: None,
            by_command: self.owner == ProxyOwner::Command,
        });
        if self.journal.is_none() {
            history.note_matches(&old_plan);
        }
        Ok(())
    }

    /// Switches to the next recorded epoch. Past the end of the recording, nothing fires.
    pub fn replay_next(&self) {
        let Some(recorded) = &self.recorded else {
            return;
        };
        let next = lock(recorded).pop_front();
        self.proxy.switch(next.unwrap_or(EpochSpec {
            label: "none".into(),
            by_command: true,
            ..EpochSpec::default()
        }));
    }

    pub fn history(&self) -> History {
        lock(&self.history).clone()
    }

    pub(super) fn reset_hook(&self) -> Option<ResetHook> {
        self.reset.clone()
    }

    pub(super) fn report(&self, epochs: &EpochChoice) -> Result<LiveReport, judgement::Error> {
        let journal = self.journal.as_ref().ok_or(judgement::Error::NoJournal)?;
        LiveReport::read(journal, &self.proxy, &self.history(), epochs)
    }

    /// Stops the proxy, and judges it if either it or the caller is `strict`.
    pub fn stop(&self, strict: bool) -> Stopped {
        let exits = self.owner != ProxyOwner::Command;
        if exits {
            // The verdicts need to know when the journal ends. A failure to write it is judged below.
            _ = self.end(EndRecord::default());
        } else {
            self.proxy.stop();
        }
        let mut failures = Vec::new();
        if strict || self.strict {
            failures = self.failures.get_or_init(|| self.strict_failures()).clone();
        }
        Stopped { exits, failures }
    }

    fn strict_failures(&self) -> Vec<String> {
        match self.report(&EpochChoice::default()) {
            Ok(report) => report.strict,
            Err(judgement::Error::NoJournal) => self.history().failures_by_counting(&self.proxy),
            Err(cause) => vec![cause.to_string()],
        }
    }

    /// Stops the proxy and, the first time, writes the journal's last record.
    pub fn end(&self, how: EndRecord) -> Result<(), file::Error> {
        self.ended.call_once(|| {
            self.proxy.stop();
            self.proxy
                .record(|t, epoch| Record::End(EndRecord { t, epoch, ..how }));
        });
        self.proxy.flush_journal()
    }
}

impl ProxyOwner {
    /// Refuses a profile that has a fault for which the proxy lacks the means.
    pub fn check(self, profile: &Profile) -> Result<(), profile::Error> {
        match self {
            Self::Anyone => {
                profile.check_lacks(|fault| matches!(fault, Fault::Kill | Fault::Conflict(_)))?
            }
            Self::Parent => profile.check_lacks(|fault| *fault == Fault::Kill)?,
            Self::Command => return Ok(()),
        }
        profile.check_needs_no_scenario()
    }
}
