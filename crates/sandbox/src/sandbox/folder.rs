//! The sandbox's folder. It holds keys and some 60 MiB of etcd's log, so it goes even if kubefault is killed.

use std::path::Path;

use super::error::Error;
use crate::base::process::Janitor;
use crate::base::scratch::Scratch;

pub struct SandboxFolder {
    scratch: Scratch,
    _janitor: Janitor,
}

impl SandboxFolder {
    pub fn new() -> Result<Self, Error> {
        let scratch = Scratch::new()?;
        let janitor = Janitor::start(&scratch, &[]).map_err(Error::Janitor)?;
        Ok(Self {
            scratch,
            _janitor: janitor,
        })
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }
}
