//! Just enough of an apiserver: a list of pods, and the upgrade of an exec.

use std::io;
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

use super::Result;
use crate::k8s::kubeconfig::{Kubeconfig, Url};
use crate::tls::{Authority, Front, Identities, Protocol, Trust};

const HOST: &str = "127.0.0.1";

/// Returns the kubeconfig of a server that runs until the process ends.
///
/// It has a thread of its own, since starting a proxy blocks on probing it.
pub fn start() -> Result<Kubeconfig> {
    let listener = std::net::TcpListener::bind((HOST, 0))?;
    listener.set_nonblocking(true)?;
    let authority = Authority::generate()?;
    let url = Url::new("https", HOST, listener.local_addr()?.port());
    let mut kubeconfig = Kubeconfig::anonymous(url);
    kubeconfig.cluster.ca = Some(authority.certificate_pem().into());

    let identities = Arc::new(Identities::new(Trust::nobody())?);
    let front = Arc::new(Front::new(authority, vec![HOST.into()], identities)?);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    std::thread::spawn(move || runtime.block_on(accept(listener, front)));
    Ok(kubeconfig)
}

async fn accept(listener: std::net::TcpListener, front: Arc<Front>) -> io::Result<()> {
    let listener = TcpListener::from_std(listener)?;
    loop {
        let (socket, _) = listener.accept().await?;
        let front = front.clone();
        tokio::spawn(async move {
            // Broken connections are the point of the demo, and the client reports them.
            _ = serve(socket, &front).await;
        });
    }
}

async fn serve(socket: TcpStream, front: &Front) -> Result<()> {
    socket.set_nodelay(true)?;
    let hello = LazyConfigAcceptor::new(Default::default(), socket).await?;
    let offers_http2 = hello
        .client_hello()
        .alpn()
        .is_some_and(|mut offer| offer.any(|protocol| protocol == b"h2"));
    if offers_http2 {
        let stream = hello.into_stream(front.config(Protocol::Http2)).await?;
        http2::Builder::new(TokioExecutor::new())
            .serve_connection(TokioIo::new(stream), service_fn(answer))
            .await?;
    } else {
        let stream = hello.into_stream(front.config(Protocol::Unnamed)).await?;
        http1::Builder::new()
            .serve_connection(TokioIo::new(stream), service_fn(answer))
            .with_upgrades()
            .await?;
    }
    Ok(())
}

async fn answer(request: Request<Incoming>) -> hyper::http::Result<Response<Full<Bytes>>> {
    if let Some(protocol) = request.headers().get("upgrade") {
        return Response::builder()
            .status(101)
            .header("connection", "Upgrade")
            .header("upgrade", protocol)
            .body(Full::default());
    }
    let pod = |name| json!({"metadata": {"name": name, "namespace": "default"}});
    let pods = ["box", "web-0", "web-1"].map(pod);
    let list = json!({"kind": "PodList", "apiVersion": "v1", "items": pods});
    Response::builder().body(list.to_string().into())
}
