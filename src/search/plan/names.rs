//! Tells the names that every run uses from those that each run makes up.
//!
//! A trial that aimed at `web-x7k2p` would never be reached, since the next run calls it
//! `web-9fq4d`. Comparing fault-free runs turns such a name into the pattern `web-*`.

use std::collections::BTreeSet;

/// The names that each fault-free run used for one purpose, such as the objects of `create pods`.
#[derive(Default)]
pub struct Names<'a> {
    runs: Vec<BTreeSet<&'a str>>,
}

impl<'a> Names<'a> {
    /// Run 0 is the one that the plan is made from.
    pub fn add(&mut self, run: usize, name: &'a str) {
        if self.runs.len() <= run {
            self.runs.resize_with(run + 1, BTreeSet::new);
        }
        self.runs[run].insert(name);
    }

    /// A name of run 0, with `*` for each word of it that another run spelled differently.
    pub fn pattern(&self, name: &str) -> String {
        let Some((first, others)) = self.runs.split_first() else {
            return name.into();
        };
        let own = words(name);
        let mut pattern = own.clone();
        for run in others.iter().filter(|run| !run.contains(name)) {
            let strangers = run.difference(first).map(|other| words(other));
            let closest = strangers
                .filter(|other| other.len() == own.len())
                .max_by_key(|other| shared_words(&own, other));
            let Some(closest) = closest else { continue };
            for (index, word) in closest.iter().enumerate() {
                if *word != own[index] {
                    pattern[index] = "*";
                }
            }
        }
        pattern.concat()
    }
}

/// Splits `web-1` into `web`, `-` and `1`.
fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut start = 0;
    for (at, separator) in name.match_indices(['-', '.', ':', '/']) {
        words.push(&name[start..at]);
        words.push(separator);
        start = at + separator.len();
    }
    words.push(&name[start..]);
    words
}

fn shared_words(these: &[&str], those: &[&str]) -> usize {
    these.iter().zip(those).filter(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(name: &str, runs: &[&[&'static str]]) -> String {
        let mut names = Names::default();
        for (run, used) in runs.iter().enumerate() {
            for name in *used {
                names.add(run, name);
            }
        }
        names.pattern(name)
    }

    #[test]
    fn only_the_words_that_vary_become_stars() {
        let runs: &[&[&str]] = &[
            &["db", "db-x7k2p", "web-0-tls"],
            &["db", "db-9fq4d", "web-8-tls"],
        ];
        assert_eq!(pattern("db", runs), "db");
        assert_eq!(pattern("db-x7k2p", runs), "db-*");
        assert_eq!(pattern("web-0-tls", runs), "web-*-tls");
    }

    #[test]
    fn a_name_that_another_run_merely_lacks_stays_whole() {
        assert_eq!(pattern("b-2", &[&["b-1", "b-2"], &["b-1"]]), "b-2");
    }
}
