//! Asks Linux about one TCP socket, by its addresses. See sock_diag(7).
//!
//! This is one hash lookup in the kernel, where reading `/proc/net/tcp` walks every socket there is.

use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr};

use socket2::{Domain, Protocol, Socket, Type};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
/// The size of `struct nlmsghdr`.
const HEADER_SIZE: usize = 16;
/// The size of `struct inet_diag_req_v2`.
const QUERY_SIZE: usize = 56;
/// Offsets in the reply, which is a header and a `struct inet_diag_msg`.
const TYPE_AT: usize = 4;
const REMOTE_PORT_AT: usize = HEADER_SIZE + 6;
const UID_AT: usize = HEADER_SIZE + 64;
const INODE_AT: usize = HEADER_SIZE + 68;

pub struct SocketTable(Socket);

pub struct SocketEntry {
    /// The user whose process made the socket.
    pub uid: u32,
    /// The number by which `/proc/PID/fd` names it.
    pub inode: u32,
}

impl SocketTable {
    pub fn open() -> io::Result<Self> {
        let protocol = Protocol::from(libc::NETLINK_SOCK_DIAG);
        let socket = Socket::new(Domain::from(libc::AF_NETLINK), Type::DGRAM, Some(protocol))?;
        // The kernel answers before the write returns, so there is never anything to wait for.
        socket.set_nonblocking(true)?;
        Ok(Self(socket))
    }

    /// The open socket in our network namespace that is connected from `local` to `remote`.
    pub fn find(&mut self, local: SocketAddr, remote: SocketAddr) -> Option<SocketEntry> {
        self.0.write_all(&query(local, remote)).ok()?;
        let mut buffer = [0; 512];
        let length = self.0.read(&mut buffer).ok()?;
        let reply = &buffer[..length];
        if u16::from_ne_bytes(field(reply, TYPE_AT)?) != SOCK_DIAG_BY_FAMILY {
            return None;
        }
        // With no such connection, the kernel offers a socket that listens on the same port.
        if u16::from_be_bytes(field(reply, REMOTE_PORT_AT)?) != remote.port() {
            return None;
        }
        let uid = u32::from_ne_bytes(field(reply, UID_AT)?);
        let inode = u32::from_ne_bytes(field(reply, INODE_AT)?);
        // A socket that its process has closed has no inode.
        (inode != 0).then_some(SocketEntry { uid, inode })
    }
}

fn query(local: SocketAddr, remote: SocketAddr) -> Vec<u8> {
    // An IPv4 connection is filed as one even where its socket is of the IPv6 family.
    let local_ip = local.ip().to_canonical();
    let remote_ip = remote.ip().to_canonical();
    let family = match local_ip {
        IpAddr::V4(_) => libc::AF_INET,
        IpAddr::V6(_) => libc::AF_INET6,
    };
    let mut query = Vec::with_capacity(HEADER_SIZE + QUERY_SIZE);
    query.extend(((HEADER_SIZE + QUERY_SIZE) as u32).to_ne_bytes());
    query.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    query.extend((libc::NLM_F_REQUEST as u16).to_ne_bytes());
    query.extend([0; 8]); // The sequence number and the sender, which are not needed.
    query.extend([family as u8, libc::IPPROTO_TCP as u8]);
    query.extend([0; 2]); // No extensions, and padding.
    query.extend([0xff; 4]); // In any state.
    query.extend(local.port().to_be_bytes());
    query.extend(remote.port().to_be_bytes());
    query.extend(padded(local_ip));
    query.extend(padded(remote_ip));
    query.extend([0; 4]); // On any interface.
    query.extend([0xff; 8]); // INET_DIAG_NOCOOKIE.
    query
}

fn padded(ip: IpAddr) -> [u8; 16] {
    match ip {
        IpAddr::V6(ip) => ip.octets(),
        IpAddr::V4(ip) => {
            let mut bytes = [0; 16];
            bytes[..4].copy_from_slice(&ip.octets());
            bytes
        }
    }
}

fn field<const N: usize>(reply: &[u8], offset: usize) -> Option<[u8; N]> {
    reply.get(offset..)?.first_chunk().copied()
}
