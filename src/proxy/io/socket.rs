//! `eof`, `reset` and `blackhole`: what happens to the client's socket.

use std::collections::VecDeque;
use std::os::fd::AsFd;
use std::sync::{Mutex, Once};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::base::{lock, os};

/// How long a closed connection is kept for the client to take what was sent.
const LINGER: Duration = Duration::from_secs(30);
/// A black hole hides the client's leaving, so the oldest are given up beyond this many.
const MAX_BLACKHOLED: usize = 1024;

/// Sends FIN and goes on reading, since closing on unread bytes would send RST instead.
pub async fn close(mut socket: TcpStream) {
    _ = socket.shutdown().await;
    _ = timeout(LINGER, tokio::io::copy(&mut socket, &mut tokio::io::sink())).await;
}

/// Sends RST, after what was written has gone out.
pub async fn reset(socket: TcpStream) {
    _ = socket.set_zero_linger();
    _ = timeout(LINGER, os::socket::sent(&socket)).await;
}

pub fn drop_packets(socket: &impl AsFd, dropping: bool) {
    static WARNED: Once = Once::new();
    if let Err(cause) = os::socket::drop_packets(socket, dropping)
        && dropping
        && cause.kind() == std::io::ErrorKind::Unsupported
    {
        WARNED.call_once(|| {
            tracing::warn!("only Linux can drop packets: blackhole stops relaying, but the kernel still acknowledges")
        });
    }
}

/// The connections whose packets are being dropped.
#[derive(Default)]
pub struct Blackholes(Mutex<VecDeque<oneshot::Sender<()>>>);

impl Blackholes {
    /// Drops the socket's packets until `healed` resolves. False if it was given up for a newer one.
    pub async fn hold(&self, socket: &TcpStream, healed: impl Future<Output = ()>) -> bool {
        let (ticket, evicted) = oneshot::channel();
        {
            let mut held = lock(&self.0);
            held.retain(|ticket| !ticket.is_closed());
            held.truncate(MAX_BLACKHOLED - 1);
            held.push_front(ticket);
        }
        let dark = async {
            _ = os::socket::sent(socket).await;
            drop_packets(socket, true);
            _ = evicted.await;
        };
        let healed = tokio::select! { () = healed => true, () = dark => false };
        drop_packets(socket, false);
        healed
    }
}
