//! Running a command again and again: to replay a journal, shrink it, or explore for new failures.

pub mod compare;
pub mod explore;
mod judgement;
pub mod pin;
pub mod plan;
mod reduce;
pub mod shrink;
pub mod trial;

/// Where a search says how it is getting on.
pub trait Progress: Sync {
    /// There are, or are now thought to be, this many runs in all.
    fn plan(&self, total: usize);
    /// Something that is not the end of a run.
    fn note(&self, line: &str);
    /// A run has ended.
    fn step(&self, line: &str);
}
