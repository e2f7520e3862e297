//! One program of the control plane.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use super::error::Error;
use crate::base::process::{Output, ProcessTree, Program};

const LAST_LINES: usize = 8;
const LAST_BYTES: u64 = 4096;

/// Dropping it kills the program.
pub struct ServerProcess {
    path: PathBuf,
    log: PathBuf,
    tree: ProcessTree,
}

impl ServerProcess {
    /// The program runs in `folder`, so its flags can name the files there without a path.
    pub fn start(path: &Path, flags: &[String], folder: &Path) -> Result<Self, Error> {
        let log = folder
            .join(path.file_name().unwrap_or_default())
            .with_extension("log");
        _ = fs::remove_file(&log);
        let mut words = vec![OsString::from(path)];
        words.extend(flags.iter().map(OsString::from));
        let program = Program {
            unset: etcd_variables(),
            dir: Some(folder.into()),
            output: Output::Capped(log.clone()),
            ..Program::new(words)
        };
        // Collecting garbage less often saves a tenth of the apiserver's start, for about 90 MiB.
        let tree = ProcessTree::start(&program.with_env("GOGC", "400")).map_err(|source| {
            Error::Spawn {
                path: path.into(),
                source,
            }
        })?;
        Ok(Self {
            path: path.into(),
            log,
            tree,
        })
    }

    pub fn check_running(&self) -> Result<(), Error> {
        match self.tree.exit() {
            None => Ok(()),
            Some(exit) => Err(Error::Ended {
                path: self.path.clone(),
                exit,
                log: last_lines(&self.log),
            }),
        }
    }

    pub fn kill(&self) {
        self.tree.kill();
    }
}

/// etcd takes any setting from an `ETCD_` variable, so the user's could give it a real cluster's data or members.
fn etcd_variables() -> Vec<OsString> {
    let names = std::env::vars_os().map(|(name, _)| name);
    names
        .filter(|name| name.as_encoded_bytes().starts_with(b"ETCD_"))
        .collect()
}

/// A loopback port that is free now. Another process may take it before it is used.
pub fn free_port() -> Result<u16, Error> {
    let address =
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
    let address = address.map_err(|source| Error::Prepare {
        what: "ports",
        source,
    })?;
    Ok(address.port())
}

pub fn last_lines(log: &Path) -> Vec<String> {
    let end = read_end(log).unwrap_or_default();
    let end = String::from_utf8_lossy(&end);
    let mut lines: Vec<String> = end.trim().lines().map(String::from).collect();
    lines.split_off(lines.len().saturating_sub(LAST_LINES))
}

fn read_end(log: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(log)?;
    file.seek(SeekFrom::Start(
        file.metadata()?.len().saturating_sub(LAST_BYTES),
    ))?;
    let mut end = Vec::new();
    file.take(LAST_BYTES).read_to_end(&mut end)?;
    Ok(end)
}
