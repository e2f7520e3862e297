//! Drives a relay between two sockets, and carries out the `connection` stage.
//!
//! [`Driver::poll_turns`] is the hot loop: read both sides, let the relay advance, write both
//! sides, and go round again until nothing moves. Whatever has to be awaited leaves that loop as
//! an [`Interruption`], which [`Driver::run`] deals with.

use std::future::poll_fn;
use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::pin;
use std::task::{self, Poll};
use std::time::Duration;

use tokio::task::unconstrained;

use super::handshake::Established;
use super::info::Connection;
use crate::fault::{Gate, GateStep, corrupt, earliest};
use crate::journal::EndedBy;
use crate::profile::{Fault, Stage};
use crate::proxy::alarm::Timer;
use crate::proxy::io::peer::Peer;
use crate::proxy::io::splice;
use crate::proxy::outage::Outage;
use crate::relay::{CloseKind, ConnContext, Disconnect, Relay, Signal};
use crate::tls::Protocol;

struct Driver<'a> {
    client: &'a mut Peer,
    upstream: Peer,
    relay: Box<dyn Relay>,
    protocol: Protocol,
    gate: Gate,
    /// The gate of the rules with `direction: upload`. While it is held, the other way goes on.
    upload_gate: Gate,
    /// A `corrupt` has fired, and waits for the next bytes to the client.
    corrupts_next: bool,
    /// A disconnect or a blackhole that waits for the bytes before it to be sent.
    pending: Option<Signal>,
    /// Set while the rules at `connection` have yet to see this one, since its suite is starting up.
    awaits_suite: bool,
}

/// Why the driver stopped moving bytes.
enum Interruption {
    /// The relay or the gate asks for something.
    Signal(Signal),
    /// The proxy's state has changed, and the connection must be refreshed.
    StateChanged,
}

/// Whether a step did anything. Another turn follows any that did.
#[derive(Clone, Copy, PartialEq)]
enum Movement {
    Moved,
    Idle,
}

/// Relays until the connection is over, and returns how it ended.
pub async fn run(
    connection: &mut Connection,
    client: &mut Peer,
    established: Established,
) -> Disconnect {
    let mut driver = Driver {
        client,
        upstream: established.upstream,
        relay: established.relay,
        protocol: established.protocol,
        gate: Gate::default(),
        upload_gate: Gate::default(),
        corrupts_next: false,
        pending: None,
        awaits_suite: false,
    };
    let mut end = driver.run(connection).await;
    // A client that had left before the proxy stopped ended its requests itself.
    if end.at_stop && driver.client.buffers.closed.is_some() {
        end = Disconnect::client(CloseKind::Abrupt);
    }
    driver.relay.finish(end, &connection.context());
    if end.how == CloseKind::Reset
        && let Some(socket) = driver.upstream.socket()
    {
        _ = socket.set_zero_linger();
    }
    end
}

