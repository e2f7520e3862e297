//! Where a search says how it is getting on.

use std::time::Duration;

pub trait Progress {
    /// There are, or are now thought to be, this many runs in all.
    fn plan(&self, total: usize);
    /// Something that is not the end of a run.
    fn note(&self, line: &str);
    /// A run has ended.
    fn step(&self, line: &str);
    /// A finding has been confirmed, as these lines tell.
    fn found(&self, text: &str);
    /// Time has passed. `budget` is what is left of the search's, if it has one.
    fn tick(&self, budget: Option<Duration>);
}
