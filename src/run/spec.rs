//! Everything that describes a run, as plain data.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{file, invocation, redact, text};
use crate::instance::Settings;
use crate::observe::{ControllerSpec, DEFAULT_PATIENCE, DEFAULT_SETTLE_TIME, ObserveSpec};
use crate::profile::{Mode, Recipe};
use crate::sandbox::SandboxSpec;

/// A spec holds little more than a command line, which the kernel limits to a few MiB.
const FILE_LIMIT_MIB: u64 = 64;

/// A search writes one of these to a file for each trial, so every field reaches the trial.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunSpec {
    pub command: Vec<OsString>,
    pub faults: FaultSource,
    pub proxy: Settings,
    pub limit: Option<TimeLimit>,
    /// Whether a run in which no fault fired has failed.
    pub must_fire: bool,
    /// Whether a run that tested nothing has failed.
    pub strict: bool,
    /// If given, the run starts a cluster of its own, in place of the one that `proxy` names.
    pub sandbox: Option<SandboxSpec>,
    /// If given, the command is a controller, which runs for as long as this scenario does.
    pub controller: Option<ControllerSpec>,
    /// If given, the oracle observes the cluster. A controller's run is observed in any case.
    pub observe: Option<ObserveSpec>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum FaultSource {
    /// Profiles and rules, with a seed to decide when they fire.
    Recipe(#[serde(with = "RecipeFields")] Recipe),
    /// Exactly the faults in this journal.
    Replay(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TimeLimit {
    /// A command that is still running after this long has hung.
    Timeout(Duration),
    /// The command is not meant to end. It is stopped after this long, and has then passed.
    For(Duration),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Recipe")]
struct RecipeFields {
    profiles: Vec<String>,
    rules: Vec<String>,
    seed: Option<u64>,
    probability: Option<f64>,
}

impl RunSpec {
    pub fn read(path: &Path) -> Result<Self, file::Error> {
        let json = file::read(path, FILE_LIMIT_MIB)?;
        serde_json::from_slice(&json).map_err(|cause| file::Error::Read(path.into(), cause.into()))
    }

    /// The file is private, since the command may hold a credential.
    pub fn write(&self, path: &Path) -> Result<(), file::Error> {
        let json = serde_json::to_vec(self)
            .map_err(|cause| file::Error::Write(path.into(), cause.into()))?;
        file::write_private(path, json)
    }

    /// The shell line that makes this run again, with any credential in it redacted.
    pub fn to_command_line(&self) -> String {
        format!(
            "{} {}",
            invocation::name(),
            text::shell_line(redact::words(self.to_arguments()))
        )
    }

    /// The arguments of the `kubefault` command that makes this run again.
    pub fn to_arguments(&self) -> Vec<String> {
        // There is no `..` in these patterns, so a new field does not compile until it has a flag.
        let Self {
            command,
            faults,
            proxy,
            limit,
            must_fire,
            strict,
            sandbox,
            controller,
            observe,
        } = self;
        let mut line = Arguments::default();
        line.faults(faults);
        line.proxy(proxy);
        if let Some(sandbox) = sandbox {
            line.sandbox(sandbox);
        }
        if let Some(ControllerSpec { samples, scenario }) = controller {
            line.paths("--sample", samples);
            line.values("--scenario", scenario);
        }
        if let Some(observe) = observe {
            line.observe(observe, controller.is_some());
        }
        match *limit {
            Some(TimeLimit::Timeout(time)) => line.value("--timeout", text::duration(time)),
            Some(TimeLimit::For(time)) => line.value("--for", text::duration(time)),
            None => {}
        }
        line.switch("--must-fire", *must_fire);
        line.switch("--strict", *strict);
        line.word("--");
        for word in command {
            line.word(word.to_string_lossy());
        }
        line.0
    }
}

impl Default for FaultSource {
    fn default() -> Self {
        Self::Recipe(Recipe::default())
    }
}

impl TimeLimit {
    pub fn duration(self) -> Duration {
        match self {
            Self::Timeout(duration) | Self::For(duration) => duration,
        }
    }
}

#[derive(Default)]
struct Arguments(Vec<String>);

impl Arguments {
    fn faults(&mut self, faults: &FaultSource) {
        match faults {
            FaultSource::Replay(journal) => {
                self.word("replay");
                self.word(journal.to_string_lossy());
            }
            FaultSource::Recipe(Recipe {
                profiles,
                rules,
                seed,
                probability,
            }) => {
                self.word("run");
                self.values("--seed", seed);
                self.values("-p", profiles);
                self.values("--rule", rules);
                self.values("--probability", probability);
            }
        }
    }

    fn proxy(&mut self, settings: &Settings) {
        let Settings {
            mode,
            envtest,
            kubeconfig,
            context,
            upstream,
            upstream_ca,
            wait_for_upstream,
            no_probe,
            listen,
            advertise,
            san,
            ca_cert,
            ca_key,
            service_account,
            via_connect,
            write_kubeconfig,
            journal,
            metrics_listen,
        } = settings;
        if *mode != Mode::default() {
            self.value("--mode", mode.name());
        }
        self.switch("--envtest", *envtest);
        self.paths("--kubeconfig", kubeconfig);
        self.values("--context", context);
        self.values("--upstream", upstream);
        self.paths("--upstream-ca", upstream_ca);
        self.values("--wait-for-upstream", wait_for_upstream.map(text::duration));
        self.switch("--no-probe", *no_probe);
        self.values("--listen", listen);
        self.values("--advertise", advertise);
        self.values("--san", san);
        self.paths("--ca-cert", ca_cert);
        self.paths("--ca-key", ca_key);
        self.switch("--service-account", *service_account);
        self.switch("--via-connect", *via_connect);
        self.paths("--write-kubeconfig", write_kubeconfig);
        self.paths("--journal", journal);
        self.values("--metrics-listen", metrics_listen);
    }

    fn sandbox(&mut self, spec: &SandboxSpec) {
        let SandboxSpec {
            apply,
            setup,
            without_controllers,
            assets,
            offline,
            mirror: _,
            webhook_port,
        } = spec;
        self.word("--sandbox");
        self.paths("--apply", apply);
        self.values("--setup", setup);
        self.values("--without-controllers", without_controllers);
        self.paths("--assets", assets);
        self.switch("--offline", *offline);
        self.values("--webhook-port", webhook_port);
    }

    fn observe(&mut self, spec: &ObserveSpec, is_controller: bool) {
        // The three files are a search's own, and are gone when it ends.
        let ObserveSpec {
            write_to: _,
            reference: _,
            continues: _,
            ignore,
            observe_command,
            patience,
            settle_time,
        } = spec;
        self.values("--observe", observe_command);
        self.values("--ignore", ignore);
        // A one-shot command has another default, so its patience is always spelled out.
        if *patience != DEFAULT_PATIENCE || !is_controller {
            self.value("--patience", text::duration(*patience));
        }
        if *settle_time != DEFAULT_SETTLE_TIME {
            self.value("--settle-time", text::duration(*settle_time));
        }
    }

    fn word(&mut self, word: impl Into<String>) {
        self.0.push(word.into());
    }

    fn switch(&mut self, flag: &str, is_on: bool) {
        if is_on {
            self.word(flag);
        }
    }

    fn value(&mut self, flag: &str, value: impl ToString) {
        let value = value.to_string();
        if value.starts_with('-') {
            // As a word of its own, it would be read as another flag.
            self.word(format!("{flag}={value}"));
        } else {
            self.word(flag);
            self.word(value);
        }
    }

    /// Gives the flag once for each value in a list or an `Option`.
    fn values(&mut self, flag: &str, values: impl IntoIterator<Item = impl ToString>) {
        for value in values {
            self.value(flag, value);
        }
    }

    fn paths<'a>(&mut self, flag: &str, paths: impl IntoIterator<Item = &'a PathBuf>) {
        self.values(flag, paths.into_iter().map(|path| path.display()));
    }
}
