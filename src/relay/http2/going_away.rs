//! How an HTTP/2 connection ends: GOAWAY, relayed or injected, and the close of either side.

use std::time::Duration;

use bytes::Buf;

use super::{Http2, Turn};
use crate::journal::EndedBy;
use crate::profile::GoAway;
use crate::relay::{CloseKind, Disconnect, Signal};
use crate::wire::http2::frame::{self, Frame, MAX_STREAM_ID};

/// The longest that a reset waits for a client that acknowledges nothing.
const SETTLING: Duration = Duration::from_secs(1);

impl Http2 {
    /// `subject` is the stream that the fault fired on.
    pub(super) fn inject_go_away(
        &mut self,
        go_away: &GoAway,
        subject: u32,
        turn: &mut Turn,
    ) -> Result<(), Signal> {
        let last = if go_away.unprocessed {
            subject.saturating_sub(2)
        } else {
            self.client.last_stream
        };
        self.send_go_away(
            last,
            go_away.code,
            go_away.debug.as_bytes(),
            EndedBy::Injected,
            turn,
        );
        if go_away.close {
            Err(Signal::Disconnect(Disconnect::injected(CloseKind::Abrupt)))
        } else {
            Ok(())
        }
    }

    /// Restates the upstream's last stream in the client's ids, which differ once a request has been held.
    pub(super) fn relay_go_away(&mut self, last: u32, code: u32, debug: &[u8], turn: &mut Turn) {
        if last == MAX_STREAM_ID {
            return self.send_go_away(last, code, debug, EndedBy::Upstream, turn);
        }
        self.upstream_went_away = true;
        let unprocessed: Vec<u32> = self
            .client_ids
            .range(last + 1..)
            .map(|ids| *ids.1)
            .collect();
        let highest_kept = self
            .streams
            .keys()
            .rfind(|id| !unprocessed.contains(id))
            .copied()
            .unwrap_or(0);
        let first_lost = unprocessed.iter().filter(|id| **id > highest_kept).min();
        let last = first_lost.map_or(self.client.last_stream, |id| id.saturating_sub(2));
        self.send_go_away(last, code, debug, EndedBy::Upstream, turn);
        for id in unprocessed {
            if let Some(stream) = self.streams.get_mut(&id) {
                stream.reset_client(frame::REFUSED_STREAM, &mut turn.client.outbox);
                self.close(id, EndedBy::Upstream, turn);
            }
        }
    }

    /// Holds an injected reset back until the client has acknowledged our SETTINGS. A socket reports
    /// its reset once, and if that write met it, the client's read would see a plain EOF.
    pub(super) fn time_reset(&mut self, signal: Option<Signal>, turn: &mut Turn) -> Option<Signal> {
        let reset = Disconnect::injected(CloseKind::Reset).into();
        if signal == reset {
            (self.resetting, self.deadline) = (true, Some(turn.cx.now + SETTLING));
        } else if !self.resetting {
            return signal;
        }
        let mut input = &turn.client.inbox[..];
        while !self.settled
            && let Ok(Some(frame)) = self.client.reader.next(&mut input)
        {
            self.settled = frame == Frame::SettingsAck;
        }
        turn.client
            .inbox
            .advance(turn.client.inbox.len() - input.len());
        turn.upstream.needs_input = false;
        reset.filter(|_| {
            self.settled || turn.client.closed.is_some() || self.deadline <= Some(turn.cx.now)
        })
    }

    /// How the connection ends, if it is time.
    pub(super) fn ending(&mut self, turn: &mut Turn) -> Option<Disconnect> {
        let client_done = turn.client.needs_input || self.max_streams.is_none();
        if let Some(how) = turn
            .client
            .closed
            .filter(|how| client_done || *how == CloseKind::Reset)
        {
            return Some(Disconnect::client(how));
        } else if self.streams.is_empty()
            && self
                .went_away
                .is_some_and(|(_, by)| by == EndedBy::Injected)
        {
            return Some(Disconnect::injected(CloseKind::Clean));
        }
        let how = turn.upstream.closed.filter(|_| turn.upstream.needs_input)?;
        let mut exchanges = self.streams.values().map(|stream| &stream.exchange);
        // An upstream closes what looks idle to it, which must not cut short a fault that holds a request.
        let only_held = self.upstream_went_away
            && !self.streams.is_empty()
            && exchanges.clone().all(|exchange| exchange.is_held());
        if let Some(payload) = self.unanswered_ping.take_if(|_| only_held) {
            frame::write_ping(&mut turn.client.outbox, payload, true);
        }
        // What has arrived is still delivered, but not while another stream waits on a dead upstream.
        let deliver = exchanges.any(|exchange| exchange.has_more_to_give())
            && !self.streams.values().any(|stream| stream.needs_upstream());
        if deliver && self.went_away.is_none() {
            self.send_go_away(
                self.client.last_stream,
                frame::NO_ERROR,
                &[],
                EndedBy::Upstream,
                turn,
            );
        }
        (!only_held && !deliver).then_some(Disconnect::upstream(how))
    }

    fn send_go_away(&mut self, last: u32, code: u32, debug: &[u8], by: EndedBy, turn: &mut Turn) {
        // A later GOAWAY may not take back what an earlier one said.
        let (last, first_by) = self.went_away.map_or((last, by), |(before, first_by)| {
            (last.min(before), first_by)
        });
        self.went_away = Some((last, first_by));
        frame::write_go_away(&mut turn.client.outbox, last, code, debug);
        for id in self
            .streams
            .range(last + 1..)
            .map(|entry| *entry.0)
            .collect::<Vec<_>>()
        {
            self.close(id, by, turn);
        }
    }
}
