//! The task that owns the port: it accepts connections, switches profiles and begins outages.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::sync::{mpsc, watch};
use tracing::Instrument;

use super::conn::{self, Connection};
use super::outage::Outages;
use super::port::Port;
use super::state::{ProxyState, Shared};
use crate::base::text::{count, printable};
use crate::fault::earliest;
use crate::journal::{self, Record, StartRecord, TallyRecord};
use crate::schedule::{EpochSpec, Plan};

/// The pause after a failure to accept a connection or to listen again.
const RETRY_INTERVAL: Duration = Duration::from_millis(50);

pub struct Listener {
    shared: Arc<Shared>,
    port: Port,
    state: watch::Sender<ProxyState>,
    outages: Outages,
    /// When the port must next be brought into line with the `listen` rules.
    next_review: Option<Duration>,
    /// Set while accepting or listening keeps failing, so that the failure is reported only once.
    trouble_reported: bool,
}

pub struct ListenerOrder {
    pub command: ListenerCommand,
    /// Dropped once the command has taken effect.
    pub done: std::sync::mpsc::Sender<()>,
}

pub enum ListenerCommand {
    Switch(Box<EpochSpec>),
    /// Has a follower take up its leader's new plan.
    Follow(Arc<Plan>),
    /// Tells a follower that its suite's start-up is over, so that its rules now apply.
    Wake,
    Stop,
}

impl Listener {
    /// Puts `first` into effect at once, so that an outage in it meets the very first client.
    pub fn new(shared: Arc<Shared>, port: Port, first: EpochSpec) -> Self {
        let plan = begin_epoch(&shared, &port, first, None);
        Self::with_plan(shared, port, plan)
    }

    pub fn with_plan(shared: Arc<Shared>, port: Port, plan: Plan) -> Self {
        let mut listener = Self {
            shared,
            port,
            outages: Outages::default(),
            state: watch::Sender::new(ProxyState::new(plan)),
            next_review: None,
            trouble_reported: false,
        };
        listener.review_outages();
        listener
    }

    pub fn state(&self) -> watch::Sender<ProxyState> {
        self.state.clone()
    }

    /// Serves until it is told to stop or every handle is gone.
    pub async fn run(mut self, mut orders: mpsc::UnboundedReceiver<ListenerOrder>) {
        // Each connection holds a clone of `alive`, so the channel closes when the last has ended.
        let (alive, mut all_ended) = mpsc::channel::<()>(1);
        let mut stop_done = None;
        loop {
            let accepting = self.state.borrow().outage.is_none();
            tokio::select! {
                biased;
                order = orders.recv() => {
                    let Some(ListenerOrder { command, done }) = order else { break };
                    match command {
                        ListenerCommand::Switch(epoch) => self.switch(*epoch),
                        ListenerCommand::Follow(plan) => self.follow(&plan),
                        ListenerCommand::Wake => self.wake(),
                        ListenerCommand::Stop => {
                            stop_done = Some(done);
                            break;
                        }
                    }
                }
                () = self.shared.clock.wait_until(self.next_review) => {
                    // After a stall, what was due on a connection before this outage goes first.
                    tokio::task::yield_now().await;
                    self.review_outages();
                }
                accepted = self.port.accept(), if accepting => match accepted {
                    Ok((socket, from)) => self.spawn_connection(socket, from, alive.clone()),
                    Err(cause) => self.recover_from_accept(cause).await,
                },
            }
        }
        drop(self.port);
        self.state.send_modify(|state| state.stopping = true);
        drop(alive);
        all_ended.recv().await;
        let plan = self.state.borrow().plan.clone();
        // A follower's tallies are its leader's.
        if plan.suite.is_none() {
            journal_tallies(&self.shared, &plan);
        }
        drop(stop_done);
    }

    fn spawn_connection(&mut self, socket: TcpStream, from: SocketAddr, alive: mpsc::Sender<()>) {
        self.trouble_reported = false;
        let connection = Connection::new(self.shared.clone(), from, self.state.subscribe());
        let span = tracing::debug_span!("connection", id = connection.id);
        tracing::debug!(parent: &span, %from, "accepted");
        tokio::spawn(conn::serve(connection, socket, alive).instrument(span));
    }

