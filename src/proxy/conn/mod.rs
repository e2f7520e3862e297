//! The life of one client connection, from accept to its record in the journal.

mod driver;
mod handshake;

use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::sync::{mpsc, watch};

use crate::fault::Scene;
use crate::journal::{self, Record};
use crate::profile::Client;
use crate::proxy::io::peer::Peer;
use crate::proxy::io::socket;
use crate::proxy::state::{Shared, State};
use crate::relay::{Closing, Context, End};
use crate::tls::Identity;

/// What is known of a connection, apart from its sockets.
pub struct Connection {
    pub id: u64,
    pub shared: Arc<Shared>,
    pub changes: watch::Receiver<State>,
    /// The state as last taken from `changes`.
    pub state: State,
    pub client: Client,
    pub identity: Arc<Identity>,
}

pub async fn serve(
    socket: TcpStream,
    shared: Arc<Shared>,
    mut changes: watch::Receiver<State>,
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
    let greeted = heeding_outages(
        Box::pin(handshake::greet(&mut connection, &mut client)),
        &mut interruption,
    )
    .await;
    let end = match greeted {
        Ok((upstream, relay)) => driver::run(&mut connection, &mut client, upstream, relay).await,
        Err(end) => end,
    };
    connection.record(started, &client, end);

    let gone = client.leg.closed.is_some();
    drop(connection);
    let Some(socket) = client.into_socket() else {
        return;
    };
    let parting = async {
        match end.how {
            Closing::Reset => socket::reset(socket).await,
            _ if gone => {}
            _ => socket::close(socket).await,
        }
    };
    tokio::select! { biased; () = parting => {}, _ = interruption.wait_for(|state| state.stopping) => {} }
}

/// Ends `work` on a refusal or a stop, and suspends it for a blackhole.
async fn heeding_outages<T>(
    mut work: impl Future<Output = Result<T, End>> + Unpin,
    changes: &mut watch::Receiver<State>,
) -> Result<T, End> {
    loop {
        let suspended = match &*changes.borrow_and_update() {
            state if state.stopping => return Err(End::STOPPED),
            state if state.ends_connections() => return Err(End::injected(Closing::Reset)),
            state => state.outage.is_some(),
        };
        tokio::select! {
            biased;
            changed = changes.changed() => changed.map_err(|_| End::STOPPED)?,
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

    pub fn context(&self) -> Context<'_> {
        let recorder = &self.shared.recorder;
        let scene = Scene {
            plan: &self.state.plan,
            recorder,
            client: &self.client,
            conn: self.id,
            now: recorder.now(),
        };
        Context {
            scene,
            shared: &self.shared,
            identity: &self.identity,
            stale: &self.state.stale,
        }
    }

    /// Reports why the connection cannot go on.
    pub fn fail(&self, end: End, cause: impl std::fmt::Display) -> End {
        self.context().scene.note(&cause.to_string());
        end
    }

    /// Drops the client's packets until `length` has passed or `healed` holds of the state.
    pub async fn blackhole(
        &self,
        client: &Peer,
        length: Option<Duration>,
        healed: impl Fn(&State) -> bool,
    ) -> Result<(), End> {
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
                End::injected(Closing::Reset),
                "reset to stay within the limit of 1024 blackholed connections",
            )),
            true if self.changes.borrow().stopping => Err(End::STOPPED),
            true => Ok(()),
        }
    }

    fn record(&self, started: Duration, client: &Peer, end: End) {
        self.shared.recorder.write(|| {
            Record::Connection(journal::Connection {
                t: journal::seconds(self.shared.recorder.now()),
                epoch: self.state.plan.epoch,
                conn: self.id,
                started: journal::seconds(started),
                alpn: self.client.alpn,
                bytes_in: client.bytes_in,
                bytes_out: client.bytes_out,
                ended_by: end.by,
                at_stop: end.at_stop,
            })
        });
        self.shared.counts.closed_connections.next();
    }
}
