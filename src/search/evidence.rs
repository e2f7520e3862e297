//! What happened in a run. It holds facts and no verdict, so it can be saved and judged again.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::line_times::LineTimes;
use super::output;
use crate::base::redact;
use crate::course::{CREATE, Survey};
use crate::journal::{self, Journal, Reader};
use crate::oracle::{Checkpoint, Ignore, Observation, Secrets};
use crate::run::CommandEnd;

const WITHHELD: &str =
    "kubefault: the rest is left out, since the proxy could not see which Secrets the command read";

#[derive(Clone, Serialize, Deserialize)]
pub struct Evidence {
    pub run: CommandRun,
    /// The command once more, with no faults, on what `run` left in a sandbox.
    pub rerun: Option<CommandRun>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CommandRun {
    pub end: CommandEnd,
    pub seconds: f64,
    pub journal: KeptJournal,
    pub output: String,
    /// Whether a Secret may have passed whose value is not known, and so cannot be taken out.
    #[serde(skip)]
    pub may_hold_secrets: bool,
    #[serde(default)]
    pub line_times: LineTimes,
    /// What the oracle saw, if it was watching. It can take megabytes, so trials share a reference run's.
    pub observation: Option<Arc<Observation>>,
    /// What the run was made to find out, if it was a survey. The plan keeps what matters of it.
    #[serde(skip)]
    pub survey: Option<Survey>,
    /// What `--check` did afterwards, if it was run.
    pub check: Option<Check>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Check {
    pub status: u8,
    pub output: String,
}

/// A run that kubefault could not make, or could not follow to its end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mishap {
    pub reason: String,
    /// What had been printed by then.
    pub output: String,
    #[serde(skip)]
    pub may_hold_secrets: bool,
    /// As much of the journal as had been written. It may be empty.
    pub journal: String,
    /// Whether it is known to be no fault of the command's or the user's, and unlikely to happen again.
    pub is_transient: bool,
}

/// The runs with no faults, with all else that is needed to hold a trial against them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct References {
    pub runs: Vec<Evidence>,
    pub ignore: Vec<Ignore>,
    pub is_controller: bool,
}

/// A journal that has been read, and that is saved as the text that it was read from.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct KeptJournal {
    text: String,
    records: Journal,
}

impl Evidence {
    /// Everything that was printed, in order.
    pub fn log(&self) -> String {
        let mut log = self.run.log();
        if let Some(rerun) = &self.rerun {
            log += "kubefault: running the command once more, with no faults\n";
            log += &rerun.log();
        }
        log
    }

    /// Takes the values of Secrets out. Returns whether there were any.
    pub fn hide(&mut self, secrets: &Secrets) -> bool {
        let mut had_any = false;
        for observation in self.runs_mut().flat_map(|run| &mut run.observation) {
            had_any |= Arc::make_mut(observation).redact(secrets);
        }
        for output in self.outputs_mut() {
            let hidden = secrets.hide(output);
            had_any |= hidden != *output;
            *output = hidden;
        }
        had_any
    }

    /// Takes out of the output whatever looks like a credential. That is slow on a long log, so
    /// it is done only to evidence that is about to be saved.
    pub fn redact_output(&mut self) {
        let may_hold_secrets = self.runs_mut().any(|run| run.may_hold_secrets);
        for output in self.outputs_mut() {
            *output = shareable(output, may_hold_secrets);
        }
    }

    /// Leaves the last whole lines of each output that fit in `bytes`.
    pub fn shorten_output(&mut self, bytes: usize) {
        for output in self.outputs_mut() {
            if output.len() <= bytes {
                continue;
            }
            let start = output.ceil_char_boundary(output.len() - bytes);
            let (_, whole_lines) = output[start..].split_once('\n').unwrap_or_default();
            *output = whole_lines.to_owned();
        }
    }

    fn runs_mut(&mut self) -> impl Iterator<Item = &mut CommandRun> {
        std::iter::once(&mut self.run).chain(&mut self.rerun)
    }

    fn outputs_mut(&mut self) -> Vec<&mut String> {
        let mut outputs = Vec::new();
        for run in self.runs_mut() {
            outputs.push(&mut run.output);
            if let Some(check) = &mut run.check {
                outputs.push(&mut check.output);
            }
        }
        outputs
    }
}

impl CommandRun {
    fn log(&self) -> String {
        let check = self.check.as_ref().map_or("", |check| &check.output);
        format!("{}{check}", self.output)
    }
}

impl Mishap {
    pub fn new(reason: impl ToString) -> Self {
        Self {
            reason: reason.to_string(),
            ..Self::default()
        }
    }

    pub fn transient(reason: String) -> Self {
        Self {
            is_transient: true,
            ..Self::new(reason)
        }
    }

    pub fn shareable_output(&self) -> String {
        shareable(&self.output, self.may_hold_secrets)
    }

    /// Takes out the values of Secrets, and whatever looks like a credential.
    pub fn hide(&mut self, secrets: &Secrets) {
        self.reason = redact::text(&secrets.hide(&self.reason));
        self.output = redact::log(&secrets.hide(&self.output));
    }
}

impl References {
    /// Takes the values of Secrets out. Returns whether there were any.
    pub fn hide(&mut self, secrets: &Secrets) -> bool {
        let mut had_any = false;
        for evidence in &mut self.runs {
            had_any |= evidence.hide(secrets);
        }
        had_any
    }

    /// Whether the command is a controller that did nothing in any step of the first run.
    pub fn is_idle_controller(&self) -> bool {
        let Some(observation) = self
            .runs
            .first()
            .and_then(|first| first.run.observation.as_ref())
        else {
            return false;
        };
        let did_work = |step: &Checkpoint| step.wrote || !step.snapshot.outside.is_empty();
        self.is_controller && !observation.checkpoints.iter().any(did_work)
    }

    /// Whether creating the first sample leads to any pod.
    pub fn has_pods(&self) -> bool {
        let observations = self.runs.iter().flat_map(|it| &it.run.observation);
        let mut steps = observations.flat_map(|it| &it.checkpoints);
        steps.any(|step| {
            let mut objects = step.snapshot.objects.iter();
            step.step == CREATE && objects.any(|it| it.id.is_core("Pod") && it.initial.is_none())
        })
    }

    pub fn journals(&self) -> Vec<&Journal> {
        self.runs.iter().map(|each| &*each.run.journal).collect()
    }

    /// None at all if the oracle was not watching.
    pub fn observations(&self) -> Vec<Arc<Observation>> {
        let runs = self.runs.iter();
        runs.filter_map(|each| each.run.observation.clone())
            .collect()
    }
}

impl KeptJournal {
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl Deref for KeptJournal {
    type Target = Journal;

    fn deref(&self) -> &Journal {
        &self.records
    }
}

impl TryFrom<String> for KeptJournal {
    type Error = journal::Error;

    fn try_from(text: String) -> Result<Self, journal::Error> {
        let reader = Reader::new("the run's journal".as_ref(), text.as_bytes());
        let records = Journal::whole(reader)?;
        Ok(Self { text, records })
    }
}

impl Serialize for KeptJournal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

/// Of output that may hold an unknown Secret, only the line that a result quotes is kept.
fn shareable(text: &str, may_hold_secrets: bool) -> String {
    if !may_hold_secrets || text.is_empty() {
        return redact::log(text);
    }
    format!("{WITHHELD}\n{}\n", output::reason(text))
}
