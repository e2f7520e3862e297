//! A TLS server on a thread of its own.
//!
//! `/blob/N` is N bytes with a length, `/endless` never ends, a POST or an upgrade is echoed,
//! `/reset` resets its stream, and a watch sends what the test feeds it.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use base64::Engine;
use bytes::Bytes;
use futures_util::stream;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::{http1, http2};
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;

type Failure = Box<dyn std::error::Error + Send + Sync>;
type Body = UnsyncBoxBody<Bytes, Failure>;

pub struct Server {
    pub address: SocketAddr,
    pub dir: tempfile::TempDir,
    pub kubeconfig: PathBuf,
    pub state: Arc<State>,
    tls: TlsAcceptor,
    running: Option<(oneshot::Sender<()>, std::thread::JoinHandle<()>)>,
    /// Keeps the port ours while the server is stopped.
    _reservation: socket2::Socket,
}

#[derive(Default)]
pub struct State {
    pub requests: AtomicUsize,
    pub go_away: Notify,
    feed: Mutex<Option<mpsc::UnboundedReceiver<Vec<u8>>>>,
}

pub fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

impl Server {
    pub fn start() -> Self {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let key = issued.signing_key.serialize_der().try_into().unwrap();
        let mut config = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![issued.cert.der().clone()], key)
            .unwrap();
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        let reservation = bound(([127, 0, 0, 1], 0).into());
        let (address, dir) = (
            reservation.local_addr().unwrap().as_socket().unwrap(),
            tempfile::tempdir().unwrap(),
        );
        let (kubeconfig, ca) = (
            dir.path().join("config"),
            base64::prelude::BASE64_STANDARD.encode(issued.cert.pem()),
        );
        let text = format!(
            "current-context: c\ncontexts: [{{name: c, context: {{cluster: c}}}}]\nclusters:\n- name: c\n  cluster:\n    \
             server: https://{address}\n    certificate-authority-data: {ca}\n"
        );
        std::fs::write(&kubeconfig, text).unwrap();
        let mut server = Self {
            address,
            dir,
            kubeconfig,
            state: Arc::default(),
            tls: Arc::new(config).into(),
            running: None,
            _reservation: reservation,
        };
        server.resume();
        server
    }

    /// Drops the listener and every connection.
    pub fn stop(&mut self) {
        let (stop, thread) = self.running.take().unwrap();
        drop(stop);
        thread.join().unwrap();
    }

    pub fn resume(&mut self) {
        let (socket, tls, state) = (bound(self.address), self.tls.clone(), self.state.clone());
        socket.listen(1024).unwrap();
        let (stop, stopped) = oneshot::channel();
        let serve = async move {
            let listener = tokio::net::TcpListener::from_std(socket.into()).unwrap();
            tokio::spawn(async move {
                while let Ok((socket, _)) = listener.accept().await {
                    tokio::spawn(serve(socket, tls.clone(), state.clone()));
                }
            });
            _ = stopped.await;
        };
        let thread = std::thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap()
                .block_on(serve)
        });
        self.running = Some((stop, thread));
    }

    /// The body of the next watch.
    pub fn feed(&self) -> mpsc::UnboundedSender<Vec<u8>> {
        let (sender, receiver) = mpsc::unbounded_channel();
        *self.state.feed.lock().unwrap() = Some(receiver);
        sender
    }

    pub fn requests(&self) -> usize {
        self.state.requests.load(SeqCst)
    }
}

fn bound(address: SocketAddr) -> socket2::Socket {
    let socket = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    socket
        .set_reuse_port(address.port() != 0)
        .and(socket.set_reuse_address(true))
        .and(socket.set_nonblocking(true))
        .unwrap();
    socket.bind(&address.into()).unwrap();
    socket
}

async fn serve(
    socket: tokio::net::TcpStream,
    tls: TlsAcceptor,
    state: Arc<State>,
) -> Result<(), Failure> {
    socket.set_nodelay(true)?;
    let stream = tls.accept(socket).await?;
    let (is_http2, shared) = (
        stream.get_ref().1.alpn_protocol() == Some(b"h2"),
        state.clone(),
    );
    let service = hyper::service::service_fn(move |request| answer(request, shared.clone()));
    if !is_http2 {
        let mut settings = http1::Builder::new();
        return Ok(settings
            .half_close(true)
            .title_case_headers(true)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades()
            .await?);
    }
    let mut settings = http2::Builder::new(TokioExecutor::new());
    settings
        .max_concurrent_streams(77)
        .max_header_list_size(1 << 20)
        .max_pending_accept_reset_streams(10_000);
    let mut connection = Box::pin(settings.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        ended = &mut connection => return Ok(ended?),
        () = state.go_away.notified() => connection.as_mut().graceful_shutdown(),
    }
    Ok(connection.await?)
}

async fn answer(
    mut request: Request<Incoming>,
    state: Arc<State>,
) -> Result<Response<Body>, Failure> {
    state.requests.fetch_add(1, SeqCst);
    let mut response = Response::builder();
    if !request.headers().contains_key("reply-content-type") {
        response = response.header("content-type", "application/json");
    }
    for (name, value) in request.headers() {
        response = name
            .as_str()
            .strip_prefix("reply-")
            .into_iter()
            .fold(response, |response, name| response.header(name, value));
    }
    let whole = |bytes: Vec<u8>| {
        Full::new(bytes.into())
            .map_err(Failure::from)
            .boxed_unsync()
    };
    let body = if let Some(protocol) = request.headers().get("upgrade") {
        response = response
            .status(101)
            .header("connection", "upgrade")
            .header("upgrade", protocol);
        let upgrade = hyper::upgrade::on(&mut request);
        tokio::spawn(async move {
            let (mut from, mut to) =
                tokio::io::split(TokioIo::new(upgrade.await.map_err(io::Error::other)?));
            tokio::io::copy(&mut from, &mut to).await?;
            tokio::io::AsyncWriteExt::shutdown(&mut to).await
        });
        whole(Vec::new())
    } else if request.headers().contains_key("expect") {
        whole(request.into_body().collect().await?.to_bytes().into())
    } else if request.method() == "POST" {
        request.into_body().map_err(Failure::from).boxed_unsync()
    } else if request.uri().query() == Some("watch=1") {
        let mut feed = state.feed.lock().unwrap().take().ok_or("no feed")?;
        StreamBody::new(stream::poll_fn(move |task| {
            feed.poll_recv(task)
                .map(|next| Some(Ok(Frame::data(next?.into()))))
        }))
        .boxed_unsync()
    } else if request.uri().path() == "/endless" {
        let block = Bytes::from(pattern(251 * 64));
        StreamBody::new(stream::repeat_with(move || Ok(Frame::data(block.clone())))).boxed_unsync()
    } else if request.uri().path() == "/reset" {
        return Err(h2::Error::from(h2::Reason::ENHANCE_YOUR_CALM).into());
    } else {
        whole(pattern(
            request
                .uri()
                .path()
                .rsplit('/')
                .next()
                .and_then(|size| size.parse().ok())
                .unwrap_or(0),
        ))
    };
    Ok(response.body(body)?)
}
