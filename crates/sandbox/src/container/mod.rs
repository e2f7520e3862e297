//! The process that gives a command what a container would have: variables, files and a network of its own.
//!
//! It is kubefault's own binary under a hidden subcommand, since only a process with one thread may make a user
//! namespace. It keeps trials out of each other's way, and is no defence against a hostile program.

mod door;
#[cfg(target_os = "linux")]
mod isolated;
#[cfg(target_os = "linux")]
mod namespaces;
#[cfg(target_os = "linux")]
mod network;
mod splice;
#[cfg(target_os = "linux")]
mod view;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

pub use self::door::Door;
pub use self::splice::splice;
use crate::base::file;

/// The hidden subcommand. With no argument it only tries whether namespaces can be had.
pub const SUBCOMMAND: &str = "container";
/// Some clients, such as kopf, dial this name in a pod, on port 443, whatever the variables say.
pub const APISERVER_NAME: &str = "kubernetes.default.svc";
const SPEC_LIMIT_MIB: u64 = 64;

/// What to tell a user whose system allows no namespaces.
pub const HOW_TO_ALLOW: &str = "on Ubuntu 24.04, allow them with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; \
    in Docker, with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`";

/// It travels in a private file, since its variables may come from Secrets, and must not act on kubefault's own processes.
#[derive(Serialize, Deserialize)]
pub struct ContainerSpec {
    /// The file to run, which was looked up before any of the variables could have a say.
    pub program: PathBuf,
    pub words: Vec<OsString>,
    pub env: BTreeMap<String, String>,
    pub isolation: Option<Isolation>,
}

#[derive(Serialize, Deserialize)]
pub struct Isolation {
    pub hostname: String,
    /// An empty folder, on which the new root is put together.
    pub root: PathBuf,
    pub mounts: Vec<Mount>,
    /// The entries of this machine's /tmp that stay in sight.
    pub kept_in_tmp: Vec<OsString>,
    pub network: Option<PrivateNetwork>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    pub source: PathBuf,
    /// An absolute path with no `..`, and with this machine's links resolved.
    pub target: PathBuf,
}

/// A network with only loopback, and two ways across.
#[derive(Serialize, Deserialize)]
pub struct PrivateNetwork {
    /// The one address outside that can be reached.
    pub apiserver: String,
    /// The addresses inside that lead to it.
    pub entrances: Vec<String>,
    /// The socket of the [`Door`].
    pub door: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {what}: {source}")]
    System { what: String, source: io::Error },
    #[error("only Linux has namespaces")]
    NotLinux,
    #[error("the description of the container is damaged: {0}")]
    Spec(#[from] serde_json::Error),
    #[error(transparent)]
    File(#[from] file::Error),
}

/// Runs the container that the file describes, and returns its status as a shell would give it.
pub fn main(spec: Option<&Path>) -> Result<u8, Error> {
    let Some(path) = spec else {
        isolated::try_out()?;
        return Ok(0);
    };
    let spec: ContainerSpec = serde_json::from_slice(&file::read(path, SPEC_LIMIT_MIB)?)?;
    let mut command = Command::new(&spec.program);
    if let Some((name, arguments)) = spec.words.split_first() {
        command.arg0(name).args(arguments);
    }
    command.envs(spec.env);
    match &spec.isolation {
        Some(isolation) => isolated::run(command, isolation),
        None => Err(cannot_run(&spec.program, command.exec())),
    }
}

/// Why this system gives no namespaces, if it gives none. It is tried once in a process.
pub fn obstacle() -> Option<&'static str> {
    static OBSTACLE: OnceLock<Option<String>> = OnceLock::new();
    let find = || {
        let tried =
            std::env::current_exe().and_then(|us| Command::new(us).arg(SUBCOMMAND).output());
        match tried {
            Ok(output) if output.status.success() => None,
            Ok(output) => {
                let said = String::from_utf8_lossy(&output.stderr);
                Some(said.trim().trim_start_matches("kubefault: ").to_owned())
            }
            Err(cause) => Some(cause.to_string()),
        }
    };
    OBSTACLE.get_or_init(find).as_deref()
}

fn cannot_run(program: &Path, source: io::Error) -> Error {
    let what = format!("run {}", program.display());
    Error::System { what, source }
}

#[cfg(target_os = "linux")]
fn cannot<E: Into<io::Error>>(what: impl Into<String>) -> impl FnOnce(E) -> Error {
    move |cause| Error::System {
        what: what.into(),
        source: cause.into(),
    }
}

#[cfg(not(target_os = "linux"))]
mod isolated {
    use crate::container::{Command, Error, Isolation};

    pub fn try_out() -> Result<(), Error> {
        Err(Error::NotLinux)
    }

    pub fn run(_command: Command, _isolation: &Isolation) -> Result<u8, Error> {
        Err(Error::NotLinux)
    }
}
