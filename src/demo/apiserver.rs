//! Just enough of an apiserver: a list of pods, and the upgrade of an exec.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::LazyConfigAcceptor;

use crate::k8s::kubeconfig::{Kubeconfig, Url};
use crate::tls::{Authority, Front, Identities, Protocol, Trust};

/// Serves on a thread of its own, since starting a proxy blocks on probing it.
pub fn start() -> super::Result<Kubeconfig> {
    let (authority, listener) = (
        Authority::generate()?,
        std::net::TcpListener::bind("127.0.0.1:0")?,
    );
    listener.set_nonblocking(true)?;
    let mut kubeconfig = Kubeconfig::anonymous(Url::new(
        "https",
        "127.0.0.1",
        listener.local_addr()?.port(),
    ));
    kubeconfig.cluster.ca = Some(authority.certificate_pem().into());
    let front = Arc::new(Front::new(
        authority,
        vec!["127.0.0.1".into()],
        Arc::new(Identities::new(Trust::nobody())?),
    )?);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    std::thread::spawn(move || {
        runtime.block_on(async {
            let Ok(listener) = TcpListener::from_std(listener) else {
                return;
            };
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(serve(socket, front.clone()));
            }
        });
    });
    Ok(kubeconfig)
}

async fn serve(socket: TcpStream, front: Arc<Front>) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let hello = LazyConfigAcceptor::new(Default::default(), socket)
        .await
        .ok()?;
    let http2 = hello
        .client_hello()
        .alpn()
        .is_some_and(|mut offer| offer.any(|protocol| protocol == b"h2"));
    let stream = TokioIo::new(
        hello
            .into_stream(front.config(if http2 {
                Protocol::Http2
            } else {
                Protocol::Unnamed
            }))
            .await
            .ok()?,
    );
    match http2 {
        true => http2::Builder::new(TokioExecutor::new())
            .serve_connection(stream, service_fn(answer))
            .await
            .ok(),
        false => http1::Builder::new()
            .serve_connection(stream, service_fn(answer))
            .with_upgrades()
            .await
            .ok(),
    }
}

async fn answer(request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    let pods = ["box", "web-0", "web-1"]
        .map(|name| json!({"metadata": {"name": name, "namespace": "default"}}));
    let response = match request.headers().get("upgrade") {
        Some(protocol) => Response::builder()
            .status(101)
            .header("connection", "Upgrade")
            .header("upgrade", protocol)
            .body(Full::default()),
        None => Response::builder().body(
            json!({"kind": "PodList", "apiVersion": "v1", "items": pods})
                .to_string()
                .into(),
        ),
    };
    Ok(response.unwrap_or_default())
}
