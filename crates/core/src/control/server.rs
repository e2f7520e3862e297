//! Serves the control API on a thread of its own, away from the traffic.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

use super::handlers::{self, Answer, Refusal};
use super::route::Route;
use super::switchboard::Switchboard;
use crate::profile;

/// The pause after a failure to accept, such as running out of descriptors.
const ACCEPT_RETRY: Duration = Duration::from_millis(50);

/// Stops when dropped.
pub struct ControlServer {
    /// This is `None` only while it is being dropped.
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

#[derive(Clone)]
struct Service {
    board: Arc<Switchboard>,
    /// Called once the answer to a stop has been sent.
    stopped: Arc<dyn Fn() + Send + Sync>,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Everything,
    /// Anyone may reach a TCP port, so it cannot steer the proxy.
    MetricsOnly,
}

impl ControlServer {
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
        if let Err(cause) = service.listen(&runtime, socket, metrics) {
            // Simply dropping a runtime panics within another, as in an async test.
            runtime.shutdown_background();
            return Err(cause);
        }
        let (stop, stopping) = oneshot::channel();
        let thread = thread::Builder::new()
            .name("control".into())
            .spawn(move || {
                _ = runtime.block_on(stopping);
            })?;
        Ok(Self {
            running: Some((stop, thread)),
        })
    }
}

impl Drop for ControlServer {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

impl Service {
    fn listen(
        &self,
        runtime: &Runtime,
        socket: std::os::unix::net::UnixListener,
        metrics: Option<std::net::TcpListener>,
    ) -> io::Result<()> {
        let _inside = runtime.enter();
        socket.set_nonblocking(true)?;
        runtime.spawn(self.clone().accept_control(UnixListener::from_std(socket)?));
        if let Some(metrics) = metrics {
            metrics.set_nonblocking(true)?;
            runtime.spawn(self.clone().accept_metrics(TcpListener::from_std(metrics)?));
        }
        Ok(())
    }

    async fn accept_control(self, listener: UnixListener) {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    tokio::spawn(self.clone().serve(stream, Access::Everything));
                }
                Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
            }
        }
    }

    async fn accept_metrics(self, listener: TcpListener) {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    tokio::spawn(self.clone().serve(stream, Access::MetricsOnly));
                }
                Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
            }
        }
    }

    /// A connection carries one request, so its end means that the answer has gone.
    async fn serve(
        self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        access: Access,
    ) {
        let asked_to_stop = AtomicBool::new(false);
        let respond = service_fn(|request| self.respond(request, access, &asked_to_stop));
        _ = hyper::server::conn::http1::Builder::new()
            .timer(TokioTimer::new())
            .keep_alive(false)
            .half_close(true)
            .serve_connection(TokioIo::new(stream), respond)
            .await;
        if asked_to_stop.load(Ordering::Relaxed) && self.board.proxy().is_stopped() {
            (self.stopped)();
        }
    }

    async fn respond(
        &self,
        request: Request<Incoming>,
        access: Access,
        asked_to_stop: &AtomicBool,
    ) -> Result<Response<Full<Bytes>>, Infallible> {
        let answer = match find_route(&request, access) {
            Ok(route) => {
                asked_to_stop.store(route == Route::Stop, Ordering::Relaxed);
                self.answer(route, request).await
            }
            Err(refusal) => Err(refusal),
        };
        let answer = answer.unwrap_or_else(Answer::from);
        let mut response = Response::new(answer.body.into());
        *response.status_mut() = StatusCode::from_u16(answer.code).unwrap_or_default();
        let media_type = HeaderValue::from_static(answer.media_type);
        response.headers_mut().insert(CONTENT_TYPE, media_type);
        Ok(response)
    }

    async fn answer(&self, route: Route, request: Request<Incoming>) -> Result<Answer, Refusal> {
        tracing::debug!(?route, "a control request");
        let (head, body) = request.into_parts();
        let Ok(body) = Limited::new(body, profile::MAX_BYTES).collect().await else {
            return Err(Refusal::new(413, profile::Error::TooLarge));
        };
        let query = head.uri.query().unwrap_or_default();
        handlers::handle(&self.board, route, query, &body.to_bytes()).await
    }
}

fn find_route(request: &Request<Incoming>, access: Access) -> Result<Route, Refusal> {
    let found = Route::at(request.uri().path());
    if access == Access::MetricsOnly && !matches!(found, Some((Route::Metrics, _))) {
        return Err(Refusal::new(404, "this port serves only GET /metrics"));
    }
    let code = match found {
        Some((route, method)) if request.method() == method => return Ok(route),
        Some(_) => 405,
        None => 404,
    };
    Err(Refusal::new(
        code,
        format!("the routes are {}", Route::list()),
    ))
}
