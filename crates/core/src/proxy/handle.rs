//! How the layers above start a proxy, steer it and ask what it has done.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use socket2::Socket;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};

use super::listener::{Listener, ListenerCommand, ListenerOrder};
use super::port::Port;
use super::rival;
use super::state::{ProxyState, Setup, Shared};
use crate::base::{file, lock};
use crate::fault::conflict::{RivalOutcome, RivalWrite};
use crate::fault::{ActivityMeter, Cues, Firing, KillHook};
use crate::journal::{self, Record};
use crate::k8s::kubeconfig::Url;
use crate::profile::Mode;
use crate::schedule::{EpochSpec, Plan, Step};
use crate::tls;

/// A running proxy, usable from any thread but its own. Each call returns once it has taken effect.
#[derive(Clone)]
pub struct ProxyHandle {
    pub(super) shared: Arc<Shared>,
    state: watch::Sender<ProxyState>,
    orders: Arc<Mutex<mpsc::UnboundedSender<ListenerOrder>>>,
    pub(super) runtime: Handle,
    /// The lock is held through a switch or a stop, so that no new follower misses one.
    pub(super) followers: Arc<Mutex<Vec<ProxyHandle>>>,
}

/// How much a proxy has carried since it started.
pub struct TrafficCarried {
    pub connections: u64,
    pub open_connections: u64,
    pub requests: u64,
}

/// Starts serving on a bound socket, within the current runtime. `first` must have a seed.
///
/// With no socket the proxy is a leader, and only its followers carry traffic.
pub fn start(
    bound: Option<Socket>,
    address: SocketAddr,
    setup: Setup,
    first: EpochSpec,
) -> io::Result<ProxyHandle> {
    let shared = Arc::new(Shared::new(setup));
    let port = match bound {
        Some(bound) => Port::open(bound, address)?,
        None => Port::absent(address),
    };
    let listener = Listener::new(shared.clone(), port, first);
    let (orders, inbox) = mpsc::unbounded_channel();
    Ok(ProxyHandle::spawn(shared, listener, orders, inbox))
}

impl ProxyHandle {
    pub(super) fn spawn(
        shared: Arc<Shared>,
        listener: Listener,
        orders: mpsc::UnboundedSender<ListenerOrder>,
        inbox: mpsc::UnboundedReceiver<ListenerOrder>,
    ) -> Self {
        let state = listener.state();
        tokio::spawn(listener.run(inbox));
        Self {
            shared,
            state,
            orders: Arc::new(Mutex::new(orders)),
            runtime: Handle::current(),
            followers: Arc::default(),
        }
    }

    /// The profile in effect, with its counters.
    pub fn plan(&self) -> Arc<Plan> {
        self.state.borrow().plan.clone()
    }

    pub fn mode(&self) -> Mode {
        self.shared.mode
    }

    pub fn upstream_url(&self) -> &Url {
        &self.shared.upstream.url
    }

    /// The time since the proxy started, which is the time that the journal uses.
    pub fn now(&self) -> Duration {
        self.shared.clock.now()
    }

    pub fn traffic(&self) -> TrafficCarried {
        let counts = &self.shared.counts;
        let closed = counts.closed_connections.total();
        let connections = counts.connections.total();
        TrafficCarried {
            connections,
            open_connections: connections.saturating_sub(closed),
            requests: counts.requests.total(),
        }
    }

    /// The latest firings, oldest first.
    pub fn firings(&self) -> Vec<Firing> {
        self.shared.recorder.firings()
    }

    /// For each watch that has been answered and has not ended, a line as the journal would have it.
    pub fn open_watches(&self) -> Vec<String> {
        self.shared.recorder.open_watches()
    }

    /// Lets clients that prove this certificate go upstream with it. Both arguments are PEM.
    pub fn learn_identity(&self, chain: &[u8], key: &[u8]) -> Result<(), tls::Error> {
        self.shared.upstream.identities.learn(chain, key)
    }

