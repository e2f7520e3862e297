//! What can be wrong with a project's files, or with what is asked of them.

use std::io;
use std::path::PathBuf;

use crate::base::{file, yaml};
use crate::results;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(transparent)]
    Yaml(#[from] yaml::Error),
    #[error(transparent)]
    Results(#[from] results::Error),
    #[error("cannot work in {0}: {1}")]
    Folder(PathBuf, #[source] io::Error),
    #[error(
        "{0}:{1}: this is a marker of a merge conflict; keep the lines that you want from each side, and remove the markers"
    )]
    Conflict(PathBuf, usize),
    #[error(
        "there is no kubefault.yaml here or above; `kubefault init` writes one, or give a command after --"
    )]
    NoFile,
    #[error(
        "{0} belongs to another user, and names commands to run; change to its folder if you mean to use it"
    )]
    Foreign(PathBuf),
    #[error("kubefault.yaml has no search `{name}`; {hint}")]
    NoSuchSearch { name: String, hint: String },
    #[error("kubefault.yaml has no `command` of its own, so name one of its searches: {0}")]
    NameNeeded(String),
    #[error("{0}")]
    Flags(String),
    #[error("`{0}` is not an id; write the hex digits that a finding shows, or the first of them")]
    NotAnId(String),
    #[error(
        "no finding has the id `{id}`, in the last searches here or in kubefault.known.yaml; {hint}"
    )]
    NoSuchFinding { id: String, hint: String },
    #[error("the ids of several findings begin with `{id}`; write one of: {ids}")]
    Ambiguous { id: String, ids: String },
    #[error("the evidence for {0} has gone from the search's folder; search again")]
    NoEvidence(String),
    #[error(
        "{id} is known already, at kubefault.known.yaml:{line}; change its `reason` or its `status` there"
    )]
    AlreadyKnown { id: String, line: usize },
    #[error(
        "{0} was found with a command after --, and a known finding must be one that kubefault.yaml can repeat; write the search there, and run `kubefault explore`"
    )]
    FoundWithoutFile(String),
    #[error(
        "{id} was found with {flags}, and kubefault.yaml alone could not repeat it; put that in the file, or search without it"
    )]
    FoundWithFlags { id: String, flags: String },
    #[error(
        "{0} is laid out so that nothing can be added to it safely; make `findings:` its last key, with each finding on lines of its own"
    )]
    Layout(PathBuf),
}
