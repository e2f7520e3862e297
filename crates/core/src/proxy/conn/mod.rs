//! The life of one client connection, from accept to its record in the journal.
//!
//! `handshake` takes it as far as a relay, and `driver` runs that relay to the end. Both work on
//! the [`Connection`] in `info`.

mod driver;
mod handshake;
mod info;
mod opening;

use tokio::net::TcpStream;
use tokio::sync::mpsc;

pub use self::info::Connection;
use self::info::Lifeline;
use crate::proxy::io::peer::Peer;
use crate::proxy::io::socket;
use crate::relay::{CloseKind, Disconnect};

/// Serves one client. A stopping proxy waits for `_alive` to be dropped.
pub async fn serve(mut connection: Connection, socket: TcpStream, _alive: mpsc::Sender<()>) {
    _ = socket.set_nodelay(true);
    let mut client = Peer::new(socket.into());
    let mut lifeline = connection.lifeline();
    // The search runs while the client is still writing its ClientHello.
    connection.begin_process_search(&client);

    // Boxed, so that the handshakes' large state is not carried for the connection's whole life.
    let handshake = Box::pin(handshake::establish(&mut connection, &mut client));
    let end = match lifeline.run_unless_outage(handshake).await {
        Ok(established) => driver::run(&mut connection, &mut client, established).await,
        Err(end) => {
            connection.find_process(&client).await;
            end
        }
    };
    connection.finish(&client, end);
    close(client, end, lifeline).await;
}

/// Ends the client's TCP connection in the way that `end` calls for.
async fn close(client: Peer, end: Disconnect, mut lifeline: Lifeline) {
    let has_left = client.buffers.closed.is_some();
    let Some(socket) = client.into_socket() else {
        return;
    };
    let closing = async {
        if end.how == CloseKind::Reset {
            socket::reset(socket).await;
        } else if !has_left {
            socket::close(socket).await;
        }
    };
    tokio::select! {
        biased;
        () = closing => {}
        () = lifeline.stopped() => {}
    }
}
