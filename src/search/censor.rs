//! Takes the values of Secrets out of a command line.

use std::collections::BTreeSet;

use crate::base::redact;
use crate::journal::Journal;
use crate::oracle::{self, Secrets};

/// The default knows no value.
#[derive(Default)]
pub struct Censor {
    secrets: Secrets,
    names: BTreeSet<String>,
}

impl Censor {
    /// A value that is also an object's name, as `postgres` often is, is left. It stands in every
    /// journal anyway, and the line would not run without it.
    pub fn new(secrets: &Secrets, journals: &[&Journal]) -> Self {
        let mut names = BTreeSet::new();
        for request in journals.iter().flat_map(|journal| &journal.requests) {
            names.insert(request.object_name().to_owned());
            names.insert(request.namespace.to_string());
        }
        let secrets = secrets.clone();
        Self { secrets, names }
    }

    /// Marks each value as any other credential is marked. So it does with what was not UTF-8, so
    /// that a line which has lost those bytes refuses to run.
    pub fn hide(&self, word: &str) -> String {
        let is_name = |value: &str| self.names.contains(value);
        self.secrets
            .hide_except(word, is_name)
            .replace(oracle::HIDDEN, redact::MARK)
            .replace(char::REPLACEMENT_CHARACTER, redact::MARK)
    }
}
