//! What is known of one connection, apart from its sockets.

use std::fmt::Display;
use std::future::pending;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use crate::fault::Caller;
use crate::journal::{self, ConnectionRecord, Record};
use crate::profile::ClientFacts;
use crate::proxy::io::peer::Peer;
use crate::proxy::io::socket::{BlackholeEnd, MAX_BLACKHOLED};
use crate::proxy::owners::Lookup;
use crate::proxy::state::{ProxyState, Shared};
use crate::relay::{CloseKind, ConnContext, Disconnect};
use crate::tls::Identity;

pub struct Connection {
    pub id: u64,
    pub shared: Arc<Shared>,
    /// The proxy's state as of the last [`Connection::refresh`].
    pub state: ProxyState,
    pub client: ClientFacts,
    pub identity: Arc<Identity>,
    started: Duration,
    /// Whether it was accepted during its suite's start-up.
    from_start_up: bool,
    lifeline: Lifeline,
    process: ProcessSearch,
}

/// How far we are in finding the process that made the connection.
enum ProcessSearch {
    /// Nothing has needed it yet.
    NotBegun {
        from: SocketAddr,
    },
    Running(Lookup),
    /// What was found, if anything, is in [`Connection::client`].
    Done,
}

/// Tells a connection when the proxy's state changes, and whether the change is the end of it.
#[derive(Clone)]
pub struct Lifeline {
    changes: watch::Receiver<ProxyState>,
    refusals_at_accept: u64,
}

impl Connection {
    pub fn new(
        shared: Arc<Shared>,
        from: SocketAddr,
        mut changes: watch::Receiver<ProxyState>,
    ) -> Self {
        let state = changes.borrow_and_update().clone();
        Self {
            id: shared.counts.connections.next(),
            client: ClientFacts {
                suite: state.plan.suite_name().into(),
                ..ClientFacts::default()
            },
            from_start_up: state.plan.is_dormant(),
            identity: shared.upstream.identities.anonymous(),
            started: shared.clock.now(),
            lifeline: Lifeline {
                changes,
                refusals_at_accept: state.refusals,
            },
            process: ProcessSearch::NotBegun { from },
            state,
            shared,
        }
    }

    /// A lifeline that has seen the changes up to the last refresh.
    pub fn lifeline(&self) -> Lifeline {
        self.lifeline.clone()
    }

    /// Takes up the proxy's latest state, and returns whether the profile has been switched.
    pub fn refresh(&mut self) -> bool {
        let epoch = self.state.plan.epoch;
        self.state = self.lifeline.changes.borrow_and_update().clone();
        self.state.plan.epoch != epoch
    }

    /// Whether the proxy's state has changed since the last refresh.
    pub fn needs_refresh(&self) -> bool {
        self.lifeline.changes.has_changed().unwrap_or(true)
    }

    /// Fails if, as of the last refresh, a stop or an outage has ended this connection.
    pub fn check_alive(&self) -> Result<(), Disconnect> {
        self.lifeline.check_alive(&self.state)
    }

    /// Sets off the search for the client's process, if the journal or a rule has a use for it.
    pub fn begin_process_search(&mut self, client: &Peer) {
        let ProcessSearch::NotBegun { from } = self.process else {
            return;
        };
        if !self.shared.recorder.has_journal() && !self.state.plan.needs_process() {
            return;
        }
        let server = client.socket().and_then(|socket| socket.local_addr().ok());
        let lookup = server.and_then(|server| self.shared.owners.look_up(from, server));
        self.process = match lookup {
            Some(lookup) => ProcessSearch::Running(lookup),
            None => ProcessSearch::Done,
        };
    }

    /// Waits for that search. It must end before the client gets any answer, because a client that
    /// has its answer may exit, and then there is no process to be found.
    pub async fn find_process(&mut self, client: &Peer) {
        self.begin_process_search(client);
        let ProcessSearch::Running(lookup) = &mut self.process else {
            return;
        };
        let owner = lookup.owner().await;
        tracing::debug!(?owner, "looked for the client's process");
        self.process = ProcessSearch::Done;
        if let Some(owner) = owner {
            self.client.pid = Some(owner.pid);
            self.client.process = Some(owner.name);
        }
    }

