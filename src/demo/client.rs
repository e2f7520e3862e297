//! A client that behaves as client-go does, with shorter timeouts, and reports what it saw.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper::Request;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::ClientConfig;

use super::Result;
use crate::k8s::kubeconfig::{self, Url};
use crate::tls::Trust;

const PATIENCE: Duration = Duration::from_secs(1);

pub struct Client {
    server: Url,
    tls: Arc<ClientConfig>,
}

impl Client {
    pub fn new(kubeconfig: &Path) -> Result<Self> {
        let cluster = kubeconfig::load(Some(kubeconfig), None)?.cluster;
        Ok(Self {
            tls: Trust::new(cluster.ca.as_deref(), false)?.client_config(None)?,
            server: cluster.server,
        })
    }

    /// A GET over HTTP/2, on a connection of its own that it pings.
    pub async fn get(&self, path: &str) -> Result<String> {
        let mut settings = http2::Builder::new(TokioExecutor::new());
        settings
            .timer(TokioTimer::new())
            .keep_alive_interval(PATIENCE)
            .keep_alive_timeout(PATIENCE);
        let (mut sender, connection) = settings.handshake(self.connect(&["h2"]).await?).await?;
        tokio::spawn(connection);
        let request = Request::get(format!("{}{path}", self.server)).body(Empty::<Bytes>::new())?;
        let mut response = sender
            .send_request(request)
            .await
            .map_err(|error| format!("no response: {}", causes(&error)))?;
        let mut received = 0;
        while let Some(frame) = response.frame().await {
            let frame = frame.map_err(|error| {
                format!("after {received} bytes of the body: {}", causes(&error))
            })?;
            received += frame.data_ref().map_or(0, Bytes::len);
        }
        let seen = format!("{}, {received} bytes", response.status());
        if response.status().is_success() {
            Ok(seen)
        } else {
            Err(seen.into())
        }
    }

    /// The upgrade that begins an exec: HTTP/1.1, with no ALPN.
    pub async fn exec(&self, path: &str) -> Result<String> {
        let (mut sender, connection) = http1::handshake(self.connect(&[]).await?).await?;
        tokio::spawn(connection.with_upgrades());
        let request = Request::post(path)
            .header("host", &self.server.authority)
            .header("connection", "Upgrade")
            .header("upgrade", "SPDY/3.1");
        let response = sender
            .send_request(request.body(Empty::<Bytes>::new())?)
            .await;
        Ok(response
            .map_err(|error| format!("no response: {}", causes(&error)))?
            .status()
            .to_string())
    }

    async fn connect(&self, alpn: &[&str]) -> Result<TokioIo<TlsStream<TcpStream>>> {
        let socket = TcpStream::connect(self.server.address()).await?;
        socket.set_nodelay(true)?;
        let (connector, offer) = (
            TlsConnector::from(self.tls.clone()),
            alpn.iter()
                .map(|protocol| protocol.as_bytes().into())
                .collect(),
        );
        let handshake = connector
            .with_alpn(offer)
            .connect(self.server.host.clone().try_into()?, socket);
        Ok(TokioIo::new(
            tokio::time::timeout(PATIENCE, handshake)
                .await
                .map_err(|_| "the TLS handshake timed out")??,
        ))
    }
}

/// The chain of causes, less the link that rustls adds to its message.
fn causes(error: &hyper::Error) -> String {
    let chain = std::iter::successors(Some(error as &dyn std::error::Error), |error| {
        error.source()
    });
    let text = chain
        .skip(usize::from(std::error::Error::source(error).is_some()))
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ");
    text.split(": https://").next().unwrap_or_default().into()
}
