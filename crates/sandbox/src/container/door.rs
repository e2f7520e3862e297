//! The way from outside to a port that a container listens on.
//!
//! A caller sends the port as two bytes. It gets one byte back if something listens there, and the stream follows.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use socket2::Socket;

use crate::base::os::unix_socket;

#[derive(Clone)]
pub enum Door {
    /// The container has a network of its own, and answers on this socket.
    Private(PathBuf),
    /// It shares this machine's.
    Shared,
}

impl Door {
    pub fn connect(&self, port: u16) -> io::Result<Socket> {
        let Self::Private(path) = self else {
            return dial_loopback(port);
        };
        let mut stream: UnixStream = unix_socket::connect(path)?;
        stream.write_all(&port.to_be_bytes())?;
        stream.read_exact(&mut [0])?;
        Ok(stream.into())
    }
}

/// Serves one caller, from inside the container's network.
#[cfg(target_os = "linux")]
pub fn answer(mut caller: UnixStream) -> io::Result<()> {
    let mut port = [0; 2];
    caller.read_exact(&mut port)?;
    let server = dial_loopback(u16::from_be_bytes(port))?;
    caller.write_all(&[1])?;
    super::splice(caller.into(), server);
    Ok(())
}

fn dial_loopback(port: u16) -> io::Result<Socket> {
    let hosts: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    let addresses = hosts.map(|host| SocketAddr::new(host, port));
    Ok(TcpStream::connect(&addresses[..])?.into())
}