    pub fn context(&self) -> ConnContext<'_> {
        ConnContext {
            plan: &self.state.plan,
            recorder: &self.shared.recorder,
            client: &self.client,
            caller: Caller {
                certificate: &self.identity.certificate,
                common_name: self.identity.common_name.as_deref(),
                attestation: self.identity.attestation.as_ref(),
            },
            upstream: &self.shared.upstream.url,
            stale: &self.state.stale,
            request_ids: &self.shared.counts.requests,
            commons: &self.shared.commons,
            conn: self.id,
            now: self.shared.clock.now(),
        }
    }

    /// Reports why the connection cannot go on, and hands `end` back for the caller to return.
    pub fn fail(&self, end: Disconnect, cause: impl Display) -> Disconnect {
        self.context().note(&cause.to_string());
        end
    }

    /// Carries out a `blackhole` fault, which lasts for `length` or until the profile is switched.
    pub async fn blackhole(
        &self,
        client: &Peer,
        length: Option<Duration>,
    ) -> Result<(), Disconnect> {
        let epoch = self.state.plan.epoch;
        let heals = length.map(|length| self.shared.clock.now() + length);
        self.drop_packets(client, heals, |state| state.plan.epoch != epoch)
            .await
    }

    /// Drops the client's packets for as long as the whole port is blackholed.
    pub async fn wait_out_outage(&self, client: &Peer) -> Result<(), Disconnect> {
        self.drop_packets(client, None, |state| state.outage.is_none())
            .await
    }

    /// Journals the connection and counts it as closed.
    pub fn finish(self, client: &Peer, end: Disconnect) {
        tracing::debug!(by = ?end.by, how = ?end.how, client.bytes_in, client.bytes_out, "closed");
        // The journal leaves out a suite's start-up.
        if !self.state.plan.is_dormant() {
            self.record(client, end);
        }
        self.shared.counts.closed_connections.next();
    }

    fn record(&self, client: &Peer, end: Disconnect) {
        self.shared.recorder.write(|| {
            Record::Connection(ConnectionRecord {
                t: journal::seconds(self.shared.clock.now()),
                epoch: self.state.plan.epoch,
                conn: self.id,
                started: journal::seconds(self.started),
                alpn: self.client.alpn.name(),
                bytes_in: client.bytes_in,
                bytes_out: client.bytes_out,
                ended_by: end.by,
                at_stop: end.at_stop,
                pid: self.client.pid,
                process: self.client.process.as_deref(),
                suite: self.context().suite(),
                from_start_up: self.from_start_up,
            })
        });
    }

    /// Drops the client's packets until the time `heals`, or until `has_healed` holds.
    async fn drop_packets(
        &self,
        client: &Peer,
        heals: Option<Duration>,
        has_healed: impl Fn(&ProxyState) -> bool,
    ) -> Result<(), Disconnect> {
        let Some(socket) = client.socket() else {
            return Ok(());
        };
        tracing::debug!("dropping the client's packets");
        let mut lifeline = self.lifeline();
        let healed = async {
            tokio::select! {
                () = self.shared.clock.wait_until(heals) => Ok(()),
                result = lifeline.wait_for(has_healed) => result,
            }
        };
        match self.shared.blackholes.hold(socket, healed).await {
            BlackholeEnd::Healed(result) => result,
            BlackholeEnd::Evicted => Err(self.fail(
                Disconnect::injected(CloseKind::Reset),
                format!(
                    "reset to stay within the limit of {MAX_BLACKHOLED} blackholed connections"
                ),
            )),
        }
    }
}

impl Lifeline {
    /// Runs `work`, except that a blackholed port suspends it, and a refusal or a stop ends it.
    pub async fn run_unless_outage<T>(
        &mut self,
        mut work: impl Future<Output = Result<T, Disconnect>> + Unpin,
    ) -> Result<T, Disconnect> {
        loop {
            let state = self.latest();
            self.check_alive(&state)?;
            let suspended = state.outage.is_some();
            drop(state);
            tokio::select! {
                biased;
                () = self.changed() => {}
                result = &mut work, if !suspended => return result,
            }
        }
    }

    /// Waits until `condition` holds of the proxy's state. Fails if the connection must end first.
    pub async fn wait_for(
        &mut self,
        condition: impl Fn(&ProxyState) -> bool,
    ) -> Result<(), Disconnect> {
        loop {
            let state = self.latest();
            self.check_alive(&state)?;
            if condition(&state) {
                return Ok(());
            }
            drop(state);
            self.changed().await;
        }
    }

    /// Waits for a change that this lifeline has not seen.
    pub async fn changed(&mut self) {
        // The listener outlives its connections unless the runtime is going down, and then this
        // task is about to be dropped too.
        if self.changes.changed().await.is_err() {
            pending().await
        }
    }

    /// Waits until the proxy is stopping.
    pub async fn stopped(&mut self) {
        _ = self.changes.wait_for(|state| state.stopping).await;
    }

    fn latest(&mut self) -> ProxyState {
        self.changes.borrow_and_update().clone()
    }

    fn check_alive(&self, state: &ProxyState) -> Result<(), Disconnect> {
        if state.stopping {
            return Err(Disconnect::STOPPED);
        }
        if state.refusals != self.refusals_at_accept {
            return Err(Disconnect::injected(CloseKind::Reset));
        }
        Ok(())
    }
}
