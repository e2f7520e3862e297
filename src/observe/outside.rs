//! Runs the command of `--observe`.

use std::time::{Duration, Instant};

use super::error::Error;
use super::host::Host;
use crate::base::file;
use crate::base::process::{Exit, ProcessTree};

const TIME_LIMIT: Duration = Duration::from_secs(60);
const POLL_PERIOD: Duration = Duration::from_millis(100);
const OUTPUT_LIMIT_MIB: u64 = 16;

/// What the command prints. Its failure is state too, as when `ls` finds no folder.
pub fn look_outside(host: &dyn Host, command: &str) -> Result<String, Error> {
    let path = host.dir().join("observed");
    let script = format!("exec >\"$KUBEFAULT_OBSERVED\"\n{command}");
    let program = host
        .direct_shell(&script)
        .with_env("KUBEFAULT_OBSERVED", &path);
    let tree = ProcessTree::start(&program).map_err(|source| Error::Spawn {
        program: "sh".to_owned(),
        source,
    })?;
    let exit = wait(host, &tree)?;
    if let Exit::Code(126 | 127) = exit {
        return Err(Error::ObserveNotRun(exit));
    }
    let mut output = String::from_utf8_lossy(&file::read(&path, OUTPUT_LIMIT_MIB)?).into_owned();
    if exit != Exit::Code(0) {
        output += &format!("\n({exit})");
    }
    Ok(output)
}

fn wait(host: &dyn Host, tree: &ProcessTree) -> Result<Exit, Error> {
    let deadline = Instant::now() + TIME_LIMIT;
    while Instant::now() < deadline {
        if let Some(exit) = tree.wait(Some(POLL_PERIOD)) {
            return Ok(exit);
        }
        if host.must_stop() {
            return Err(Error::Interrupted);
        }
    }
    Err(Error::ObserveHung(TIME_LIMIT))
}