    async fn recover_from_accept(&mut self, cause: io::Error) {
        // This only means that the client left while it was in the queue.
        if cause.kind() == io::ErrorKind::ConnectionAborted {
            return;
        }
        self.report_trouble(&format!("cannot accept connections: {cause}; trying again"));
        tokio::time::sleep(RETRY_INTERVAL).await;
    }

    fn switch(&mut self, epoch: EpochSpec) {
        let previous = self.plan();
        journal_tallies(&self.shared, &previous);
        let plan = begin_epoch(&self.shared, &self.port, epoch, Some(&previous));
        tracing::info!(
            "switched to {} ({}, seed {})",
            printable(&plan.label),
            count(plan.profile.rules.len(), "rule"),
            plan.seed
        );
        self.put_into_effect(plan);
    }

    fn follow(&mut self, leaders: &Plan) {
        if let Some(suite) = self.plan().suite.clone() {
            self.put_into_effect(leaders.for_suite(suite));
        }
    }

    fn wake(&mut self) {
        self.review_outages();
        self.state.send_modify(|_| {});
    }

    fn put_into_effect(&mut self, plan: Plan) {
        self.outages = Outages::default();
        self.state.send_modify(|state| state.switch_to(plan));
        self.review_outages();
    }

    /// Brings the port and the connections into line with the `listen` rules.
    fn review_outages(&mut self) {
        let plan = self.plan();
        if self.port.is_absent() || plan.is_dormant() {
            return;
        }
        let now = self.shared.clock.now();
        let review = self.outages.review(&plan, &self.shared.recorder, now);
        self.next_review = review.next;
        if let Err(cause) = self.port.follow(review.outage) {
            let address = self.port.address();
            self.report_trouble(&format!(
                "cannot listen on {address} again: {cause}; trying again"
            ));
            self.next_review = earliest(review.next, Some(now + RETRY_INTERVAL));
        }
        let previous = self.state.borrow().outage;
        if review.outage != previous {
            tracing::debug!(outage = ?review.outage, "the port changed");
            self.state
                .send_modify(|state| state.change_outage(review.outage));
        }
    }

    fn report_trouble(&mut self, message: &str) {
        if !self.trouble_reported {
            self.trouble_reported = true;
            self.shared.note(&self.plan(), message);
        }
    }

    fn plan(&self) -> Arc<Plan> {
        self.state.borrow().plan.clone()
    }
}

/// Journals how often each rule of a plan that is ending has matched, which no other record shows.
fn journal_tallies(shared: &Shared, plan: &Plan) {
    for (rule, matches, _firings) in plan.tallies() {
        shared.recorder.write(|| {
            Record::Tally(TallyRecord {
                t: journal::seconds(shared.clock.now()),
                epoch: plan.epoch,
                rule: rule.name.clone(),
                matches,
            })
        });
    }
}

/// Makes the plan that follows `previous`, and journals it.
fn begin_epoch(shared: &Shared, port: &Port, spec: EpochSpec, previous: Option<&Plan>) -> Plan {
    let epoch = previous.map_or(0, |plan| plan.epoch + 1);
    let inherited_seed = previous.map_or(0, |plan| plan.seed);
    let plan = Plan::new(
        epoch,
        spec.label,
        spec.profile,
        inherited_seed,
        shared.clock.now(),
        spec.pins,
    );
    if let Some(step) = previous.and_then(Plan::step) {
        // A scenario's step goes on across a switch of profile.
        plan.begin_step(&step);
    }
    shared.recorder.write(|| {
        let start = StartRecord {
            t: journal::seconds(plan.began),
            epoch,
            format: journal::FORMAT,
            seed: plan.seed,
            mode: shared.mode,
            via_connect: shared.via_connect,
            envtest: port.is_absent(),
            by_command: spec.by_command,
            label: plan.label.clone(),
            profile: plan.profile.to_value(),
            pins: None,
        };
        match previous {
            None => Record::Start(start),
            Some(_) => Record::Switch(start),
        }
    });
    if plan.needs_process()
        && let Some(cause) = shared.owners.obstacle()
    {
        let message = format!("cannot tell which process makes a connection: {cause}");
        shared.note(&plan, &message);
    }
    plan
}
