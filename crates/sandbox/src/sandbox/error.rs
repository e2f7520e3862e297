//! Why a sandbox could not be started, reset or kept alive.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::need::Need;
use crate::base::file;
use crate::base::process::Exit;
use crate::base::text::{duration, printable};
use crate::{cluster, deploy, tls};

const LINES_SHOWN: usize = 3;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{} has no {need}, and --assets or KUBEFAULT_ASSETS lets kubefault look nowhere else; \
         add it there, or give the folder that `kubefault assets` prints",
        .folder.display()
    )]
    NotInAssets { need: Need, folder: PathBuf },
    #[error(
        "this machine has no {0}, and --offline forbids a download; \
         run `{command}` with a network, or give a folder that has the programs with --assets",
        command = .0.download_command()
    )]
    Offline(Need),
    #[error("{} is a download that has no {need}; delete that folder, and try again", .folder.display())]
    NotInDownload { need: Need, folder: PathBuf },
    #[error("interrupted while the sandbox was starting")]
    Interrupted,
    #[error(transparent)]
    Download(#[from] super::download::Error),
    #[error("cannot run {}: {source}", .path.display())]
    Spawn { path: PathBuf, source: io::Error },
    #[error("cannot start the process that clears away the sandbox's folder: {0}")]
    Janitor(#[source] io::Error),
    #[error("{} does not say its version as {program} does; it printed: {}", .path.display(), printable(.output))]
    NotTheProgram {
        program: &'static str,
        path: PathBuf,
        output: String,
    },
    #[error("the sandbox's {} ended ({exit}){}", .path.display(), last_words(.log))]
    Ended {
        path: PathBuf,
        exit: Exit,
        log: Vec<String>,
    },
    #[error("gave up after {} waiting in the sandbox for {what}", duration(*.limit))]
    TimedOut { what: String, limit: Duration },
    #[error("cannot prepare the sandbox's {what}: {source}")]
    Prepare {
        what: &'static str,
        source: io::Error,
    },
    #[error("{origin}: cannot apply {}: {source}", printable(.object))]
    Apply {
        origin: String,
        object: String,
        source: cluster::Error,
    },
    #[error("{origin}: the CustomResourceDefinition is not accepted: {}", printable(.reason))]
    NotAccepted { origin: String, reason: String },
    #[error("--setup failed ({exit}){}", last_words(.log))]
    Setup { exit: Exit, log: Vec<String> },
    #[error("the sandbox's etcd failed: {0}")]
    Etcd(#[source] cluster::Error),
    #[error(
        "the sandbox does not stay reset: {} keeps changing; end whatever still writes to the cluster",
        printable(.0)
    )]
    Restless(String),
    #[error(transparent)]
    Deploy(#[from] deploy::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error(transparent)]
    Certificate(#[from] tls::Error),
    #[error(transparent)]
    File(#[from] file::Error),
}

impl Error {
    /// Whether a program ended because its port was taken between our choosing it and its listening.
    pub(super) fn is_port_taken(&self) -> bool {
        match self {
            Self::Ended { log, .. } => log
                .iter()
                .any(|line| line.contains("address already in use")),
            _ => false,
        }
    }
}

/// An error is one line, so the end of a log is joined into it.
fn last_words(log: &[String]) -> String {
    if log.is_empty() {
        return String::new();
    }
    let last = &log[log.len().saturating_sub(LINES_SHOWN)..];
    format!("; its output ends: {}", printable(&last.join(" | ")))
}
