//! Decides how often to run one planned trial, and what its runs together mean.

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

use serde::{Deserialize, Serialize};

use super::established::Established;
use crate::results::TrialOutcome;
use crate::search::judge::{Aim, Judgement, Symptom, finding_id};

/// How often a suspect may fail to repeat before it is flaky. One repeat makes it a finding.
const CONFIRMATIONS: usize = 2;
/// How often a run that kubefault could not make or judge is made again.
const RETRIES: usize = 1;

/// How many runs with no faults must lack a difference that shows only in a later step than its fault.
const CONTROLS: usize = 5;

/// Why a run is made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// The trial with little patience. That is enough to clear it, and otherwise only casts suspicion.
    Glance,
    Trial,
    /// The trial again, to see whether it goes wrong in the same way.
    Confirmation,
    /// With no faults. The program may have a race of its own. And outside a sandbox, a trial may
    /// leave something that breaks every later run.
    Control,
}

/// One run, as it was judged.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub purpose: Purpose,
    pub judgement: Judgement,
    pub met_its_fault: bool,
    /// Whether it took the steps of its reference runs, and no fault at all fired.
    pub is_undisturbed: bool,
    /// Whether the step of its fault ended as it should, and a later one did not.
    pub differs_later: bool,
    /// Whether all that went wrong in it has been accepted.
    pub is_known: bool,
}

pub struct Inquiry {
    aim: Aim,
    in_sandbox: bool,
    haste: Haste,
    sightings: Vec<Sighting>,
}

/// Whether a trial begins with a glance, and whether what that shows counts towards a finding.
#[derive(Clone, Copy, PartialEq)]
pub enum Haste {
    Allowed,
    /// The program is slow to heal, or the command is no controller.
    Pointless,
}

#[derive(Clone, Debug)]
pub struct Conclusion {
    pub outcome: TrialOutcome,
    /// Which of the runs it rests on, and what that one showed.
    pub run: usize,
    pub judgement: Judgement,
    /// For a finding.
    pub id: Option<String>,
    /// Whether that finding has been accepted.
    pub is_known: bool,
    /// `[k, n]`: it went the same way in k of n runs.
    pub repeated: Option<[u32; 2]>,
    /// Why what went wrong is not blamed on the fault.
    pub doubt: Option<String>,
    /// How the command now fails every time with no faults, so that no later trial can say anything.
    pub wreck: Option<String>,
}

impl Inquiry {
    pub fn new(aim: Aim, in_sandbox: bool, haste: Haste) -> Self {
        Self {
            aim,
            in_sandbox,
            haste,
            sightings: Vec::new(),
        }
    }

    pub fn add(&mut self, sighting: Sighting) {
        self.sightings.push(sighting);
    }

    /// The run to make next, or `None` once there is enough to conclude.
    pub fn next(&self, established: &Established) -> Option<Purpose> {
        let Some((_, first)) = self.first() else {
            return match self.haste {
                Haste::Allowed => Some(Purpose::Glance),
                Haste::Pointless => Some(Purpose::Trial),
            };
        };
        if self.is_spontaneous(established) {
            return None;
        }
        if first.purpose == Purpose::Glance {
            let is_cleared = !first.judgement.outcome.is_finding() && !is_inconclusive(first);
            return (!is_cleared && !self.is_confirmed_by_another(established))
                .then_some(Purpose::Trial);
        }
        if is_inconclusive(first) && self.all(Purpose::Trial).count() <= RETRIES {
            return Some(Purpose::Trial);
        }
        self.suspect()?;
        let [repeats, answers] = self.confirmations();
        let attempts = self.all(Purpose::Confirmation).count();
        // Every run goes through the later steps, so two may well meet a rare race of the program's own there.
        let needs_a_third_run = first.differs_later && attempts == 0;
        let is_open = needs_a_third_run
            || repeats == 0 && answers < CONFIRMATIONS && attempts - answers <= RETRIES;
        if is_open && !self.is_vouched_for(established) {
            return Some(Purpose::Confirmation);
        }
        let controls = self.all(Purpose::Control).count();
        let wants_control = if self.in_sandbox {
            let is_new = repeats > 0 && !self.is_known();
            is_new && first.differs_later && controls < CONTROLS
        } else {
            controls == 0 || controls == 1 && self.control_failures().len() == 1
        };
        wants_control.then_some(Purpose::Control)
    }

