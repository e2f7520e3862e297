//! Drives a relay between two sockets, and carries out the `connection` stage.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{self, Poll};

use tokio::task::unconstrained;
use tokio::time::Sleep;

use super::Connection;
use crate::fault::{Gate, Step, earliest};
use crate::journal::EndedBy;
use crate::profile::{Fault, Stage};
use crate::proxy::io::peer::Peer;
use crate::proxy::io::splice;
use crate::proxy::state::Outage;
use crate::relay::{CloseKind, ConnContext, Disconnect, Relay, Signal};

struct Pump<'a> {
    client: &'a mut Peer,
    upstream: Peer,
    relay: Box<dyn Relay>,
    gate: Gate,
    /// A signal that waits for what came before it to be sent.
    pending: Option<Signal>,
}

pub async fn run(
    connection: &mut Connection,
    client: &mut Peer,
    upstream: Peer,
    relay: Box<dyn Relay>,
) -> Disconnect {
    let mut pump = Pump {
        client,
        upstream,
        relay,
        gate: Gate::default(),
        pending: None,
    };
    let Err(mut end) = pump.run(connection).await;
    if end.at_stop && pump.client.buffers.closed.is_some() {
        end = Disconnect::client(CloseKind::Abrupt);
    }
    pump.relay.finish(end, &connection.context());
    if let Some(socket) = pump
        .upstream
        .socket()
        .filter(|_| end.how == CloseKind::Reset)
    {
        _ = socket.set_zero_linger();
    }
    end
}

