//! The listening socket, and what an outage does to it.

use std::future::pending;
use std::io;
use std::net::{Shutdown, SocketAddr};

use socket2::{Domain, SockRef, Socket, Type};
use tokio::net::{TcpListener, TcpStream};

use super::io::socket::drop_packets;
use super::outage::Outage;
use crate::base::os::socket::BOUND_SOCKET_REFUSES;

/// Room for every client of a large test to reconnect at once when an outage ends.
const LISTEN_BACKLOG: i32 = 4096;

pub struct Port {
    address: SocketAddr,
    state: PortState,
}

enum PortState {
    Listening(TcpListener),
    /// Bound and not listening. Connections are refused, and no other program is given the port.
    Reserved(Socket),
    /// Given up, where a bound socket would leave clients waiting instead of refusing them.
    Released,
    /// A leader has no port.
    Absent,
}

/// Makes a socket that holds `address` and does not listen yet.
pub fn bind(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    Ok(socket)
}

impl Port {
    /// Listens on a socket that is bound to `address`.
    pub fn open(bound: Socket, address: SocketAddr) -> io::Result<Self> {
        Ok(Self {
            address,
            state: PortState::Listening(listen(bound)?),
        })
    }

    pub fn absent(address: SocketAddr) -> Self {
        Self {
            address,
            state: PortState::Absent,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self.state, PortState::Absent)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Waits for a client, and returns its socket and address.
    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        match &self.state {
            PortState::Listening(listener) => listener.accept().await,
            PortState::Reserved(_) | PortState::Released | PortState::Absent => pending().await,
        }
    }

    /// Makes the port treat new clients as `outage` says. Fails if it cannot listen again.
    pub fn follow(&mut self, outage: Option<Outage>) -> io::Result<()> {
        if outage == Some(Outage::Refuse) {
            self.refuse();
            return Ok(());
        }
        let listener = match std::mem::replace(&mut self.state, PortState::Released) {
            PortState::Listening(listener) => listener,
            PortState::Reserved(bound) => listen(bound)?,
            PortState::Released | PortState::Absent => listen(bind(self.address)?)?,
        };
        drop_packets(&listener, outage == Some(Outage::Blackhole));
        self.state = PortState::Listening(listener);
        Ok(())
    }

    fn refuse(&mut self) {
        let PortState::Listening(listener) = &self.state else {
            return;
        };
        // A child that is between fork and exec shares the socket, and would keep it listening.
        _ = SockRef::from(listener).shutdown(Shutdown::Read);
        // The listener must close before another socket can bind its address.
        self.state = PortState::Released;
        if BOUND_SOCKET_REFUSES && let Ok(bound) = bind(self.address) {
            self.state = PortState::Reserved(bound);
        }
    }
}

fn listen(bound: Socket) -> io::Result<TcpListener> {
    bound.listen(LISTEN_BACKLOG)?;
    TcpListener::from_std(bound.into())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_port_refuses_and_opens_again_while_a_child_shares_its_socket() {
        let bound = bind(([127, 0, 0, 1], 0).into()).unwrap();
        let address = bound.local_addr().unwrap().as_socket().unwrap();
        let _childs_copy = bound.try_clone().unwrap();
        let mut port = Port::open(bound, address).unwrap();

        port.follow(Some(Outage::Refuse)).unwrap();
        let refusal = TcpStream::connect(address).await.unwrap_err();
        assert_eq!(refusal.kind(), io::ErrorKind::ConnectionRefused);
        port.follow(None).unwrap();
        TcpStream::connect(address).await.unwrap();
    }
}
