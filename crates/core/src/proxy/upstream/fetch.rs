//! Requests that kubefault makes of the upstream for itself.

use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::header::{ACCEPT, AUTHORIZATION, HOST, USER_AGENT};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;

use super::{Upstream, dial};
use crate::proxy::io::peer::Transport;
use crate::tls::Identity;

const MAX_BODY_BYTES: usize = 16 << 20;

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
#[error("GET {path} failed: {source}")]
pub struct FetchError {
    path: String,
    source: Cause,
}

impl Upstream {
    /// Asks for JSON at `path`, on a connection of its own. The caller limits the time.
    pub async fn fetch(
        &self,
        identity: &Identity,
        authorization: Option<&str>,
        path: &str,
    ) -> Result<Response<Bytes>, FetchError> {
        let fetching = async {
            let request = self.request(authorization, path)?;
            let transport = match &self.proxy {
                None => Transport::Tcp(dial::direct(&self.url).await?),
                Some(proxy) => self.dial_through(proxy).await?,
            };
            match transport {
                Transport::Tcp(socket) => self.send_over(socket, identity, request).await,
                Transport::Tls(tunnel) => self.send_over(tunnel, identity, request).await,
            }
        };
        fetching.await.map_err(|source| FetchError {
            path: path.into(),
            source,
        })
    }

    fn request(
        &self,
        authorization: Option<&str>,
        path: &str,
    ) -> Result<Request<Empty<Bytes>>, Cause> {
        let mut request = Request::get(format!("{}{path}", self.url.path))
            .header(HOST, &self.url.authority)
            .header(ACCEPT, "application/json")
            .header(USER_AGENT, concat!("kubefault/", env!("CARGO_PKG_VERSION")));
        if let Some(value) = authorization {
            request = request.header(AUTHORIZATION, value);
        }
        Ok(request.body(Empty::new())?)
    }

    async fn send_over(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        identity: &Identity,
        request: Request<Empty<Bytes>>,
    ) -> Result<Response<Bytes>, Cause> {
        if !self.url.is_tls() {
            return exchange(stream, request).await;
        }
        let connector = TlsConnector::from(identity.upstream.clone());
        let name = self.server_name(&self.url)?;
        exchange(connector.connect(name, stream).await?, request).await
    }
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    request: Request<Empty<Bytes>>,
) -> Result<Response<Bytes>, Cause> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let (head, body) = sender.send_request(request).await?.into_parts();
    let body = Limited::new(body, MAX_BODY_BYTES).collect().await?;
    Ok(Response::from_parts(head, body.to_bytes()))
}
