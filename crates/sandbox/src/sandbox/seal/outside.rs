//! The seal for a process that kubefault did not start, which must change its own variables.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use serde_json::{Value, json};

use super::program::seal_in;
use super::variables;
use crate::base::file;
use crate::base::process::{Janitor, Program, ShadowUse};
use crate::base::scratch::Scratch;
use crate::sandbox::Error;

/// Dropping it moves what is new in its shadows to the real home, and then removes them.
pub struct OutsideSeal {
    program: Program,
    _shadows: Vec<ShadowUse>,
    /// No keeper stands by the process, so this saves what it wrote if kubefault is killed.
    _janitor: Janitor,
    /// The kubeconfig's own folder may be kept or uploaded, so it must hold no link to the home folder.
    _folder: Scratch,
}

impl OutsideSeal {
    /// It is for a process with the same variables as ours. `kubeconfig` is absolute.
    pub fn new(kubeconfig: &Path) -> Result<Self, Error> {
        let folder = Scratch::new()?;
        let program = Program::default().with_env("KUBECACHEDIR", folder.path().join("cache"));
        let program = seal_in(program, kubeconfig, folder.path())?;
        let mut shadows = Vec::new();
        for shadow in &program.shadows {
            let failed = |cause| file::Error::Write(shadow.path().into(), cause);
            shadows.push(shadow.enter().map_err(failed)?);
        }
        let janitor = Janitor::start(&folder, &program.shadows).map_err(Error::Janitor)?;
        Ok(Self {
            program,
            _shadows: shadows,
            _janitor: janitor,
            _folder: folder,
        })
    }

    /// The value that each variable must get, or null if it must go.
    pub fn changes(&self) -> Value {
        let mut changes = BTreeMap::new();
        for name in &self.program.unset {
            changes.insert(name.to_string_lossy(), None);
        }
        for (name, value) in &self.program.env {
            changes.insert(name.to_string_lossy(), Some(value.to_string_lossy()));
        }
        json!(changes)
    }
}

/// Those of our variables that would lead a client past `kubeconfig`, each with a value that does not.
pub fn stray_variables(kubeconfig: &Path) -> Vec<(OsString, OsString)> {
    let before = Program::default().environment();
    let after = variables::redirect(Program::default(), &before, kubeconfig).environment();
    let mut strays = Vec::new();
    for (name, old) in before {
        // Clients take an empty variable for one that is not set.
        let new = after.get(&name).cloned().unwrap_or_default();
        if new != old {
            strays.push((name, new));
        }
    }
    strays
}
