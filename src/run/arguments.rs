//! Writes a run's description as the command line that makes the run again.

use std::path::PathBuf;

use super::spec::{Cluster, FaultSource, RunSpec, TimeLimit, Workload};
use crate::base::{invocation, text};
use crate::deploy::{DeploySpec, Network};
use crate::instance::Settings;
use crate::observe::{ControllerSpec, DEFAULT_PATIENCE, DEFAULT_SETTLE_TIME, ObserveSpec};
use crate::profile::{Mode, Recipe};
use crate::sandbox::SandboxSpec;

impl RunSpec {
    /// The words of the command that makes this run again, with `flags` after the subcommand. They
    /// may hold credentials.
    pub fn to_words(&self, flags: Vec<String>) -> Vec<String> {
        let mut arguments = self.to_arguments();
        arguments.splice(1..1, flags);
        let program = invocation::name().split(' ').map(String::from);
        program.chain(arguments).collect()
    }

    /// The arguments of that command.
    pub fn to_arguments(&self) -> Vec<String> {
        let mut words = match &self.faults {
            FaultSource::Recipe(_) => vec!["run".into()],
            FaultSource::Replay(journal) => vec!["replay".into(), journal.to_string_lossy().into()],
        };
        for (flag, value) in self.options() {
            match value {
                None => words.push(flag.into()),
                // As a word of its own, it would be read as another flag.
                Some(value) if value.starts_with('-') => words.push(format!("{flag}={value}")),
                Some(value) => words.extend([flag.into(), value]),
            }
        }
        words.push("--".into());
        words.extend(self.command.iter().map(|it| it.to_string_lossy().into()));
        words
    }

    /// Each flag, with its value if it takes one.
    pub fn options(&self) -> Vec<(&'static str, Option<String>)> {
        // There is no `..` in these patterns, so a new field does not compile until it has a flag.
        let Self {
            command: _,
            faults,
            proxy,
            cluster,
            workload,
            limit,
            must_fire,
            strict,
        } = self;
        let mut line = Arguments::default();
        if let FaultSource::Recipe(recipe) = faults {
            line.recipe(recipe);
        }
        line.proxy(proxy);
        match cluster {
            // A lease lasts no longer than its search, so no command line can name one.
            Cluster::Given | Cluster::Leased(_) => {}
            Cluster::Envtest => line.switch("--envtest", true),
            Cluster::Sandbox(sandbox) => line.sandbox(sandbox),
        }
        match workload {
            Workload::OneShot => {}
            Workload::Observed(observe) => line.observe(observe, false),
            Workload::Controller(ControllerSpec { samples, scenario }, observe) => {
                line.paths("--sample", samples);
                line.values("--scenario", scenario);
                line.observe(observe, true);
            }
        }
        match *limit {
            Some(TimeLimit::Timeout(time)) => line.value("--timeout", text::duration(time)),
            Some(TimeLimit::For(time)) => line.value("--for", text::duration(time)),
            None => {}
        }
        line.switch("--must-fire", *must_fire);
        line.switch("--strict", *strict);
        line.0
    }
}

#[derive(Default)]
struct Arguments(Vec<(&'static str, Option<String>)>);

impl Arguments {
    fn recipe(&mut self, recipe: &Recipe) {
        let Recipe {
            profiles,
            rules,
            seed,
            probability,
        } = recipe;
        self.values("--seed", seed);
        self.values("-p", profiles);
        self.values("--rule", rules);
        self.values("--probability", probability);
    }

    fn proxy(&mut self, settings: &Settings) {
        let Settings {
            mode,
            envtest: _,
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
            deploy,
            apply,
            setup,
            without_controllers,
            assets,
            offline,
            mirror: _,
            webhook_port,
        } = spec;
        self.switch("--sandbox", true);
        if let Some(deploy) = deploy {
            self.deploy(deploy);
        }
        self.paths("--apply", apply);
        self.values("--setup", setup);
        self.values("--without-controllers", without_controllers);
        self.paths("--assets", assets);
        self.switch("--offline", *offline);
        self.values("--webhook-port", webhook_port);
    }

    fn deploy(&mut self, spec: &DeploySpec) {
        let DeploySpec {
            path,
            values,
            container,
            replicas,
            companions,
            network,
        } = spec;
        self.paths("--deploy", [path]);
        self.paths("--values", values);
        self.values("--container", container);
        self.values("--replicas", replicas);
        self.values("--companion", companions);
        if *network == Network::Host {
            self.value("--network", "host");
        }
    }

    fn observe(&mut self, spec: &ObserveSpec, is_controller: bool) {
        let ObserveSpec {
            ignore,
            always,
            observe_command,
            patience,
            settle_time,
        } = spec;
        self.values("--observe", observe_command);
        self.values("--ignore", ignore);
        self.values("--always", always);
        // A one-shot command has another default, so its patience is always spelled out.
        if *patience != DEFAULT_PATIENCE || !is_controller {
            self.value("--patience", text::duration(*patience));
        }
        if *settle_time != DEFAULT_SETTLE_TIME {
            self.value("--settle-time", text::duration(*settle_time));
        }
    }

    fn switch(&mut self, flag: &'static str, is_on: bool) {
        if is_on {
            self.0.push((flag, None));
        }
    }

    fn value(&mut self, flag: &'static str, value: impl ToString) {
        self.0.push((flag, Some(value.to_string())));
    }

    /// Gives the flag once for each value in a list or an `Option`.
    fn values(&mut self, flag: &'static str, values: impl IntoIterator<Item = impl ToString>) {
        for value in values {
            self.value(flag, value);
        }
    }

    fn paths<'a>(&mut self, flag: &'static str, paths: impl IntoIterator<Item = &'a PathBuf>) {
        self.values(flag, paths.into_iter().map(|path| path.display()));
    }
}
