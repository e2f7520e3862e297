//! Opens a connection to the upstream: directly, or through an http, https or socks5 proxy.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::stream::{FuturesUnordered, StreamExt};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::sleep;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_socks::tcp::Socks5Stream;

use crate::k8s::kubeconfig::Url;
use crate::proxy::io::peer::Transport;
use crate::wire::http1;

/// The most that is read of a proxy's answer to CONNECT.
const MAX_ANSWER_BYTES: usize = 64 << 10;

/// How long one address of a name is given before the next is tried beside it, as in Go.
const NEXT_ADDRESS_DELAY: Duration = Duration::from_millis(300);
/// client-go's TCP keepalive, which stops a NAT or a balancer from forgetting an idle watch.
const KEEPALIVE: Duration = Duration::from_secs(30);

pub async fn direct(server: &Url) -> io::Result<TcpStream> {
    let addresses = lookup_host((server.host.as_str(), server.port)).await?;
    let socket = connect_to_any(alternate_families(addresses.collect())).await?;
    socket.set_nodelay(true)?;
    let keepalive = TcpKeepalive::new()
        .with_time(KEEPALIVE)
        .with_interval(KEEPALIVE);
    SockRef::from(&socket).set_tcp_keepalive(&keepalive)?;
    Ok(socket)
}

pub async fn through_http(proxy: &Url, server: &Url) -> io::Result<Transport> {
    let mut socket = direct(proxy).await?;
    open_tunnel(&mut socket, proxy, server).await?;
    Ok(Transport::Tcp(socket))
}

/// `config` and `proxy_name` are for the handshake with the proxy itself.
pub async fn through_https(
    proxy: &Url,
    server: &Url,
    config: Arc<ClientConfig>,
    proxy_name: ServerName<'static>,
) -> io::Result<Transport> {
    let socket = direct(proxy).await?;
    let connector = TlsConnector::from(config);
    let mut stream = connector.connect(proxy_name, socket).await?;
    open_tunnel(&mut stream, proxy, server).await?;
    Ok(Transport::Tls(Box::new(stream)))
}

pub async fn through_socks(proxy: &Url, server: &Url) -> io::Result<Transport> {
    let socket = direct(proxy).await?;
    let target = (server.host.as_str(), server.port);
    let connected = match proxy.credentials() {
        Some((user, password)) => {
            let password = password.expose();
            Socks5Stream::connect_with_password_and_socket(socket, target, &user, password).await
        }
        None => Socks5Stream::connect_with_socket(socket, target).await,
    };
    let stream = connected.map_err(io::Error::other)?;
    Ok(Transport::Tcp(stream.into_inner()))
}

/// Connects to whichever address answers first. Each is tried once the one before it has failed or
/// has been silent for a moment. If all fail, the error is the earliest.
async fn connect_to_any(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let mut untried = addresses.into_iter();
    let mut attempts = FuturesUnordered::new();
    let mut first_error = None;
    loop {
        if let Some(address) = untried.next() {
            attempts.push(TcpStream::connect(address));
        }
        let finished = tokio::select! {
            finished = attempts.next() => finished,
            () = sleep(NEXT_ADDRESS_DELAY), if untried.len() > 0 => continue,
        };
        match finished {
            Some(Ok(socket)) => return Ok(socket),
            Some(Err(cause)) => first_error = first_error.or(Some(cause)),
            None => break,
        }
    }
    Err(first_error.unwrap_or_else(|| io::Error::other("its name has no address")))
}

/// Orders addresses so that IPv6 and IPv4 take turns, since it is often a whole family that is dead.
fn alternate_families(addresses: Vec<SocketAddr>) -> Vec<SocketAddr> {
    let first_is_ipv6 = addresses.first().is_some_and(SocketAddr::is_ipv6);
    let (preferred, others): (Vec<_>, Vec<_>) = addresses
        .into_iter()
        .partition(|address| address.is_ipv6() == first_is_ipv6);
    let mut others = others.into_iter();
    let mut ordered = Vec::new();
    for address in preferred {
        ordered.push(address);
        ordered.extend(others.next());
    }
    ordered.extend(others);
    ordered
}

/// Asks the proxy at the other end of `stream` to CONNECT to `server`.
async fn open_tunnel(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    proxy: &Url,
    server: &Url,
) -> io::Result<()> {
    let request = connect_request(proxy, server);
    stream.write_all(request.as_bytes()).await?;
    stream.flush().await?;
    let answer = read_head(stream).await?;
    let Ok(Some((head, _))) = http1::parse_response(&answer) else {
        return Err(io::Error::other("it did not answer CONNECT in HTTP"));
    };
    let status = head.status();
    if !(200..300).contains(&status) {
        let reason = head.text(":reason");
        return Err(io::Error::other(format!("it answered {status} {reason}")));
    }
    Ok(())
}

fn connect_request(proxy: &Url, server: &Url) -> String {
    let target = server.address();
    let mut request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n");
    if let Some((user, password)) = proxy.credentials() {
        let encoded = BASE64_STANDARD.encode(format!("{user}:{}", password.expose()));
        request.push_str(&format!("Proxy-Authorization: Basic {encoded}\r\n"));
    }
    request.push_str("\r\n");
    request
}

/// Reads a byte at a time, so as to take nothing of what the server says after the head.
async fn read_head(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    while head.len() < MAX_ANSWER_BYTES {
        head.push(stream.read_u8().await?);
        if head.ends_with(b"\n\r\n") || head.ends_with(b"\n\n") {
            break;
        }
    }
    Ok(head)
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    async fn listen() -> (TcpListener, SocketAddr) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        (listener, address)
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn silent_and_refusing_addresses_are_passed_over() {
        let (deaf, silent) = listen().await;
        crate::base::os::socket::drop_packets(&deaf, true).unwrap();
        let bound = crate::proxy::bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let refusing = bound.local_addr().unwrap().as_socket().unwrap();
        let (_listener, good) = listen().await;

        // The kernel would go on trying the silent one for two minutes.
        let connecting = connect_to_any(vec![silent, refusing, good]);
        let socket = tokio::time::timeout(Duration::from_secs(60), connecting).await;
        assert_eq!(socket.unwrap().unwrap().peer_addr().unwrap(), good);

        let error = connect_to_any(vec![refusing]).await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::ConnectionRefused);
    }

    #[test]
    fn the_other_family_is_tried_second() {
        let parse = |texts: [&str; 4]| texts.map(|text| text.parse().unwrap()).to_vec();
        assert_eq!(
            alternate_families(parse(["[::1]:1", "[::1]:2", "[::1]:3", "127.0.0.1:4"])),
            parse(["[::1]:1", "127.0.0.1:4", "[::1]:2", "[::1]:3"])
        );
    }

    #[tokio::test]
    async fn connections_are_kept_alive() {
        let (_listener, address) = listen().await;
        let server = Url::new("https", "127.0.0.1", address.port());
        let socket = direct(&server).await.unwrap();
        let socket = SockRef::from(&socket);
        assert!(socket.keepalive().unwrap());
        assert_eq!(socket.tcp_keepalive_time().unwrap(), KEEPALIVE);
    }
}