    /// The identities of the lasting differences that its runs have shown with no fault. A crash is
    /// left out, since a moment of load can cost a controller its lease.
    pub fn spontaneous(&self) -> Vec<String> {
        let mut identities = Vec::new();
        for sighting in &self.sightings {
            if let Some(symptom @ Symptom::StepDiffers(_)) = &sighting.judgement.symptom
                && self.in_sandbox
                && sighting.is_undisturbed
                && sighting.purpose != Purpose::Glance
                && sighting.judgement.outcome != TrialOutcome::Crashed
            {
                identities.push(symptom.identity());
            }
        }
        identities
    }

    fn is_spontaneous(&self, established: &Established) -> bool {
        self.symptom()
            .is_some_and(|it| established.is_spontaneous(it))
    }

    /// The id that this will have if it is confirmed.
    pub fn suspect(&self) -> Option<String> {
        let (_, first) = self.first()?;
        if first.purpose == Purpose::Glance && self.haste == Haste::Pointless {
            return None;
        }
        if !first.judgement.outcome.is_finding() || !first.met_its_fault {
            return None;
        }
        Some(finding_id(&self.aim, first.judgement.symptom.as_ref()?))
    }

    /// What the trial's own run has shown.
    pub fn detail(&self) -> Option<&str> {
        Some(&self.first()?.1.judgement.detail)
    }

    /// Whether what a glance showed went away with more patience.
    pub fn has_healed(&self) -> bool {
        let was_suspect = self
            .all(Purpose::Glance)
            .any(|it| it.judgement.outcome.is_finding());
        was_suspect
            && self
                .first()
                .is_some_and(|(_, it)| it.judgement.outcome == TrialOutcome::Survived)
    }

    /// Has a trial that has only been glanced at begin again, as if it had not.
    pub fn disregard_glance(&mut self) {
        if self.all(Purpose::Trial).next().is_none() {
            self.haste = Haste::Pointless;
        }
    }

    /// Whether other runs could be the cause of the suspicion, by their load or by a port or a file.
    /// A controller's steps wait for a busy machine, and end in a cluster of their own.
    pub fn may_be_due_to_company(&self) -> bool {
        let Some((_, first)) = self.first() else {
            return false;
        };
        let is_of_a_step = matches!(first.judgement.symptom, Some(Symptom::StepDiffers(_)));
        !is_of_a_step || first.judgement.outcome == TrialOutcome::Crashed
    }

    pub fn has_been_repeated(&self) -> bool {
        self.all(Purpose::Confirmation).next().is_some()
    }

    /// `None` if the trial has not been run.
    pub fn conclude(&self, established: &Established) -> Option<Conclusion> {
        let (run, first) = self.first()?;
        let mut conclusion = Conclusion::of_one_run(run, &first.judgement);
        if self.is_spontaneous(established) {
            conclusion.doubt(TrialOutcome::Flaky, "that happens with no fault too".into());
        } else if let Some(id) = self.suspect() {
            self.weigh(id, established, &mut conclusion);
        } else if conclusion.outcome.is_finding() {
            conclusion.doubt(TrialOutcome::Flaky, "the fault had not fired".into());
        } else if !first.met_its_fault && !is_inconclusive(first) {
            conclusion.outcome = TrialOutcome::NotReached;
        }
        Some(conclusion)
    }