impl Driver<'_> {
    async fn run(&mut self, connection: &mut Connection) -> Disconnect {
        connection.refresh();
        connection.find_process(self.client).await;
        self.arm(&connection.context());
        loop {
            if let Err(end) = self.run_until_interrupted(connection).await {
                return end;
            }
            if connection.refresh() {
                // The new profile may be the first to ask for the process.
                connection.find_process(self.client).await;
                self.follow_switch(&connection.context());
            } else if self.awaits_suite {
                self.arm(&connection.context());
            }
        }
    }

    /// Moves bytes up to the next interruption and deals with it. Fails when the connection is over.
    async fn run_until_interrupted(&mut self, connection: &Connection) -> Result<(), Disconnect> {
        connection.check_alive()?;
        if connection.state.outage == Some(Outage::Blackhole) {
            return connection.wait_out_outage(self.client).await;
        }
        let Interruption::Signal(signal) = self.move_bytes(connection).await else {
            return Ok(());
        };
        tracing::debug!(?signal, "relaying is interrupted");
        match signal {
            Signal::Disconnect(end) => return Err(end),
            Signal::Established => self.arm(&connection.context()),
            Signal::HangUp => self.upstream.hang_up(),
            // Boxed, so that a handshake's large state is not carried by every connection.
            Signal::Redial => Box::pin(self.redial(connection)).await?,
            Signal::Blackhole(length) => connection.blackhole(self.client, length).await?,
        }
        Ok(())
    }

    /// Lets the rules at `connection` pick this one, provided that its handshake is over.
    fn arm(&mut self, cx: &ConnContext) {
        self.awaits_suite = cx.plan.is_dormant();
        if self.awaits_suite || !self.relay.is_established() {
            return;
        }
        let applies = |fault: &Fault| cx.client.http2 || !matches!(fault, Fault::GoAway(_));
        let subject = cx.subject();
        let picks = cx.plan.select(Stage::Connection, &subject, cx.now, applies);
        self.gate = Gate::new(picks, None, cx.now);
        let picks = cx
            .plan
            .select_upload(Stage::Connection, &subject, cx.now, applies);
        self.upload_gate = Gate::new(picks, None, cx.now);
    }

    /// Drops what the old profile was doing, and shows the connection to the new one.
    fn follow_switch(&mut self, cx: &ConnContext) {
        if let Some(Signal::Blackhole(_)) = self.pending {
            self.pending = None;
        }
        self.corrupts_next = false;
        self.arm(cx);
        self.relay.rearm(cx);
    }

    async fn move_bytes(&mut self, connection: &Connection) -> Interruption {
        let mut lifeline = connection.lifeline();
        // Unconstrained, or a task that has used up its turn would return without subscribing.
        let mut changed = pin!(unconstrained(lifeline.changed()));
        let mut subscribed = false;
        let mut timer = Timer::default();
        poll_fn(|task| {
            // Polling `changed` takes a lock that all connections share. So it is polled once, to
            // be woken by it, and from then on `poll_turns` asks the cheap `needs_refresh`.
            if !subscribed {
                subscribed = true;
                if changed.as_mut().poll(task).is_ready() {
                    return Poll::Ready(Interruption::StateChanged);
                }
            }
            loop {
                if let Poll::Ready(interruption) = self.poll_turns(task, connection) {
                    return Poll::Ready(interruption);
                }
                if self
                    .poll_deadline(task, connection, &mut timer)
                    .is_pending()
                {
                    break;
                }
            }
            self.client.shrink();
            self.upstream.shrink();
            Poll::Pending
        })
        .await
    }

    /// Is ready if the gate or the relay may have something to do now even though nothing has arrived.
    fn poll_deadline(
        &self,
        task: &mut task::Context,
        connection: &Connection,
        timer: &mut Timer,
    ) -> Poll<()> {
        let Some(deadline) = self.deadline() else {
            return Poll::Pending;
        };
        let shared = &connection.shared;
        timer.poll(shared.clock.instant(deadline).into(), &shared.alarms, task)
    }

    fn deadline(&self) -> Option<Duration> {
        if self.gate.is_held() {
            return self.gate.deadline();
        }
        let of_gates = earliest(self.gate.deadline(), self.upload_gate.deadline());
        if self.pending.is_some() {
            return of_gates;
        }
        earliest(of_gates, self.relay.deadline())
    }

    /// Reads, relays and writes until nothing moves.
    fn poll_turns(
        &mut self,
        task: &mut task::Context,
        connection: &Connection,
    ) -> Poll<Interruption> {
        loop {
            let wanted_reads = self.wanted_reads();
            let (client_read, upstream_read) = self.read_both(task, connection);
            // This is asked after reading, so that nothing sent after a switch meets the old profile.
            if connection.needs_refresh() {
                return Poll::Ready(Interruption::StateChanged);
            }
            let cx = connection.context();
            if client_read {
                self.gate.note_activity(cx.now);
            }
            if upstream_read {
                self.upload_gate.note_activity(cx.now);
            }
            let progress = match self.step(task, &cx) {
                Continue(progress) => progress,
                Break(signal) => return Poll::Ready(Interruption::Signal(signal)),
            };
            let moved = client_read || upstream_read || progress == Movement::Moved;
            // A side that has only now come to want a read has not yet asked to be woken for it.
            if !moved && wanted_reads == self.wanted_reads() {
                return Poll::Pending;
            }
        }
    }

    fn wanted_reads(&self) -> [bool; 2] {
        [self.client.wants_read(), self.upstream.wants_read()]
    }

    /// Reads each side once, and returns whether the client and the upstream had anything.
    fn read_both(&mut self, task: &mut task::Context, connection: &Connection) -> (bool, bool) {
        let client = &mut *self.client;
        let upstream = &mut self.upstream;
        let is_picked = !self.gate.is_empty() || !self.upload_gate.is_empty();
        let may_splice = !is_picked && self.pending.is_none() && self.relay.is_verbatim();
        if !may_splice {
            return (client.read(task), upstream.read(task));
        }
        let may_send = || !connection.needs_refresh();
        let client_read = splice::read(client, upstream, task, may_send);
        let upstream_read = splice::read(upstream, client, task, may_send);
        (client_read, upstream_read)
    }

    /// Does what the gate says: relay, wait, or carry out a fault.
    fn step(
        &mut self,
        task: &mut task::Context,
        cx: &ConnContext,
    ) -> ControlFlow<Signal, Movement> {
        let step = self.gate.step(cx);
        self.client.buffers.held = matches!(step, GateStep::Held);
        match step {
            GateStep::Open => match self.upload_gate.step(cx) {
                GateStep::Open | GateStep::Held => self.relay_and_write(task, cx),
                GateStep::Do(fault) => self.perform(fault),
            },
            GateStep::Held => self.stay_held(),
            GateStep::Do(fault) => self.perform(fault),
        }
    }

    fn stay_held(&mut self) -> ControlFlow<Signal, Movement> {
        self.client.buffers.needs_input = false;
        self.upstream.buffers.needs_input = false;
        // During a mere delay, a FIN may be a half-close from a client that still awaits its answer.
        if let Some(how) = self.client.buffers.closed
            && (how == CloseKind::Reset || self.gate.is_stalled())
        {
            return Break(Signal::Disconnect(Disconnect::client(how)));
        }
        Continue(Movement::Idle)
    }

    fn perform(&mut self, fault: Fault) -> ControlFlow<Signal, Movement> {
        match fault {
            Fault::Eof => Break(Signal::Disconnect(Disconnect::injected(CloseKind::Abrupt))),
            Fault::Reset => Break(Signal::Disconnect(Disconnect::injected(CloseKind::Reset))),
            Fault::Blackhole(length) => Break(Signal::Blackhole(length)),
            Fault::GoAway(go_away) => {
                self.relay.go_away(go_away);
                Continue(Movement::Moved)
            }
            Fault::Corrupt => {
                self.corrupts_next = true;
                Continue(Movement::Moved)
            }
            // The gate does these itself.
            Fault::Stall
            | Fault::Delay(_)
            | Fault::Latency(_)
            | Fault::Throttle(_)
            | Fault::Rechunk(_) => Continue(Movement::Moved),
            // A profile with any of these at `connection` does not load.
            Fault::Refuse
            | Fault::Garbage(_)
            | Fault::Alert(_)
            | Fault::BadCert(_)
            | Fault::Status(_)
            | Fault::RstStream(_)
            | Fault::StripUpgrade
            | Fault::End
            | Fault::Expire
            | Fault::Drop
            | Fault::Duplicate
            | Fault::Stale
            | Fault::Patch(_)
            | Fault::Kill
            | Fault::Hold(_)
            | Fault::Behind(_)
            | Fault::Conflict(_)
            | Fault::Overlap(_)
            | Fault::Freeze
            | Fault::CutOff
            | Fault::ErrorEvent(_)
            | Fault::Respond(_)
            | Fault::Headers(_)
            | Fault::Revoke
            | Fault::Rewind(_)
            | Fault::Buffer(_) => Continue(Movement::Moved),
        }
    }

    fn relay_and_write(
        &mut self,
        task: &mut task::Context,
        cx: &ConnContext,
    ) -> ControlFlow<Signal, Movement> {
        if self.pending.is_none() {
            self.advance_relay(cx)?;
        }
        if self.upload_gate.is_stalled() {
            self.watch_for_leaving()?;
        }
        if let Some(signal) = self.pending {
            self.wind_down(signal);
        }
        let progress = self.write_both(task, cx);
        if let Some(signal) = self.pending
            && self.has_sent_all_before(signal)
        {
            self.pending = None;
            return Break(signal);
        }
        Continue(progress)
    }

    /// Breaks with a signal that is due at once. One that must follow the output becomes pending.
    fn advance_relay(&mut self, cx: &ConnContext) -> ControlFlow<Signal> {
        let client = &mut self.client.buffers;
        let upstream = &mut self.upstream.buffers;
        match self.relay.advance(client, upstream, cx) {
            Some(signal @ (Signal::Established | Signal::HangUp | Signal::Redial)) => Break(signal),
            Some(signal @ (Signal::Disconnect(_) | Signal::Blackhole(_))) => {
                self.pending = Some(signal);
                Continue(())
            }
            None if self.client.is_gone() => {
                Break(Signal::Disconnect(Disconnect::client(CloseKind::Reset)))
            }
            None => Continue(()),
        }
    }

    /// Behind a stalled upload the upstream cannot learn that the client has left, so we must.
    fn watch_for_leaving(&mut self) -> ControlFlow<Signal> {
        self.client.buffers.held = true;
        match self.client.buffers.closed {
            Some(how) => Break(Signal::Disconnect(Disconnect::client(how))),
            None => Continue(()),
        }
    }

    /// Stops asking for input and, for a disconnect, has each side closed behind its last bytes.
    fn wind_down(&mut self, signal: Signal) {
        for buffers in [&mut self.client.buffers, &mut self.upstream.buffers] {
            buffers.needs_input = false;
            if let Signal::Disconnect(end) = signal {
                buffers.close.get_or_insert(end.how);
            }
        }
    }

    /// Writes each side once.
    fn write_both(&mut self, task: &mut task::Context, cx: &ConnContext) -> Movement {
        self.client.encrypt_outbox(cx.now);
        self.upstream.encrypt_outbox(cx.now);
        if self.corrupts_next && !self.client.outgoing.is_empty() {
            corrupt::flip_bit(self.client.outgoing.bytes_mut());
            self.corrupts_next = false;
        }
        let upload = write_through(&mut self.upload_gate, &mut self.upstream, task, cx);
        let download = write_through(&mut self.gate, self.client, task, cx);
        if upload == Movement::Moved {
            return upload;
        }
        download
    }

    fn has_sent_all_before(&self, signal: Signal) -> bool {
        let client_is_served =
            self.client.outgoing.is_empty() || self.client.buffers.closed == Some(CloseKind::Reset);
        // Only an orderly end that one of the peers began owes the upstream its last bytes.
        let upstream_is_owed = matches!(
            signal,
            Signal::Disconnect(end) if end.by != EndedBy::Injected && end.how != CloseKind::Reset
        );
        let upstream_is_served = self.upstream.outgoing.is_empty() || self.upload_gate.is_stalled();
        client_is_served && (upstream_is_served || !upstream_is_owed)
    }

    /// Replaces the upstream connection with a new one, which takes over the old one's outbox.
    async fn redial(&mut self, connection: &Connection) -> Result<(), Disconnect> {
        let server = &connection.shared.upstream;
        let dialling = Box::pin(async {
            match server.connect(&connection.identity, self.protocol).await {
                Ok(fresh) => Ok(fresh),
                Err(cause) => Err(connection.fail(Disconnect::upstream(CloseKind::Abrupt), cause)),
            }
        });
        let mut fresh = connection.lifeline().run_unless_outage(dialling).await?;
        fresh.buffers.outbox = self.upstream.buffers.outbox.split();
        self.upstream = fresh;
        Ok(())
    }
}

/// Writes to `peer` once, as much as `gate` allows.
fn write_through(
    gate: &mut Gate,
    peer: &mut Peer,
    task: &mut task::Context,
    cx: &ConnContext,
) -> Movement {
    let mut allowance = 0;
    if !gate.is_held() {
        allowance = gate.allowance(peer.outgoing.arrivals(), false, cx);
    }
    let written = peer.write(task, allowance);
    gate.passed(written, cx);
    let absorbed_before = gate.absorbed();
    let absorbed = gate.absorb(peer.outgoing.arrivals(), cx);
    peer.buffers.unsent = peer.outgoing.len() - absorbed;
    // Absorbing makes room for the relay, just as writing does.
    if written > 0 || absorbed > absorbed_before {
        Movement::Moved
    } else {
        Movement::Idle
    }
}
