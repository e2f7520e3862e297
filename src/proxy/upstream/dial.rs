//! Opens a connection to the upstream: directly, or through an http, https or socks5 proxy.

use std::io;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_socks::tcp::Socks5Stream;

use crate::k8s::kubeconfig::Url;
use crate::proxy::io::peer::Transport;
use crate::wire::http1;

/// The most that is read of a proxy's answer to CONNECT.
const MAX_ANSWER_BYTES: usize = 64 << 10;

pub async fn direct(server: &Url) -> io::Result<TcpStream> {
    let socket = TcpStream::connect((server.host.as_str(), server.port)).await?;
    socket.set_nodelay(true)?;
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
