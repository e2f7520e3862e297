//! A finding in the words and files that someone needs who has only the page or the summary.

use serde::Serialize;

use super::trial::TrialResult;
use crate::base::{file, text};

/// The oracle's sentences say with this how the runs with no faults ended.
const BEFORE_THE_USUAL: &str = "; without it, ";
/// After an edit, they say with this how a sample ends that is created with it.
const BEFORE_THE_CREATED: &str = "; created so, ";
const MAX_PROFILE_MIB: u64 = 1;

/// One thing that went wrong.
#[derive(Serialize)]
pub(super) struct Contrast {
    pub happened: String,
    /// What the runs with no faults have in its place, if the oracle saw it.
    pub expected: Option<String>,
}

/// A command, and the profile that it needs beside it.
#[derive(Serialize)]
pub(super) struct Reproduction {
    pub file: String,
    pub profile: String,
    pub command: String,
}

impl TrialResult {
    pub(super) fn contrasts(&self) -> Vec<Contrast> {
        let mut contrasts = Vec::new();
        for sentence in self.sentences() {
            let parts = sentence.rsplit_once(BEFORE_THE_USUAL);
            let (happened, expected) = match parts.or(sentence.rsplit_once(BEFORE_THE_CREATED)) {
                // A flaky trial's sentence goes on, with why it is doubted.
                Some((happened, expected)) if self.result.is_finding() => {
                    (happened, Some(expected))
                }
                _ => (sentence, None),
            };
            contrasts.push(Contrast {
                happened: text::printable(happened).into(),
                expected: expected.map(|it| text::printable(it).into()),
            });
        }
        contrasts
    }

    /// `None` if the trial has no profile, or if that has been removed.
    pub(super) fn reproduction(&self) -> Option<Reproduction> {
        let saved_as = self.files.profile.as_ref()?;
        let bytes = file::read(&self.profile_path()?, MAX_PROFILE_MIB).ok()?;
        let mut profile = String::new();
        for line in String::from_utf8_lossy(&bytes).lines() {
            // The comments name a folder that the reader does not have.
            if !line.starts_with('#') {
                profile += &format!("{}\n", text::printable(line));
            }
        }
        let file = text::printable(&format!("{}.yaml", self.name)).into_owned();
        let command = self.files.repeat.as_ref()?;
        let command =
            command.replacen(&text::shell_line([saved_as]), &text::shell_line([&file]), 1);
        Some(Reproduction {
            file,
            profile,
            command: text::printable(&command).into(),
        })
    }
}
