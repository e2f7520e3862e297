//! Running a command again and again: to replay a journal, shrink it, or explore for new failures.

pub mod explore;
pub mod pin;
mod reduce;
pub mod shrink;
pub mod plan;
pub mod trial;

/// Where a search says how it is getting on.
pub trait Progress: Sync {
    /// There are, or are now thought to be, this many runs in all.
    fn plan(&self, total: usize);
    /// A run has ended.
    fn step(&self, line: &str);
}
