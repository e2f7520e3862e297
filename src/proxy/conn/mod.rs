//! The life of one client connection, from accept to its record in the journal.

mod driver;
mod handshake;

use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::sync::{mpsc, watch};

use crate::fault::Caller;
use crate::journal::{self, Record};
use crate::profile::Client;
use crate::proxy::io::peer::Peer;
use crate::proxy::io::socket;
use crate::proxy::state::{ProxyState, Shared};
use crate::relay::{CloseKind, ConnContext, Disconnect};
use crate::tls::Identity;

/// What is known of a connection, apart from its sockets.
pub struct Connection {
    pub id: u64,
    pub shared: Arc<Shared>,
    pub changes: watch::Receiver<ProxyState>,
    /// The state as last taken from `changes`.
    pub state: ProxyState,
    pub client: Client,
    pub identity: Arc<Identity>,
}

pub async fn serve(
    socket: TcpStream,
    shared: Arc<Shared>,
    mut changes: watch::Receiver<ProxyState>,
    _alive: mpsc::Sender<()>,
) {
    _ = socket.set_nodelay(true);
    let (started, state) = (shared.recorder.now(), changes.borrow_and_update().clone());
    let (client, identity) = (
        Client {
            alpn: "none",
            ..Client::default()
        },
        shared.upstream.identities.anonymous(),
    );
    let mut connection = Connection {
        id: shared.counts.connections.next(),
        shared,
        changes,
        state,
        client,
        identity,
    };
    let mut client = Peer::new(socket.into());

    let mut interruption = connection.changes.clone();
    // Boxed, so that the handshakes' large state is not carried for the connection's life.
    let greeted = run_unless_outage(
        Box::pin(handshake::greet(&mut connection, &mut client)),
        &mut interruption,
    )
    .await;
    let end = match greeted {
        Ok((upstream, relay)) => driver::run(&mut connection, &mut client, upstream, relay).await,
        Err(end) => end,
    };
    connection.record(started, &client, end);

    let gone = client.buffers.closed.is_some();
    drop(connection);
    let Some(socket) = client.into_socket() else {
        return;
    };
    let parting = async {
        match end.how {
            CloseKind::Reset => socket::reset(socket).await,
            _ if gone => {}
            _ => socket::close(socket).await,
        }
    };
    tokio::select! { biased; () = parting => {}, _ = interruption.wait_for(|state| state.stopping) => {} }
}

/// Ends `work` on a refusal or a stop, and suspends it for a blackhole.
async fn run_unless_outage<T>(
    mut work: impl Future<Output = Result<T, Disconnect>> + Unpin,
    changes: &mut watch::Receiver<ProxyState>,
) -> Result<T, Disconnect> {
    loop {
        let suspended = match &*changes.borrow_and_update() {
            state if state.stopping => return Err(Disconnect::STOPPED),
            state if state.ends_connections() => {
                return Err(Disconnect::injected(CloseKind::Reset));
            }
            state => state.outage.is_some(),
        };
        tokio::select! {
            biased;
            changed = changes.changed() => changed.map_err(|_| Disconnect::STOPPED)?,
            done = &mut work, if !suspended => return done,
        }
    }
}

impl Connection {
    /// Takes up the latest state, and returns whether the profile has been switched.
    pub fn refresh(&mut self) -> bool {
        let epoch = self.state.plan.epoch;
        self.state = self.changes.borrow_and_update().clone();
        self.state.plan.epoch != epoch
    }

    pub fn context(&self) -> ConnContext<'_> {
        let recorder = &self.shared.recorder;
        ConnContext {
            plan: &self.state.plan,
            recorder,
            client: &self.client,
            caller: Caller {
                certificate: &self.identity.certificate,
                common_name: self.identity.common_name.as_deref(),
            },
            upstream: &self.shared.upstream.url,
            stale: &self.state.stale,
            request_ids: &self.shared.counts.requests,
            conn: self.id,
            now: recorder.now(),
        }
    }

    /// Reports why the connection cannot go on.
    pub fn fail(&self, end: Disconnect, cause: impl std::fmt::Display) -> Disconnect {
        self.context().note(&cause.to_string());
        end
    }

    /// Drops the client's packets until `length` has passed or `healed` holds of the state.
    pub async fn blackhole(
        &self,
        client: &Peer,
        length: Option<Duration>,
        healed: impl Fn(&ProxyState) -> bool,
    ) -> Result<(), Disconnect> {
        let Some(socket) = client.socket() else {
            return Ok(());
        };
        let mut changes = self.changes.clone();
        let over = async {
            tokio::select! {
                () = tokio::time::sleep(length.unwrap_or_default()), if length.is_some() => {}
                _ = changes.wait_for(|state| state.ends_connections() || healed(state)) => {}
            }
        };
        match self.shared.blackholes.hold(socket, over).await {
            false => Err(self.fail(
                Disconnect::injected(CloseKind::Reset),
                "reset to stay within the limit of 1024 blackholed connections",
            )),
            true if self.changes.borrow().stopping => Err(Disconnect::STOPPED),
            true => Ok(()),
        }
    }

    fn record(&self, started: Duration, client: &Peer, end: Disconnect) {
        self.shared.recorder.write(|| {
            Record::Connection(journal::ConnectionRecord {
                t: journal::seconds(self.shared.recorder.now()),
                epoch: self.state.plan.epoch,
                conn: self.id,
                started: journal::seconds(started),
                alpn: self.client.alpn,
                bytes_in: client.bytes_in,
                bytes_out: client.bytes_out,
                ended_by: end.by,
                at_stop: end.at_stop,
                ..Default::default()
            })
        });
        self.shared.counts.closed_connections.next();
    }
}