    fn weigh(&self, id: String, established: &Established, conclusion: &mut Conclusion) {
        let failures = self.control_failures();
        if let Some(failure) = failures.first().filter(|_| !self.in_sandbox) {
            let doubt = format!("the command now fails with no faults too ({failure})");
            conclusion.doubt(TrialOutcome::Flaky, doubt);
            if failures.len() > 1 {
                conclusion.wreck = Some((*failure).into());
            }
            return;
        }
        let [repeats, answers] = self.confirmations();
        if answers > 0 {
            conclusion.repeated = Some([repeats as u32 + 1, answers as u32 + 1]);
        }
        if repeats > 0 || self.is_vouched_for(established) {
            conclusion.id = Some(id);
            conclusion.is_known = self.is_known();
        } else if answers > 0 {
            let doubt = "it did not happen again when run alone".into();
            conclusion.doubt(TrialOutcome::Flaky, doubt);
        } else {
            let doubt = match self.all(Purpose::Confirmation).last() {
                Some(last) => format!("it could not be run again: {}", last.judgement.detail),
                None => "no run has confirmed that".into(),
            };
            conclusion.doubt(TrialOutcome::Inconclusive, doubt);
        }
    }

    /// A known finding was confirmed before it was accepted, and fails nothing.
    fn is_vouched_for(&self, established: &Established) -> bool {
        self.is_known() || self.is_confirmed_by_another(established)
    }

    /// Whether another trial has confirmed the very difference that this one showed. An exit status
    /// says too little for that: a flaky command may end with the same one.
    fn is_confirmed_by_another(&self, established: &Established) -> bool {
        self.symptom().is_some_and(Symptom::is_about_state)
            && !self.has_been_repeated()
            && self
                .suspect()
                .is_some_and(|id| established.confirmed.contains(&id))
    }

    fn symptom(&self) -> Option<&Symptom> {
        self.first()?.1.judgement.symptom.as_ref()
    }

    fn is_known(&self) -> bool {
        self.first().is_some_and(|(_, first)| first.is_known)
    }

    /// The trial's own run, which is its last if an earlier one was a glance or was inconclusive.
    fn first(&self) -> Option<(usize, &Sighting)> {
        let mut sightings = self.sightings.iter().enumerate();
        sightings.rfind(|(_, sighting)| sighting.purpose.is_trial())
    }

    /// How many confirmations went the same way, and how many gave any answer.
    fn confirmations(&self) -> [usize; 2] {
        let Some((_, first)) = self.first() else {
            return [0, 0];
        };
        let mut repeats = 0;
        let mut answers = 0;
        // A glance and the full run that repeats it are two runs, as a run and its confirmation are.
        let counts_glance = first.purpose == Purpose::Trial
            && self.haste == Haste::Allowed
            && !self.has_been_repeated();
        let is_alike = |glance: &Sighting| {
            glance.met_its_fault && first.judgement.is_repeated_by(&glance.judgement)
        };
        if counts_glance && self.all(Purpose::Glance).any(is_alike) {
            return [1, 1];
        }
        for sighting in self.all(Purpose::Confirmation) {
            if !is_inconclusive(sighting) {
                answers += 1;
            }
            if sighting.met_its_fault && first.judgement.is_repeated_by(&sighting.judgement) {
                repeats += 1;
            }
        }
        [repeats, answers]
    }

    fn control_failures(&self) -> Vec<&str> {
        let mut failures = Vec::new();
        for sighting in self.all(Purpose::Control) {
            if sighting.judgement.symptom.is_some() {
                failures.push(sighting.judgement.detail.as_str());
            }
        }
        failures
    }

    fn all(&self, purpose: Purpose) -> impl Iterator<Item = &Sighting> {
        let sightings = self.sightings.iter();
        sightings.filter(move |sighting| sighting.purpose == purpose)
    }
}

impl Purpose {
    /// Whether a result can rest on such a run.
    pub fn is_trial(self) -> bool {
        matches!(self, Self::Glance | Self::Trial)
    }
}

impl Conclusion {
    /// Takes a run at its word.
    pub fn of_one_run(run: usize, judgement: &Judgement) -> Self {
        Self {
            outcome: judgement.outcome,
            run,
            judgement: judgement.clone(),
            id: None,
            is_known: false,
            repeated: None,
            doubt: None,
            wreck: None,
        }
    }

    fn doubt(&mut self, outcome: TrialOutcome, doubt: String) {
        self.outcome = outcome;
        self.doubt = Some(doubt);
    }
}

fn is_inconclusive(sighting: &Sighting) -> bool {
    sighting.judgement.outcome == TrialOutcome::Inconclusive
}
