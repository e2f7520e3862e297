//! What kubefault and a keeper say to each other.
//!
//! Their socket is the keeper's standard input. kubefault first passes the descriptor that the
//! program is to have as its own input, then a [`Start`], then any number of [`Order`]s. The keeper
//! answers with [`Notice`]s. Each message is a line of JSON.

use std::ffi::OsString;
use std::io::{self, BufRead, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::program::Exit;
use super::shadow::Shadow;

/// The hidden subcommand that runs a keeper.
pub const SUBCOMMAND: &str = "keeper";
/// A keeper does not go by the name kubefault, so that it survives `pkill -9 kubefault` and can clean up.
pub const PROCESS_NAME: &str = "kf-keeper";

/// The program travels here and not in the keeper's arguments, so that a search of the process list
/// for it does not find the keeper too.
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub words: Vec<OsString>,
    pub foreground: bool,
    /// Whether the keeper's own output is a log that it must keep within the cap.
    pub caps_output: bool,
    pub shadows: Vec<Shadow>,
    /// The limit on open files that kubefault had before it raised its own.
    pub file_limit: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    SignalProgram(i32),
    SignalTree(i32),
}

#[derive(Serialize, Deserialize)]
pub enum Notice {
    Started { pid: u32 },
    CannotStart { errno: i32 },
    Exited(Exit),
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.write_all(&line)
}

/// The next message, or `None` once the other side has gone.
pub fn receive<T: DeserializeOwned>(socket: &mut impl BufRead) -> Option<T> {
    let mut line = String::new();
    socket.read_line(&mut line).ok()?;
    serde_json::from_str(&line).ok()
}

pub fn send_descriptor(socket: &UnixStream, descriptor: BorrowedFd) -> io::Result<()> {
    let descriptors = [descriptor];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    // A descriptor can only travel with some data.
    let data = [IoSlice::new(&[0])];
    sendmsg(socket, &data, &mut control, SendFlags::empty())?;
    Ok(())
}

pub fn receive_descriptor(socket: &UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    let mut data = [IoSliceMut::new(&mut byte)];
    recvmsg(socket, &mut data, &mut control, RecvFlags::empty())?;
    if let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = control.drain().next()
        && let Some(descriptor) = descriptors.next()
    {
        return Ok(descriptor);
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}
