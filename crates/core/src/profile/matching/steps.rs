//! What a match says about the steps of a scenario, whatever the traffic.

use super::field::Field;
use super::matcher::Match;
use super::pattern::Pattern;

impl Match {
    /// Whether it asks for this step, or rules it out, in so many words.
    pub fn mentions_step(&self, step: &str) -> bool {
        let mut patterns = self.step_patterns().into_iter();
        patterns.any(|pattern| pattern.matches(step))
    }

    /// Whether its `step` lets it hold during this one.
    pub fn allows_step(&self, step: &str) -> bool {
        match self.patterns(Field::Step) {
            Some(patterns) => patterns.iter().any(|pattern| pattern.matches(step)),
            None => true,
        }
    }

    /// A step that it mentions, and that is none of `known`.
    pub fn unknown_step(&self, known: &[&str]) -> Option<&str> {
        let is_unknown = |pattern: &&Pattern| !known.iter().any(|step| pattern.matches(step));
        let unknown = self.step_patterns().into_iter().find(is_unknown)?;
        Some(&unknown.text)
    }

    fn step_patterns(&self) -> Vec<&Pattern> {
        let mut patterns = Vec::from_iter(self.patterns(Field::Step).unwrap_or_default());
        for inner in &self.not {
            patterns.extend(inner.step_patterns());
        }
        patterns
    }
}
