//! The sandbox's folder. It holds keys and some 60 MiB of etcd's log, so it goes even if kubefault is killed.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::error::Error;
use crate::base::scratch::Scratch;

/// Its input ends when kubefault does. The pause lets the programs die, so that none writes afterwards.
const JANITOR: &str = r#"read -r _; sleep 1; rm -rf -- "$0""#;

pub struct SandboxFolder {
    scratch: Scratch,
    janitor: Child,
}

impl SandboxFolder {
    pub fn new() -> Result<Self, Error> {
        let scratch = Scratch::new()?;
        let janitor = Command::new("/bin/sh")
            .args(["-c", JANITOR])
            .arg(scratch.path())
            .env("PATH", "/usr/bin:/bin")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .map_err(|source| Error::Spawn {
                path: "/bin/sh".into(),
                source,
            })?;
        Ok(Self { scratch, janitor })
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }
}

impl Drop for SandboxFolder {
    /// `Scratch` removes the folder at once, so the janitor is not needed.
    fn drop(&mut self) {
        _ = self.janitor.kill();
        _ = self.janitor.wait();
    }
}
