//! The task that owns the port: it accepts, switches profiles and carries out the `listen` stage.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, mpsc as blocking};
use std::time::Duration;

use socket2::{Domain, Socket, Type};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::time::sleep_until;

use super::conn;
use super::io::socket;
use super::state::{Outage, ProxyState, Shared};
use crate::base::text::{count, printable};
use crate::base::{lock, os};
use crate::fault::earliest;
use crate::journal::{self, Record, StartRecord};
use crate::profile::{Fault, Stage};
use crate::schedule::EpochSpec;
use crate::schedule::{Plan, key};

const BACKLOG: i32 = 4096;
/// The pause after a failure to accept or to listen again.
const RETRY: Duration = Duration::from_millis(50);

/// A switch or else a stop, and a sender that is dropped once it is done.
type Command = (Option<EpochSpec>, blocking::Sender<()>);

/// Steers a running proxy from any thread. Each call returns once it has taken effect.
#[derive(Clone)]
pub struct Control {
    pub shared: Arc<Shared>,
    state: watch::Receiver<ProxyState>,
    commands: Arc<Mutex<mpsc::UnboundedSender<Command>>>,
}

impl Control {
    pub fn plan(&self) -> Arc<Plan> {
        self.state.borrow().plan.clone()
    }

    pub fn is_stopped(&self) -> bool {
        self.state.borrow().stopping
    }

    pub fn switch(&self, switch: EpochSpec) {
        self.command(Some(switch));
    }

    /// Closes the port and every connection, and waits for their records.
    pub fn stop(&self) {
        self.command(None);
    }

    fn command(&self, command: Option<EpochSpec>) {
        // One at a time and none after a stop: what is sent as the channel closes is never dropped.
        let commands = lock(&self.commands);
        if !self.is_stopped() {
            let (done, wait) = blocking::channel();
            _ = commands.send((command, done));
            _ = wait.recv();
        }
    }
}

/// A socket that holds `address` and does not listen yet.
pub fn bind(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    Ok(socket)
}

/// Starts serving on a bound socket, within the current runtime. `first` must have a seed.
pub fn start(
    bound: Socket,
    address: SocketAddr,
    shared: Shared,
    first: EpochSpec,
) -> io::Result<Control> {
    let shared = Arc::new(shared);
    let port = Port::Listening(listen(bound)?);
    let (publisher, state) = watch::channel(state_for(first, None, &shared));
    let mut listener = Listener {
        shared: shared.clone(),
        address,
        port,
        publisher,
        windows: BTreeMap::new(),
        trouble: false,
    };
    listener.review();
    let (commands, inbox) = mpsc::unbounded_channel();
    tokio::spawn(listener.run(inbox));
    Ok(Control {
        shared,
        state,
        commands: Arc::new(commands.into()),
    })
}

struct Listener {
    shared: Arc<Shared>,
    address: SocketAddr,
    port: Port,
    publisher: watch::Sender<ProxyState>,
    /// The latest window of each `listen` rule.
    windows: BTreeMap<usize, Window>,
    /// Whether the last try to accept or listen failed, and has been reported.
    trouble: bool,
}

enum Port {
    Listening(TcpListener),
    /// Still bound where that refuses connections, so that nothing else is given the port.
    Refusing(Option<Socket>),
}

struct Window {
    opened: Duration,
    /// The outage that fired in it, and when that ends.
    outage: Option<(Outage, Option<Duration>)>,
}

