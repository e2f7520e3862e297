//! The shell command of `--setup`.

use std::ffi::OsString;
use std::path::Path;

use super::error::Error;
use super::seal::seal;
use super::server::last_lines;
use super::wait;
use crate::base::process::{Exit, Output, ProcessTree, Program};
use crate::cluster::Interrupt;
use crate::proxy;

/// Its output is shown only if it fails.
pub fn run(
    command: &str,
    kubeconfig: &Path,
    environment: Vec<(&str, OsString)>,
    interrupt: &Interrupt,
) -> Result<(), Error> {
    let log = kubeconfig.with_file_name("setup.log");
    let mut program = Program::new(["/bin/sh", "-c", command])
        .with_env("KUBEFAULT_DIRECT_KUBECONFIG", kubeconfig)
        .with_env("KUBECACHEDIR", kubeconfig.with_file_name("cache"));
    program.output = Output::Capped(log.clone());
    for (name, value) in environment {
        program = program.with_env(name, value);
    }
    for (name, value) in proxy::loopback_exemptions(|name| std::env::var(name).ok()) {
        program = program.with_env(name, value);
    }
    let program = seal(program, kubeconfig)?;
    let tree = ProcessTree::start(&program).map_err(|source| Error::Spawn {
        path: "/bin/sh".into(),
        source,
    })?;
    while !interrupt.is_raised() {
        match tree.wait(Some(wait::GLANCE)) {
            None => {}
            Some(Exit::Code(0)) => return Ok(()),
            Some(exit) => {
                // What it left running ends first, so that the log is whole.
                tree.kill();
                let log = last_lines(&log);
                return Err(Error::Setup { exit, log });
            }
        }
    }
    Err(Error::Interrupted)
}
