//! Chooses which of a run's differences is its finding, so that a known one never hides a new one.

use super::finding::{Aim, finding_id};
use super::symptom::Symptom;
use super::verdict::Judgement;
use crate::base::text::printable;
use crate::oracle;
use crate::results::{KnownFinding, first_new};

impl Judgement {
    /// The id that each difference would have as a finding. With none, it is the symptom's own.
    pub fn ids(&self, aim: &Aim) -> Vec<String> {
        let Some(symptom) = &self.symptom else {
            return Vec::new();
        };
        if self.differences.is_empty() {
            return vec![finding_id(aim, symptom)];
        }
        let symptoms = self
            .differences
            .iter()
            .map(|it| symptom.with_state(&it.symptom));
        symptoms.map(|symptom| finding_id(aim, &symptom)).collect()
    }

    /// Whether something went wrong, and all of it has been accepted.
    pub fn is_known(&self, aim: &Aim, known: &[KnownFinding]) -> bool {
        self.outcome.is_finding() && first_new(&self.ids(aim), known).is_none()
    }

    /// The same judgement, led by its first difference that is new, or else by one that was accepted.
    pub fn focused(self, aim: &Aim, known: &[KnownFinding]) -> Self {
        let ids = self.ids(aim);
        let is_accepted = |id: &String| known.iter().any(|it| it.is_accepted() && it.id == *id);
        let place = first_new(&ids, known).or_else(|| ids.iter().position(is_accepted));
        match place {
            Some(place @ 1..) => self.led_by(place),
            _ => self,
        }
    }

    fn led_by(mut self, place: usize) -> Self {
        let Some(symptom) = &self.symptom else {
            return self;
        };
        let (old, new) = (&self.differences[0], &self.differences[place]);
        let symptom = symptom.with_state(&new.symptom);
        let detail = self
            .detail
            .replace(&*printable(&old.sentence), &printable(&new.sentence));
        self.differences[..=place].rotate_right(1);
        // A command that cannot be run again is stuck, whatever it has left.
        if let Symptom::RerunFails(_) = symptom {
            self.symptom = Some(symptom);
            return self;
        }
        Self::of_state(symptom, detail, self.differences)
    }
}

impl Symptom {
    fn with_state(&self, state: &oracle::Symptom) -> Self {
        match self {
            Self::StepDiffers(_) => Self::StepDiffers(state.clone()),
            Self::Differs(_) => Self::Differs(state.clone()),
            Self::RerunDiffers(_) => Self::RerunDiffers(state.clone()),
            Self::RerunFails(_) => Self::RerunFails(Some(state.clone())),
            other => other.clone(),
        }
    }
}
