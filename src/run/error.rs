//! Why a run could not be made.

use std::io;

use super::outcome::status;
use super::script;
use super::supervisor::StartError;
use crate::base::file;
use crate::base::process::Exit;
use crate::{instance, journal, kubelet, observe, sandbox};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Script(#[from] script::Error),
    #[error(transparent)]
    Sandbox(#[from] sandbox::Error),
    #[error(transparent)]
    Kubelet(#[from] kubelet::Error),
    #[error(transparent)]
    Instance(#[from] instance::Error),
    #[error(transparent)]
    Observe(#[from] observe::Error),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Journal(#[from] journal::Error),
    #[error(transparent)]
    File(#[from] file::Error),
    #[error("the command exited {status}, but the journal is not whole: {source}")]
    JournalCutShort { status: u8, source: file::Error },
    #[error("cannot start the run: {0}")]
    System(#[from] io::Error),
}

impl Error {
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Start(StartError::Interrupted(signal)) => Exit::Signal(*signal).status(),
            Self::Start(StartError::Spawn { source, .. }) => match source.kind() {
                io::ErrorKind::NotFound => status::NOT_FOUND,
                _ => status::CANNOT_START,
            },
            _ => status::OWN_ERROR,
        }
    }
}
