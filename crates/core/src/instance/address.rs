//! Where the proxy listens, and the names that it answers to.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};

use socket2::Socket;

use super::error::Error;
use crate::k8s::kubeconfig::Url;
use crate::proxy::{self, Upstream};

/// Binds the proxy's port, and returns the address that it got.
pub fn bind(address: &str) -> Result<(Socket, SocketAddr), Error> {
    let socket = resolve(address)
        .and_then(proxy::bind)
        .map_err(|cause| Error::Listen(address.into(), cause))?;
    let bound = socket.local_addr()?.as_socket();
    let bound = bound.ok_or(io::Error::from(io::ErrorKind::AddrNotAvailable))?;
    Ok((socket, bound))
}

pub fn listen(address: &str) -> Result<TcpListener, Error> {
    resolve(address)
        .and_then(TcpListener::bind)
        .map_err(|cause| Error::Listen(address.into(), cause))
}

/// Refuses an address on which the proxy would call itself, or lend out a password.
pub fn check(listening: SocketAddr, upstream: &Upstream) -> Result<(), Error> {
    match &upstream.proxy {
        None if leads_to(&upstream.url, listening) => Err(Error::Loop(upstream.url.address())),
        Some(proxy) if proxy.credentials().is_some() && !listening.ip().is_loopback() => {
            Err(Error::PasswordExposed(listening))
        }
        _ => Ok(()),
    }
}

/// Every host name by which a client may reach the proxy.
pub fn own_names(advertised: &Url, listening: SocketAddr, more: &[String]) -> Vec<String> {
    let mut names = vec![advertised.host.clone()];
    names.extend(["localhost", "127.0.0.1", "::1"].map(String::from));
    names.extend_from_slice(more);
    if !listening.ip().is_unspecified() {
        names.push(listening.ip().to_string());
    }
    names
}

/// `8443` and `:8443` mean that port on loopback.
fn resolve(address: &str) -> io::Result<SocketAddr> {
    if let Ok(port) = address.trim_start_matches(':').parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    // IPv4 addresses sort first, so `localhost` means 127.0.0.1.
    let first = address.to_socket_addrs()?.min();
    first.ok_or(io::ErrorKind::AddrNotAvailable.into())
}

fn leads_to(url: &Url, listening: SocketAddr) -> bool {
    if url.port != listening.port() {
        return false;
    }
    let Ok(mut addresses) = url.address().to_socket_addrs() else {
        return false;
    };
    addresses.any(|address| {
        address == listening || (listening.ip().is_unspecified() && address.ip().is_loopback())
    })
}
