//! `eof`, `reset` and `blackhole`: what happens to the client's socket.

use std::collections::VecDeque;
use std::io;
use std::os::fd::AsFd;
use std::sync::{Mutex, Once};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::base::{lock, os};

/// How long a closed connection is kept for the client to take what was sent.
const LINGER_TIMEOUT: Duration = Duration::from_secs(30);
/// A blackhole hides the client's leaving, so the oldest connections are given up beyond this many.
pub const MAX_BLACKHOLED: usize = 1024;

/// Sends a FIN and goes on reading, because closing on unread bytes would send a reset instead.
pub async fn close(mut socket: TcpStream) {
    _ = socket.shutdown().await;
    let mut sink = tokio::io::sink();
    _ = timeout(LINGER_TIMEOUT, tokio::io::copy(&mut socket, &mut sink)).await;
}

/// Sends a reset, after what was written has gone out.
pub async fn reset(socket: TcpStream) {
    _ = socket.set_zero_linger();
    _ = timeout(LINGER_TIMEOUT, os::socket::wait_until_sent(&socket)).await;
}

/// Has the kernel discard what arrives on `socket`, or stop doing so. Warns once where it cannot.
pub fn drop_packets(socket: &impl AsFd, dropping: bool) {
    static WARNED: Once = Once::new();
    let Err(cause) = os::socket::drop_packets(socket, dropping) else {
        return;
    };
    if dropping && cause.kind() == io::ErrorKind::Unsupported {
        WARNED.call_once(|| {
            tracing::warn!(
                "only Linux can drop packets: blackhole stops relaying, but the kernel still \
                 acknowledges"
            );
        });
    }
}

/// The connections whose packets are being dropped.
#[derive(Default)]
pub struct Blackholes {
    /// One ticket for each, newest first. Dropping a ticket evicts its connection.
    tickets: Mutex<VecDeque<oneshot::Sender<()>>>,
}

pub enum BlackholeEnd<T> {
    Healed(T),
    /// The connection was given up to make room for a newer one.
    Evicted,
}

impl Blackholes {
    /// Drops the socket's packets until `healed` resolves.
    pub async fn hold<T>(
        &self,
        socket: &TcpStream,
        healed: impl Future<Output = T>,
    ) -> BlackholeEnd<T> {
        let evicted = self.admit();
        let dropping = async {
            // What was written before the fault needs the client's acknowledgements to get out.
            _ = os::socket::wait_until_sent(socket).await;
            drop_packets(socket, true);
            _ = evicted.await;
        };
        let end = tokio::select! {
            outcome = healed => BlackholeEnd::Healed(outcome),
            () = dropping => BlackholeEnd::Evicted,
        };
        drop_packets(socket, false);
        end
    }

    /// Takes in one more connection. The result resolves if that connection is evicted.
    fn admit(&self) -> oneshot::Receiver<()> {
        let (ticket, evicted) = oneshot::channel();
        let mut tickets = lock(&self.tickets);
        tickets.retain(|ticket| !ticket.is_closed());
        tickets.truncate(MAX_BLACKHOLED - 1);
        tickets.push_front(ticket);
        evicted
    }
}
