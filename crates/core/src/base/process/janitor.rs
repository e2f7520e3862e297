//! The process that clears away a scratch folder if kubefault is killed.

use std::ffi::OsString;
use std::io::{self, BufReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};

use serde::{Deserialize, Serialize};

use super::shadow::Shadow;
use super::{protocol, system};
use crate::base::scratch::{self, Hold, Scratch};

/// The hidden subcommand that runs a janitor.
pub const SUBCOMMAND: &str = "janitor";
/// Like a keeper, it must survive `pkill -9 kubefault`.
const PROCESS_NAME: &str = "kf-janitor";

/// kubefault's end of a janitor. Dropping it ends the janitor, and leaves the work to the folder's owner.
pub struct Janitor {
    process: Child,
    /// The janitor acts when this closes.
    socket: UnixStream,
}

#[derive(Serialize, Deserialize)]
struct Duty {
    folder: OsString,
    shadows: Vec<Shadow>,
}

#[derive(Serialize, Deserialize)]
struct OnDuty;

impl Janitor {
    /// `shadows` are those in the folder that have no keeper. What is new in them is saved first.
    pub fn start(folder: &Scratch, shadows: &[Shadow]) -> io::Result<Self> {
        let (socket, janitors_end) = UnixStream::pair()?;
        let process = system::own_command(PROCESS_NAME, SUBCOMMAND)?
            .stdin(OwnedFd::from(janitors_end))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let janitor = Self { process, socket };
        let duty = Duty {
            folder: folder.path().into(),
            shadows: shadows.into(),
        };
        protocol::send(&janitor.socket, &duty)?;
        match protocol::receive(&mut BufReader::new(&janitor.socket)) {
            Some(OnDuty) => Ok(janitor),
            None => Err(io::Error::other("it ended early")),
        }
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Returns when kubefault has gone, and its folder after it.
pub fn main() -> io::Result<()> {
    system::rename(PROCESS_NAME);
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut input = BufReader::new(&socket);
    let duty: Duty = protocol::receive(&mut input).ok_or(io::ErrorKind::UnexpectedEof)?;
    let folder = Path::new(&duty.folder);
    let hold = Hold::on_folder_of(folder)?;
    // These fail only if kubefault has gone, which is what they wait for.
    _ = protocol::send(&socket, &OnDuty);
    _ = input.read_to_end(&mut Vec::new());

    for shadow in &duty.shadows {
        // The last user to leave a shadow moves what is new in it.
        drop(shadow.enter()?);
    }
    drop(hold);
    scratch::remove_once_free(folder)
}
