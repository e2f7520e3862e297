//! Serves the control API on a thread of its own, away from the traffic.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::oneshot;

use super::Switchboard;
use super::routes::{self, Answer};
use crate::profile;

/// The pause after a failure to accept, such as running out of descriptors.
const RETRY: Duration = Duration::from_millis(50);

/// Stops when dropped.
pub struct Server {
    stop: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

#[derive(Clone)]
struct Service {
    board: Arc<Switchboard>,
    /// Called once the answer to a stop has been sent.
    stopped: Arc<dyn Fn() + Send + Sync>,
}

impl Server {
    /// `metrics` is served `/metrics` and nothing else, since anyone may reach it.
    pub fn start(
        socket: std::os::unix::net::UnixListener,
        metrics: Option<std::net::TcpListener>,
        board: Arc<Switchboard>,
        stopped: Arc<dyn Fn() + Send + Sync>,
    ) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let service = Service { board, stopped };
        let (stop, stopping) = oneshot::channel();
        let setup = || {
            let _inside = runtime.enter();
            socket.set_nonblocking(true)?;
            let (socket, local) = (UnixListener::from_std(socket)?, service.clone());
            runtime.spawn(async move {
                loop {
                    local
                        .take(socket.accept().await.map(|accepted| accepted.0), true)
                        .await;
                }
            });
            let Some(metrics) = metrics else {
                return Ok(());
            };
            metrics.set_nonblocking(true)?;
            let metrics = TcpListener::from_std(metrics)?;
            runtime.spawn(async move {
                loop {
                    service
                        .take(metrics.accept().await.map(|accepted| accepted.0), false)
                        .await;
                }
            });
            io::Result::Ok(())
        };
        if let Err(cause) = setup() {
            runtime.shutdown_background();
            return Err(cause);
        }
        let thread = thread::Builder::new()
            .name("control".into())
            .spawn(move || _ = runtime.block_on(stopping))?;
        Ok(Self {
            stop: Some((stop, thread)),
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.stop.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

impl Service {
    async fn take(
        &self,
        accepted: io::Result<impl AsyncRead + AsyncWrite + Unpin + Send + 'static>,
        trusted: bool,
    ) {
        let Ok(stream) = accepted else {
            return tokio::time::sleep(RETRY).await;
        };
        let service = self.clone();
        tokio::spawn(async move {
            let respond = hyper::service::service_fn(|request| service.respond(request, trusted));
            let mut http = hyper::server::conn::http1::Builder::new();
            // One request to a connection, so that its end means the answer has gone.
            _ = http
                .timer(TokioTimer::new())
                .keep_alive(false)
                .half_close(true)
                .serve_connection(TokioIo::new(stream), respond)
                .await;
            if service.board.proxy.is_stopped() {
                (service.stopped)();
            }
        });
    }

    async fn respond(
        &self,
        request: Request<Incoming>,
        trusted: bool,
    ) -> Result<Response<Full<Bytes>>, Infallible> {
        let (head, body) = request.into_parts();
        let answer = if !trusted && head.uri.path() != "/metrics" {
            Answer::error(404, "this port serves only GET /metrics")
        } else {
            match Limited::new(body, profile::MAX_BYTES).collect().await {
                Ok(body) => routes::answer(
                    &self.board,
                    head.method.as_str(),
                    head.uri.path(),
                    head.uri.query().unwrap_or(""),
                    &body.to_bytes(),
                ),
                Err(_) => Answer::error(413, profile::Error::TooLarge),
            }
        };
        let mut response = Response::new(answer.body.into());
        *response.status_mut() = StatusCode::from_u16(answer.code).unwrap_or_default();
        response
            .headers_mut()
            .insert(CONTENT_TYPE, HeaderValue::from_static(answer.media_type));
        Ok(response)
    }
}
