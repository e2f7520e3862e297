//! The open streams of one connection.
//!
//! A stream has an id on each hop. The two differ once a request has been held or answered by a
//! fault, because the upstream's ids must rise in the order in which we forward. Outside this file
//! a stream is known by the client's id.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};
use std::time::Duration;

use super::link::Links;
use super::stream::Stream;
use crate::fault::earliest;
use crate::journal::EndedBy;
use crate::relay::exchange::Effect;
use crate::relay::{ConnContext, Disconnect};
use crate::wire::http2::{ErrorCode, StreamId};

#[derive(Default)]
pub struct Streams {
    open: BTreeMap<StreamId, Box<OpenStream>>,
    /// The client's id for each of the upstream's.
    client_ids: BTreeMap<StreamId, StreamId>,
    /// The streams that wait for room or for a time. Some may have been closed since.
    waiting: VecDeque<StreamId>,
    deadline: Option<Duration>,
    /// The highest stream that was processed and has been closed.
    last_processed_and_closed: StreamId,
}

struct OpenStream {
    stream: Stream,
    /// Whether its id is in the queue of waiting streams.
    is_queued: bool,
}

impl Streams {
    pub fn insert(&mut self, id: StreamId, stream: Stream) {
        let entry = OpenStream {
            stream,
            is_queued: false,
        };
        self.open.insert(id, Box::new(entry));
    }

    pub fn get_mut(&mut self, id: StreamId) -> Option<&mut Stream> {
        let entry = self.open.get_mut(&id)?;
        Some(&mut entry.stream)
    }

    pub fn len(&self) -> usize {
        self.open.len()
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Stream> {
        self.open.values().map(|entry| &entry.stream)
    }

    /// The ids of the open streams above `last`, in rising order.
    pub fn ids_above(&self, last: StreamId) -> Vec<StreamId> {
        let above = self.open.range((Excluded(last), Unbounded));
        above.map(|(id, _)| *id).collect()
    }

    /// The highest stream, open or closed, that has been processed, leaving out the open `except`.
    pub fn last_processed(&self, except: Option<StreamId>) -> StreamId {
        let mut last = self.last_processed_and_closed;
        for (id, entry) in &self.open {
            if Some(*id) != except && entry.stream.was_processed() {
                last = last.max(*id);
            }
        }
        last
    }

    pub fn client_id(&self, upstream_id: StreamId) -> Option<StreamId> {
        self.client_ids.get(&upstream_id).copied()
    }

    /// The client's ids for the streams that are above `upstream_last` on the upstream's hop.
    pub fn forwarded_after(&self, upstream_last: StreamId) -> Vec<StreamId> {
        let above = self.client_ids.range((Excluded(upstream_last), Unbounded));
        above.map(|(_, id)| *id).collect()
    }

    /// The earliest time that any stream waits for.
    pub fn deadline(&self) -> Option<Duration> {
        self.deadline
    }

    /// Advances one stream, and queues it for another turn if it needs one.
    pub fn advance(&mut self, id: StreamId, links: &mut Links) -> Option<Effect> {
        let entry = self.open.get_mut(&id)?;
        let was_forwarded = entry.stream.upstream_id().is_some();
        let effect = entry.stream.advance(links);
        if !was_forwarded && let Some(upstream_id) = entry.stream.upstream_id() {
            self.client_ids.insert(upstream_id, id);
        }
        let needs_another_turn = match effect {
            None => entry.stream.is_waiting(),
            // If the connection survives this, as it does a blackhole, the stream must carry on.
            Some(Effect::Connection(_)) => true,
            Some(_) => false,
        };
        if needs_another_turn && !entry.is_queued {
            entry.is_queued = true;
            self.waiting.push_back(id);
        }
        if effect.is_none() {
            self.deadline = earliest(self.deadline, entry.stream.exchange.deadline());
        }
        effect
    }

    /// Begins a round in which every waiting stream is advanced, and returns how many turns it has.
    /// The round works out the deadline anew.
    pub fn begin_round(&mut self) -> usize {
        self.deadline = None;
        self.waiting.len()
    }

    pub fn next_turn(&mut self) -> Option<StreamId> {
        let id = self.waiting.pop_front()?;
        if let Some(entry) = self.open.get_mut(&id) {
            entry.is_queued = false;
        }
        Some(id)
    }

    /// The first stream in a round may take all the room there is, so each has its turn at being first.
    pub fn end_round(&mut self) {
        if !self.waiting.is_empty() {
            self.waiting.rotate_left(1);
        }
    }

    /// Applies a new profile to every stream, and gives each a turn.
    pub fn rearm(&mut self, cx: &ConnContext) {
        self.waiting.clear();
        for (id, entry) in &mut self.open {
            entry.stream.exchange.rearm(cx);
            entry.is_queued = true;
            self.waiting.push_back(*id);
        }
    }

    /// Sends the client a RST_STREAM, and closes the stream.
    pub fn reset(&mut self, id: StreamId, code: ErrorCode, by: EndedBy, links: &mut Links) {
        if let Some(stream) = self.get_mut(id) {
            stream.reset_client(code, links);
        }
        self.close(id, by, links);
    }

    pub fn close(&mut self, id: StreamId, by: EndedBy, links: &mut Links) {
        let Some(mut entry) = self.open.remove(&id) else {
            return;
        };
        if let Some(upstream_id) = entry.stream.upstream_id() {
            self.client_ids.remove(&upstream_id);
        }
        if entry.stream.was_processed() {
            self.last_processed_and_closed = self.last_processed_and_closed.max(id);
        }
        entry.stream.close(by, links);
    }

    /// Records every stream as having ended with the connection.
    pub fn abandon_all(&mut self, disconnect: Disconnect, cx: &ConnContext) {
        for mut entry in std::mem::take(self).open.into_values() {
            entry
                .stream
                .exchange
                .record(disconnect.by, disconnect.at_stop, cx);
        }
    }
}
