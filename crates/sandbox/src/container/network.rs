//! A network with only loopback.
//!
//! Each thread has its own network namespace, and a socket stays in the one where it was made. So one thread is left
//! outside to dial the proxy, and the others listen and dial inside.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::{fs, thread};

use rustix::thread::UnshareFlags;
use socket2::{Domain, Protocol, Socket, Type};

use super::splice::{reset, splice};
use super::{Error, PrivateNetwork, cannot, door, namespaces};
use crate::base::os::unix_socket;

/// The size of `struct nlmsghdr`, and of `struct ifinfomsg` too.
const HEADER_SIZE: usize = 16;
const LOOPBACK_INDEX: i32 = 1;

/// Moves this thread, and the processes that it starts, into the new network.
pub fn enter(network: &PrivateNetwork) -> Result<(), Error> {
    let (sender, accepted) = mpsc::channel();
    let apiserver = network.apiserver.clone();
    thread::spawn(move || {
        for client in accepted {
            let apiserver = apiserver.clone();
            thread::spawn(move || lead_out(client, &apiserver));
        }
    });

    leave_the_machines()?;
    // Container runtimes allow this too, and some webhooks listen on 443. Docker's /proc/sys cannot be written.
    _ = fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
    for entrance in &network.entrances {
        let listener =
            TcpListener::bind(entrance).map_err(cannot(format!("listen on {entrance}")))?;
        let sender = sender.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                _ = sender.send(client);
            }
        });
    }

    _ = fs::remove_file(&network.door);
    let callers = unix_socket::bind(&network.door).map_err(cannot("listen for webhook calls"))?;
    thread::spawn(move || {
        for caller in callers.incoming().flatten() {
            thread::spawn(move || door::answer(caller));
        }
    });
    Ok(())
}

pub fn leave_the_machines() -> Result<(), Error> {
    namespaces::unshare(UnshareFlags::NEWNET).map_err(cannot("make a network namespace"))?;
    raise_loopback().map_err(cannot("bring up loopback"))
}

fn lead_out(client: TcpStream, apiserver: &str) {
    match TcpStream::connect(apiserver) {
        Ok(server) => splice(client.into(), server.into()),
        Err(_) => reset(&client.into()),
    }
}

/// What `ip link set lo up` sends. See rtnetlink(7).
fn raise_loopback() -> io::Result<()> {
    let mut request = Vec::new();
    request.extend((2 * HEADER_SIZE as u32).to_ne_bytes());
    request.extend(libc::RTM_NEWLINK.to_ne_bytes());
    request.extend(((libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16).to_ne_bytes());
    // The sequence number and the port, and then the family and the type of the device.
    request.extend([0; 12]);
    request.extend(LOOPBACK_INDEX.to_ne_bytes());
    // The flags, and then the mask of those to change.
    request.extend(libc::IFF_UP.to_ne_bytes());
    request.extend(libc::IFF_UP.to_ne_bytes());

    let protocol = Protocol::from(libc::NETLINK_ROUTE);
    let mut socket = Socket::new(Domain::from(libc::AF_NETLINK), Type::DGRAM, Some(protocol))?;
    socket.write_all(&request)?;
    let mut reply = [0; HEADER_SIZE + 4];
    socket.read_exact(&mut reply)?;
    let [.., a, b, c, d] = reply;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        negated => Err(io::Error::from_raw_os_error(-negated)),
    }
}