    /// Journals the record that `make` builds from the present time, in seconds, and epoch.
    pub fn record<'a>(&self, make: impl FnOnce(f64, u64) -> Record<'a>) {
        let epoch = self.plan().epoch;
        let time = journal::seconds(self.now());
        self.shared.recorder.write(|| make(time, epoch));
    }

    /// Fails if any of the journal could not be written.
    pub fn flush_journal(&self) -> Result<(), file::Error> {
        self.shared.recorder.flush()
    }

    /// Has every connection advance its relay, as it must when something that it waits for changes.
    pub fn wake_connections(&self) {
        self.state.send_modify(|_| {});
    }

    /// Gives the `kill` fault its means. Only the first hook is kept.
    pub fn on_kill(&self, hook: KillHook) {
        _ = self.shared.commons.kill.set(hook);
    }

    /// Gives the `conflict` fault its means: a blocking call that makes the other client's write.
    pub fn on_conflict(
        &self,
        write: impl FnMut(&RivalWrite) -> RivalOutcome + Send + 'static,
    ) -> io::Result<()> {
        let state = self.state.clone();
        let hook = rival::start(write, move || state.send_modify(|_| {}))?;
        _ = self.shared.commons.rival.set(hook);
        Ok(())
    }

    /// Names the scenario's current step, for the journal and for rules. Call it before the step
    /// changes anything.
    pub fn begin_step(&self, step: &Step) {
        self.plan().begin_step(step);
        self.shared.commons.history.begin_step(step);
    }

    /// Ends every `hold` and `behind` that has no time of its own. Their events follow shortly.
    pub fn release_holds(&self) {
        self.shared.commons.holds.release();
        self.wake_connections();
    }

    /// Whether a `hold` or a `behind` is keeping a watch back.
    pub fn is_holding(&self) -> bool {
        self.shared.commons.holds.is_any_in_force()
    }

    /// What faults ask of a scenario. Wake the connections after answering one.
    pub fn cues(&self) -> &Cues {
        &self.shared.commons.cues
    }

    /// What the client is doing, which tells a scenario that a controller has gone quiet.
    pub fn activity(&self) -> &ActivityMeter {
        &self.shared.commons.activity
    }

    /// Starts to collect [`Self::secret_values`], from the requests that begin after this.
    pub fn collect_secret_values(&self) {
        self.shared.commons.secrets.turn_on();
    }

    /// The decoded values of the Secrets that passed either way, here or through a follower, and the
    /// tokens that were issued or reviewed. Each comes once, and together they are at most 256 MiB.
    /// In passthrough no request is read, so there are none.
    pub fn secret_values(&self) -> Vec<Vec<u8>> {
        self.shared.commons.secrets.all()
    }

    /// Whether a value may have passed that is not among [`Self::secret_values`], because it was
    /// over the bound or in a body that could not be read, such as CBOR.
    pub fn has_missed_secret_values(&self) -> bool {
        self.shared.commons.secrets.has_missed_some()
    }

    /// How many faults have fired under every profile so far.
    pub fn firing_count(&self) -> u64 {
        self.shared.recorder.firing_count()
    }

    pub fn switch(&self, epoch: EpochSpec) {
        let followers = lock(&self.followers);
        self.send(ListenerCommand::Switch(Box::new(epoch)));
        for follower in followers.iter() {
            follower.send(ListenerCommand::Follow(self.plan()));
        }
    }

    /// Closes the port and every connection, and waits for their records.
    pub fn stop(&self) {
        let mut followers = lock(&self.followers);
        for follower in followers.drain(..) {
            follower.stop();
        }
        self.send(ListenerCommand::Stop);
    }

    pub fn is_stopped(&self) -> bool {
        self.state.borrow().stopping
    }

    fn send(&self, command: ListenerCommand) {
        // An order that is sent just as the channel closes may never be dropped, and its sender
        // would wait for ever. So orders go one at a time, and none goes after a stop.
        let orders = lock(&self.orders);
        if self.is_stopped() {
            return;
        }
        let (done, finished) = std::sync::mpsc::channel();
        _ = orders.send(ListenerOrder { command, done });
        _ = finished.recv();
    }
}
