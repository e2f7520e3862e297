//! What every run of a search has in common, and the shell line that makes one of them again.

use std::time::Duration;

use super::censor::Censor;
use crate::base::{redact, text};
use crate::run::{Cluster, FaultSource, RunSpec, TimeLimit, Workload};

#[derive(Clone, Default)]
pub struct SearchSpec {
    /// Each run adds its faults, and perhaps a time limit.
    pub run: RunSpec,
    /// A shell command to run before each, with no faults.
    pub before: Option<String>,
    /// A shell command that must pass after each.
    pub check: Option<String>,
}

impl SearchSpec {
    pub fn in_sandbox(&self) -> bool {
        self.run.cluster.sandbox().is_some()
    }

    /// Whether a failed command can be run again, and judged by where that leads.
    pub fn can_rerun(&self) -> bool {
        self.in_sandbox() && self.run.workload.controller().is_none()
    }

    /// Whether its reference runs are long, and may well be able to run side by side.
    pub fn gains_by_company(&self) -> bool {
        self.in_sandbox() && self.run.workload.controller().is_some() && !self.shares_ports()
    }

    /// Whether `--deploy` is known to give every run this machine's ports.
    pub fn shares_ports(&self) -> bool {
        let deploy = self.run.cluster.sandbox().and_then(|it| it.deploy.as_ref());
        deploy.is_some_and(|it| it.why_ports_are_shared().is_some())
    }

    /// Whether each run has a cluster, a network and a `/tmp` of its own, and nothing outside them to observe.
    pub fn keeps_runs_apart(&self) -> bool {
        let deploy = self.run.cluster.sandbox().and_then(|it| it.deploy.as_ref());
        let observe = self.run.workload.observe();
        deploy.is_some_and(|it| it.why_ports_are_shared().is_none())
            && observe.is_none_or(|it| it.observe_command.is_none())
    }

    /// The command, with any credential in it redacted.
    pub fn command_line(&self, censor: &Censor) -> String {
        let words = self.run.command.iter().map(|word| word.to_string_lossy());
        let hidden = words.map(|word| censor.hide(&word));
        text::shell_line(redact::words(hidden))
    }

    /// The hooks that were given, each after its flag.
    pub fn hooks(&self) -> Vec<(&'static str, &str)> {
        let mut hooks = Vec::new();
        hooks.extend(self.before.as_deref().map(|script| ("--before", script)));
        hooks.extend(self.check.as_deref().map(|script| ("--check", script)));
        hooks
    }

    /// The line that fails for as long as `faults` do harm. `hung_after` is for a run that would not end.
    pub fn repeat_line(
        &self,
        faults: FaultSource,
        hung_after: Option<Duration>,
        censor: &Censor,
    ) -> String {
        let mut run = RunSpec {
            faults,
            limit: self.run.limit.or(hung_after.map(TimeLimit::Timeout)),
            ..self.run.clone()
        };
        let mut commands = Vec::new();
        if run.workload.observe().is_some() {
            // A sandbox lasts only as long as one kubefault command, so the hooks go inside it.
            let mut flags = vec!["--compare".to_owned()];
            for (flag, script) in self.hooks() {
                flags.push(flag.into());
                flags.push(script.into());
            }
            commands.push(run.to_words(flags));
        } else {
            run.must_fire = true;
            commands.extend(self.before.as_deref().map(shell));
            commands.push(run.to_words(Vec::new()));
            commands.extend(self.check.as_deref().map(shell));
        }
        redact::command_line(&commands, |word| censor.hide(word))
    }

    /// The line for a command that fails in a sandbox, and gets there when it is run again.
    /// `--compare` would let that pass.
    pub fn failing_line(&self, faults: FaultSource, censor: &Censor) -> String {
        let mut run = RunSpec {
            faults,
            workload: Workload::OneShot,
            must_fire: true,
            ..self.run.clone()
        };
        // For a single run, `--before` is one more part of the sandbox's set-up.
        if let (Cluster::Sandbox(sandbox), Some(before)) = (&mut run.cluster, &self.before) {
            sandbox.setup = Some(match &sandbox.setup {
                Some(setup) => format!("({setup}\n) && ({before}\n)"),
                None => before.clone(),
            });
        }
        redact::command_line(&[run.to_words(Vec::new())], |word| censor.hide(word))
    }
}

fn shell(script: &str) -> Vec<String> {
    ["sh", "-c", script].map(String::from).into()
}