impl Pump<'_> {
    async fn run(
        &mut self,
        connection: &mut Connection,
    ) -> Result<std::convert::Infallible, Disconnect> {
        connection.refresh();
        self.arm(&connection.context());
        loop {
            let epoch = connection.state.plan.epoch;
            let signal = match connection.state.outage {
                _ if connection.state.stopping => return Err(Disconnect::STOPPED),
                Some(Outage::Refuse) => return Err(Disconnect::injected(CloseKind::Reset)),
                Some(Outage::Blackhole) => connection
                    .blackhole(self.client, None, |state| state.outage.is_none())
                    .await
                    .map(|()| None)?,
                None => self.next_signal(connection).await,
            };
            match signal {
                None => {}
                Some(Signal::Disconnect(end)) => return Err(end),
                Some(Signal::Established) => self.arm(&connection.context()),
                Some(Signal::HangUp) => self.upstream.hang_up(),
                Some(Signal::Redial) => Box::pin(self.redial(connection)).await?,
                Some(Signal::Blackhole(length)) => {
                    connection
                        .blackhole(self.client, length, |state| state.plan.epoch != epoch)
                        .await?
                }
            }
            if connection.refresh() {
                self.pending
                    .take_if(|signal| matches!(signal, Signal::Blackhole(_)));
                self.arm(&connection.context());
                self.relay.rearm(&connection.context());
            }
        }
    }

    fn arm(&mut self, cx: &ConnContext) {
        if self.relay.is_established() {
            let applies = |fault: &Fault| cx.client.http2 || !matches!(fault, Fault::GoAway(_));
            self.gate = Gate::new(
                cx.plan
                    .select(Stage::Connection, &cx.subject(), cx.now, applies),
                None,
                cx.now,
            );
        }
    }

    /// Moves bytes until there is a signal, or `None` when the proxy's state has changed.
    async fn next_signal(&mut self, connection: &Connection) -> Option<Signal> {
        let mut changes = connection.changes.clone();
        // Unconstrained, or a task that has used up its turn would return without subscribing.
        let (mut changed, mut subscribed) = (pin!(unconstrained(changes.changed())), false);
        let mut timer: Option<Pin<Box<Sleep>>> = None;
        poll_fn(|task| {
            // Polled once, to be woken by it: polling takes a lock that all connections share.
            if !std::mem::replace(&mut subscribed, true) && changed.as_mut().poll(task).is_ready() {
                return Poll::Ready(None);
            }
            loop {
                if let Poll::Ready(signal) = self.poll_moves(task, connection) {
                    return Poll::Ready(signal);
                }
                let paused = self.gate.is_held() || self.pending.is_some();
                let Some(deadline) = earliest(
                    self.gate.deadline(),
                    self.relay.deadline().filter(|_| !paused),
                ) else {
                    break;
                };
                let deadline = connection.shared.recorder.instant(deadline);
                let timer =
                    timer.get_or_insert_with(|| Box::pin(tokio::time::sleep_until(deadline)));
                timer.as_mut().reset(deadline);
                if timer.as_mut().poll(task).is_pending() {
                    break;
                }
            }
            self.client.shrink();
            self.upstream.shrink();
            Poll::Pending
        })
        .await
    }

    /// Reads, relays and writes until nothing moves.
    fn poll_moves(
        &mut self,
        task: &mut task::Context,
        connection: &Connection,
    ) -> Poll<Option<Signal>> {
        loop {
            let wanted = (self.client.wants_read(), self.upstream.wants_read());
            // Asked after each read, so that nothing sent after a switch meets the profile before it.
            let unchanged = || !connection.changes.has_changed().unwrap_or(true);
            let (client, upstream) = (&mut *self.client, &mut self.upstream);
            let (from_client, from_upstream) =
                match self.gate.is_empty() && self.pending.is_none() && self.relay.is_verbatim() {
                    true => (
                        splice::read(client, upstream, task, unchanged),
                        splice::read(upstream, client, task, unchanged),
                    ),
                    false => (client.read(task), upstream.read(task)),
                };
            if !unchanged() {
                return Poll::Ready(None);
            }
            let cx = connection.context();
            if from_client {
                self.gate.note_activity(cx.now);
            }
            let step = self.gate.step(&cx);
            self.client.buffers.held = matches!(step, Step::Held);
            let wrote = match step {
                Step::Open => match self.relay_and_write(task, &cx) {
                    Ok(wrote) => wrote,
                    Err(signal) => return Poll::Ready(Some(signal)),
                },
                Step::Held => {
                    (
                        self.client.buffers.needs_input,
                        self.upstream.buffers.needs_input,
                    ) = (false, false);
                    // During a mere delay, a FIN may be a half-close that still awaits its answer.
                    match self.client.buffers.closed {
                        Some(how) if how == CloseKind::Reset || self.gate.is_stalled() => {
                            return Poll::Ready(Disconnect::client(how).into());
                        }
                        _ => false,
                    }
                }
                Step::Do(Fault::GoAway(go_away)) => {
                    self.relay.go_away(go_away);
                    true
                }
                Step::Do(Fault::Blackhole(length)) => {
                    return Poll::Ready(Some(Signal::Blackhole(length)));
                }
                Step::Do(Fault::Reset) => {
                    return Poll::Ready(Disconnect::injected(CloseKind::Reset).into());
                }
                Step::Do(_) => return Poll::Ready(Disconnect::injected(CloseKind::Abrupt).into()),
            };
            if !(from_client || from_upstream || wrote)
                && wanted == (self.client.wants_read(), self.upstream.wants_read())
            {
                return Poll::Pending;
            }
        }
    }

    /// Returns whether anything was written, or the signal whose time has come.
    fn relay_and_write(
        &mut self,
        task: &mut task::Context,
        cx: &ConnContext,
    ) -> Result<bool, Signal> {
        let (client, upstream) = (&mut *self.client, &mut self.upstream);
        if self.pending.is_none() {
            self.pending = self
                .relay
                .advance(&mut client.buffers, &mut upstream.buffers, cx);
        }
        let mut owed_upstream = false;
        match self.pending {
            None if client.is_gone() => {
                return Err(Signal::Disconnect(Disconnect::client(CloseKind::Reset)));
            }
            None => {}
            Some(signal @ (Signal::Established | Signal::HangUp | Signal::Redial)) => {
                return Err(self.pending.take().unwrap_or(signal));
            }
            Some(signal) => {
                (client.buffers.needs_input, upstream.buffers.needs_input) = (false, false);
                if let Signal::Disconnect(end) = signal {
                    client.buffers.close.get_or_insert(end.how);
                    upstream.buffers.close.get_or_insert(end.how);
                    owed_upstream = end.by != EndedBy::Injected && end.how != CloseKind::Reset;
                }
            }
        }
        client.seal(cx.now);
        upstream.seal(cx.now);
        let to_upstream = upstream.write(task, usize::MAX);
        let allowance = self.gate.allowance(&client.wire, false, cx);
        let to_client = client.write(task, allowance);
        self.gate.passed(to_client, cx);
        let delivered = client.wire.is_empty() || client.buffers.closed == Some(CloseKind::Reset);
        match self
            .pending
            .take_if(|_| delivered && (upstream.wire.is_empty() || !owed_upstream))
        {
            Some(signal) => Err(signal),
            None => Ok(to_upstream + to_client > 0),
        }
    }

    async fn redial(&mut self, connection: &Connection) -> Result<(), Disconnect> {
        let upstream = &connection.shared.upstream;
        let dialling = async {
            let mut fresh = upstream.dial().await?;
            let alpn = (connection.client.alpn != "none").then_some("http/1.1");
            upstream
                .secure(&mut fresh, &connection.identity, alpn)
                .await
                .map(|()| fresh)
        };
        let mut changes = connection.changes.clone();
        let mut fresh = tokio::select! {
            fresh = dialling => fresh.map_err(|cause| connection.fail(Disconnect::upstream(CloseKind::Abrupt), cause))?,
            _ = changes.wait_for(|state| state.ends_connections()) => return Ok(()),
        };
        fresh.buffers.outbox = self.upstream.buffers.outbox.split();
        self.upstream = fresh;
        Ok(())
    }
}
