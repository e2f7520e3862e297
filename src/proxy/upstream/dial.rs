//! Opens a connection to the upstream: directly, or through an http, https or socks5 proxy.

use std::io;
use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_socks::tcp::Socks5Stream;

use crate::k8s::kubeconfig::Url;
use crate::proxy::io::peer::Transport;
use crate::tls::Identity;
use crate::wire::http1;

const MAX_ANSWER: usize = 64 << 10;

pub async fn direct(server: &Url) -> io::Result<TcpStream> {
    let socket = TcpStream::connect((server.host.as_str(), server.port)).await?;
    socket.set_nodelay(true)?;
    Ok(socket)
}

pub async fn through(
    proxy: &Url,
    server: &Url,
    anonymous: &Identity,
    proxy_name: ServerName<'static>,
) -> io::Result<Transport> {
    let mut socket = direct(proxy).await?;
    match proxy.scheme.as_str() {
        "http" => tunnel(&mut socket, proxy, server)
            .await
            .map(|()| socket.into()),
        "https" => {
            let mut stream = TlsConnector::from(anonymous.upstream.clone())
                .connect(proxy_name, socket)
                .await?;
            tunnel(&mut stream, proxy, server)
                .await
                .map(|()| Transport::Tls(Box::new(stream)))
        }
        _ => {
            let target = (server.host.as_str(), server.port);
            let stream = match proxy.credentials() {
                Some((user, password)) => {
                    Socks5Stream::connect_with_password_and_socket(socket, target, &user, &password)
                        .await
                }
                None => Socks5Stream::connect_with_socket(socket, target).await,
            };
            Ok(stream.map_err(io::Error::other)?.into_inner().into())
        }
    }
}

async fn tunnel(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    proxy: &Url,
    server: &Url,
) -> io::Result<()> {
    let authorization = proxy
        .credentials()
        .map_or(String::new(), |(user, password)| {
            format!(
                "Proxy-Authorization: Basic {}\r\n",
                BASE64_STANDARD.encode(format!("{user}:{password}"))
            )
        });
    stream
        .write_all(
            format!(
                "CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{authorization}\r\n",
                server.address()
            )
            .as_bytes(),
        )
        .await?;
    stream.flush().await?;
    // A byte at a time, so as to take nothing of what the server says next.
    let mut answer = Vec::new();
    while !answer.ends_with(b"\n\r\n") && !answer.ends_with(b"\n\n") && answer.len() < MAX_ANSWER {
        answer.push(stream.read_u8().await?);
    }
    match http1::parse_response(&answer) {
        Ok(Some((head, _))) if head.status() / 100 == 2 => Ok(()),
        Ok(Some((head, _))) => Err(io::Error::other(format!(
            "it answered {} {}",
            head.status(),
            head.text(":reason")
        ))),
        _ => Err(io::Error::other("it did not answer CONNECT in HTTP")),
    }
}

/// The proxy that Go would use for `server`, given a way to read variables.
pub fn from_environment(server: &Url, variable: impl Fn(&str) -> Option<String>) -> Option<Url> {
    let proxy = either_case(
        &variable,
        if server.is_tls() {
            "HTTPS_PROXY"
        } else {
            "HTTP_PROXY"
        },
    )?;
    let local = server.host == "localhost"
        || server
            .host
            .parse::<IpAddr>()
            .is_ok_and(|ip| ip.is_loopback());
    if local
        || either_case(&variable, "NO_PROXY")
            .unwrap_or_default()
            .to_lowercase()
            .split(',')
            .any(|entry| exempts(entry.trim(), server))
    {
        return None;
    }
    Url::parse(&proxy, "http", &["http", "https", "socks5", "socks5h"]).ok()
}

/// The variables to give a client: Go never sends loopback traffic to HTTPS_PROXY, but others must be told not to.
pub fn loopback_exemptions(
    variable: impl Fn(&str) -> Option<String>,
) -> Vec<(&'static str, String)> {
    let list = match (
        either_case(&variable, "HTTPS_PROXY"),
        either_case(&variable, "NO_PROXY"),
    ) {
        (Some(_), None) => "127.0.0.1".to_owned(),
        (Some(_), Some(list)) if list != "*" => format!("{list},127.0.0.1"),
        _ => return Vec::new(),
    };
    vec![("NO_PROXY", list.clone()), ("no_proxy", list)]
}

fn either_case(variable: impl Fn(&str) -> Option<String>, name: &str) -> Option<String> {
    [name, &name.to_lowercase()]
        .into_iter()
        .filter_map(variable)
        .find(|value| !value.is_empty())
}

fn exempts(entry: &str, server: &Url) -> bool {
    let ip = server.host.parse::<IpAddr>().ok();
    if let Ok(network) = entry
        .parse::<ipnet::IpNet>()
        .or_else(|_| entry.parse::<IpAddr>().map(Into::into))
    {
        return ip.is_some_and(|ip| network.contains(&ip));
    }
    let (host, port) = entry
        .rsplit_once(':')
        .map_or((entry, None), |(host, port)| (host, Some(port)));
    let host = host.trim_matches(['[', ']']).trim_start_matches('*');
    let named = server.host == host
        || ip.is_none()
            && server
                .host
                .ends_with(&format!(".{}", host.trim_start_matches('.')));
    entry == "*"
        || !host.is_empty() && named && port.is_none_or(|port| port == server.port.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (host, no_proxy, proxied) in [
            ("api.example.test", "", true),
            ("127.0.0.2", "", false),
            ("localhost", "", false),
            ("api.example.test", "*", false),
            ("api.example.test", "other, Example.test", false),
            ("example.test", ".example.test", true),
            ("api.example.test", "*.example.test:6443", false),
            ("api.example.test", "example.test:443,ample.test", true),
            ("192.0.2.9", "192.0.2.0/24", false),
            ("192.0.2.9", "2.9,192.0.2.1", true),
            ("2001:db8::1", "[2001:db8::1]:6443", false),
        ] {
            let variable = |name: &str| {
                [("https_proxy", "p:1"), ("NO_PROXY", no_proxy)]
                    .iter()
                    .find(|v| v.0 == name)
                    .map(|v| v.1.into())
            };
            assert_eq!(
                from_environment(&Url::new("https", host, 6443), variable).is_some(),
                proxied,
                "{host} {no_proxy}"
            );
        }
    }
}
