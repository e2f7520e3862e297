//! Where a search says how it is getting on.

pub trait Progress {
    /// There are, or are now thought to be, this many runs in all.
    fn plan(&self, total: usize);
    /// Something that is not the end of a run.
    fn note(&self, line: &str);
    /// A run has ended.
    fn step(&self, line: &str);
}
