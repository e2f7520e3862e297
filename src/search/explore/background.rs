//! The rules of `-p` and `--rule`, which are in effect in every trial beside its own.

use crate::course::Course;
use crate::profile::{Expect, Rule};
use crate::search::pin;
use crate::search::plan::PlannedTrial;

#[derive(Default)]
pub struct Background {
    pub rules: Vec<Rule>,
    pub seed: Option<u64>,
}

impl Background {
    /// The profile of the background with no trial.
    pub fn alone(&self) -> String {
        profile_text(&[], self.seed, None, self.rules.iter())
    }

    /// The profile of a run that carries the faults of several trials.
    pub fn under_all(&self, trials: &[PlannedTrial]) -> String {
        let own = trials.iter().flat_map(|trial| &trial.rules);
        let course = trials.first().and_then(|trial| trial.steps.as_ref());
        profile_text(&[], self.seed, course, own.chain(&self.rules))
    }

    /// The trial's own rules come first, so that a background fault does not get in before them.
    pub fn under(&self, trial: &PlannedTrial, comments: &[String]) -> String {
        let mut own = trial.rules.clone();
        // `--must-fire` is met by any firing, and so cannot tell that one of several never came.
        if trial.seed.is_none() && own.len() + self.rules.len() > 1 {
            for rule in &mut own {
                rule.expect.get_or_insert_with(|| Expect {
                    fired: Some(1..=u64::MAX),
                    ..Expect::default()
                });
            }
        }
        let seed = trial.seed.or(self.seed);
        profile_text(
            comments,
            seed,
            trial.steps.as_ref(),
            own.iter().chain(&self.rules),
        )
    }
}

fn profile_text<'a>(
    comments: &[String],
    seed: Option<u64>,
    course: Option<&Course>,
    rules: impl Iterator<Item = &'a Rule>,
) -> String {
    let uncommented: Vec<_> = rules.map(|rule| (String::new(), rule.to_value())).collect();
    let steps = course.map(Course::to_value);
    pin::profile_text(comments, seed, steps.as_ref(), &uncommented)
}