impl Listener {
    async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Command>) {
        // Each connection holds a sender, so the channel closes when the last has ended.
        let (alive, mut all_ended) = mpsc::channel::<()>(1);
        let mut wake = self.review();
        let _done = loop {
            let accepting = self.publisher.borrow().outage.is_none();
            let timer = sleep_until(self.shared.recorder.instant(wake.unwrap_or_default()));
            tokio::select! {
                biased;
                command = inbox.recv() => match command {
                    Some((Some(switch), _done)) => wake = self.switch(switch),
                    stop => break stop,
                },
                () = timer, if wake.is_some() => wake = self.review(),
                accepted = self.port.accept(), if accepting => match accepted {
                    Ok(socket) => {
                        self.trouble = false;
                        tokio::spawn(conn::serve(socket, self.shared.clone(), self.publisher.subscribe(), alive.clone()));
                    }
                    Err(cause) if cause.kind() == io::ErrorKind::ConnectionAborted => {}
                    Err(cause) => {
                        self.report(&format!("cannot accept connections: {cause}; trying again"));
                        tokio::time::sleep(RETRY).await;
                    }
                },
            }
        };
        self.port = Port::Refusing(None);
        self.publisher.send_modify(|state| state.stopping = true);
        drop(alive);
        all_ended.recv().await;
    }

    fn switch(&mut self, switch: EpochSpec) -> Option<Duration> {
        let previous = self.publisher.borrow().plan.clone();
        let state = state_for(switch, Some(&previous), &self.shared);
        let plan = &state.plan;
        tracing::info!(
            "switched to {} ({}, seed {})",
            printable(&plan.label),
            count(plan.profile.rules.len(), "rule"),
            plan.seed
        );
        self.windows.clear();
        self.publisher.send_modify(|current| {
            *current = ProxyState {
                outage: current.outage,
                ..state
            }
        });
        self.review()
    }

    /// Brings the port into line with the `listen` rules, and returns when to do so again.
    fn review(&mut self) -> Option<Duration> {
        let (plan, now) = (
            self.publisher.borrow().plan.clone(),
            self.shared.recorder.now(),
        );
        let (mut outage, mut wake) = (None, None);
        for (index, _) in plan.rules_at(Stage::Listen) {
            wake = earliest(wake, plan.window_changes(index, now));
            let Some(opened) = plan.window_opened(index, now) else {
                continue;
            };
            if self
                .windows
                .get(&index)
                .is_none_or(|window| window.opened != opened)
            {
                let pick = plan.count(index, key::EVERYTHING.into(), now);
                let faults =
                    pick.and_then(|pick| self.shared.recorder.fire(&plan, &pick, now, None, None));
                let outage = faults.map(|faults| match faults[0] {
                    Fault::Blackhole(length) => {
                        (Outage::Blackhole, length.map(|length| opened + length))
                    }
                    _ => (Outage::Refuse, None),
                });
                self.windows.insert(index, Window { opened, outage });
            }
            if let Some((kind, end)) = self.windows[&index]
                .outage
                .filter(|(_, end)| end.is_none_or(|end| now < end))
            {
                (outage, wake) = (outage.or(Some(kind)), earliest(wake, end));
            }
        }
        if let Err(cause) = self.port.follow(outage, self.address) {
            self.report(&format!(
                "cannot listen on {} again: {cause}; trying again",
                self.address
            ));
            wake = earliest(wake, Some(now + RETRY));
        }
        self.publisher
            .send_if_modified(|state| std::mem::replace(&mut state.outage, outage) != outage);
        wake
    }

    fn report(&mut self, message: &str) {
        if !std::mem::replace(&mut self.trouble, true) {
            self.shared
                .recorder
                .note(&self.publisher.borrow().plan, None, message);
        }
    }
}

impl Port {
    async fn accept(&self) -> io::Result<TcpStream> {
        match self {
            Self::Listening(listener) => Ok(listener.accept().await?.0),
            Self::Refusing(_) => std::future::pending().await,
        }
    }

    fn follow(&mut self, outage: Option<Outage>, address: SocketAddr) -> io::Result<()> {
        match (&mut *self, outage == Some(Outage::Refuse)) {
            (Self::Listening(_), true) => {
                // The listener must close before another socket can bind.
                *self = Self::Refusing(None);
                *self = Self::Refusing(
                    os::socket::BOUND_SOCKET_REFUSES
                        .then(|| bind(address).ok())
                        .flatten(),
                );
            }
            (Self::Refusing(held), false) => {
                *self = Self::Listening(listen(held.take().map_or_else(|| bind(address), Ok)?)?)
            }
            _ => {}
        }
        if let Self::Listening(listener) = self {
            socket::drop_packets(listener, outage.is_some());
        }
        Ok(())
    }
}

fn listen(bound: Socket) -> io::Result<TcpListener> {
    bound.listen(BACKLOG)?;
    TcpListener::from_std(bound.into())
}

/// Makes the next plan and journals it.
fn state_for(switch: EpochSpec, previous: Option<&Plan>, shared: &Shared) -> ProxyState {
    let (epoch, seed) = previous.map_or((0, 0), |plan| (plan.epoch + 1, plan.seed));
    let plan = Plan::new(
        epoch,
        switch.label,
        switch.profile,
        seed,
        shared.recorder.now(),
        switch.pins,
    );
    shared.recorder.write(|| {
        let start = StartRecord {
            t: journal::seconds(plan.began),
            epoch,
            format: journal::FORMAT,
            seed: plan.seed,
            mode: shared.mode,
            via_connect: shared.via_connect,
            by_command: switch.by_command,
            label: plan.label.clone(),
            profile: plan.profile.to_value(),
            pins: None,
        };
        if epoch == 0 {
            Record::Start(start)
        } else {
            Record::Switch(start)
        }
    });
    ProxyState {
        plan: Arc::new(plan),
        stale: Arc::default(),
        outage: None,
        stopping: false,
    }
}
