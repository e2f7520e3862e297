//! How an HTTP/2 connection ends: a GOAWAY, relayed or injected, and the close of either side.
//!
//! A GOAWAY names a last stream. It promises that nothing above that stream was acted on, so the
//! client may send those requests again on a new connection, even if they are writes. Streams up to
//! the last one carry on (RFC 9113, section 6.8).

use super::link::Links;
use super::stream::Stream;
use super::streams::Streams;
use crate::journal::EndedBy;
use crate::profile::GoAway;
use crate::relay::{CloseKind, Disconnect};
use crate::wire::http2::{ErrorCode, StreamId};

#[derive(Default)]
pub struct GoingAway {
    state: GoAwayState,
    /// The client's latest PING, until the upstream answers it.
    pub unanswered_ping: Option<[u8; 8]>,
}

#[derive(Clone, Copy, Default)]
enum GoAwayState {
    /// The client has had no GOAWAY.
    #[default]
    Serving,
    /// The client has been told that no stream above `last` will be served.
    Draining {
        last: StreamId,
        /// Whose the first GOAWAY was.
        by: EndedBy,
    },
}

/// A GOAWAY for the client.
struct GoAwayNotice<'a> {
    last: StreamId,
    code: ErrorCode,
    debug: &'a [u8],
    by: EndedBy,
}

impl GoingAway {
    /// Whether a GOAWAY has told the client that this stream will not be served.
    pub fn has_disowned(&self, id: StreamId) -> bool {
        match self.state {
            GoAwayState::Serving => false,
            GoAwayState::Draining { last, .. } => id > last,
        }
    }

    /// Carries out a `goaway` fault that fired on the stream `subject`, or on the connection.
    ///
    /// With `unprocessed`, the client is told that it may send the subject again. That must not be
    /// said of any other request that the upstream has seen, or a write that no rule matched would
    /// be made twice. If such a request lies above the subject, the last stream covers it, and the
    /// subject alone is reset with REFUSED_STREAM, which makes the same promise about one stream.
    pub fn inject(
        &mut self,
        fault: &GoAway,
        subject: Option<StreamId>,
        streams: &mut Streams,
        links: &mut Links,
    ) {
        let mut last = links.client.hop.last_stream;
        if fault.unprocessed {
            let below_subject = subject.map_or(StreamId::ZERO, StreamId::previous);
            last = below_subject.max(streams.last_processed(subject));
        }
        let notice = GoAwayNotice {
            last,
            code: fault.code,
            debug: fault.debug.as_bytes(),
            by: EndedBy::Injected,
        };
        self.send(notice, streams, links);
        if fault.unprocessed
            && let Some(subject) = subject
        {
            streams.reset(subject, ErrorCode::REFUSED_STREAM, EndedBy::Injected, links);
        }
    }

    /// Passes on the upstream's GOAWAY, restating its last stream in the client's ids.
    ///
    /// A request that was held is forwarded after later ones, so the streams that the upstream
    /// disowns need not be the client's highest. If the client's stream 1 was held and its stream 3
    /// was not, the upstream may keep 3 and disown 1, which no last stream can say. So the GOAWAY
    /// disowns only what is above every stream that lives on, and each other lost stream is reset
    /// with REFUSED_STREAM, which makes the same promise about one stream.
    pub fn relay(
        &mut self,
        upstream_last: StreamId,
        code: ErrorCode,
        debug: &[u8],
        streams: &mut Streams,
        links: &mut Links,
    ) {
        let lost = streams.forwarded_after(upstream_last);
        // The highest id is a warning that disowns nothing. A second GOAWAY will follow it.
        let mut last = StreamId::MAX;
        if upstream_last != StreamId::MAX {
            links.upstream.hop.refuses_streams = true;
            last = last_stream_without(&lost, streams, links.client.hop.last_stream);
        }
        let notice = GoAwayNotice {
            last,
            code,
            debug,
            by: EndedBy::Upstream,
        };
        self.send(notice, streams, links);
        for id in lost {
            streams.reset(id, ErrorCode::REFUSED_STREAM, EndedBy::Upstream, links);
        }
    }

    /// Whether we sent the client away ourselves, and so must close once its streams are done.
    pub fn is_injected(&self) -> bool {
        matches!(
            self.state,
            GoAwayState::Draining {
                by: EndedBy::Injected,
                ..
            }
        )
    }

    /// Decides whether the client's connection ends, now that the upstream's has closed as `how`
    /// and all its frames have been read.
    ///
    /// Normally it does, so that the client sees what it would have seen without us. There are two
    /// exceptions, both for streams that are behind only because of a fault or a slow client.
    ///
    /// First, while we hold a request the upstream sees an idle connection, and in time it sends a
    /// GOAWAY and closes. That must not cut the fault short. The connection stays, and we answer the
    /// client's PINGs in the upstream's place so that it does not give up.
    ///
    /// Second, a response that has already reached us is still delivered, behind a GOAWAY that keeps
    /// new requests away. But if any other stream depends on the dead upstream, its client must hear
    /// of the loss at once, and only closing the connection tells it.
    pub fn after_upstream_closed(
        &mut self,
        how: CloseKind,
        streams: &mut Streams,
        links: &mut Links,
    ) -> Option<Disconnect> {
        let only_held_streams = links.upstream.hop.refuses_streams
            && !streams.is_empty()
            && streams.iter().all(|stream| stream.exchange.is_held());
        if only_held_streams && let Some(payload) = self.unanswered_ping.take() {
            links.client.send_ping_ack(payload);
        }

        let can_deliver = streams
            .iter()
            .any(|stream| stream.exchange.has_more_to_give())
            && !streams.iter().any(Stream::needs_upstream);
        if can_deliver && matches!(self.state, GoAwayState::Serving) {
            let notice = GoAwayNotice {
                last: links.client.hop.last_stream,
                code: ErrorCode::NO_ERROR,
                debug: &[],
                by: EndedBy::Upstream,
            };
            self.send(notice, streams, links);
        }

        if only_held_streams || can_deliver {
            return None;
        }
        Some(Disconnect::upstream(how))
    }

    /// Sends the client a GOAWAY, and closes the streams that it disowns.
    fn send(&mut self, notice: GoAwayNotice, streams: &mut Streams, links: &mut Links) {
        let mut last = notice.last;
        let mut first_by = notice.by;
        // A later GOAWAY may lower the last stream, but may not take back an earlier promise.
        if let GoAwayState::Draining { last: promised, by } = self.state {
            last = last.min(promised);
            first_by = by;
        }
        self.state = GoAwayState::Draining { last, by: first_by };
        links.client.send_go_away(last, notice.code, notice.debug);
        for id in streams.ids_above(last) {
            streams.close(id, notice.by, links);
        }
    }
}

/// The last stream for a GOAWAY that disowns as many of `lost` as it can, and no other open stream.
fn last_stream_without(lost: &[StreamId], streams: &Streams, client_last: StreamId) -> StreamId {
    let mut last = client_last;
    for id in streams.ids_above(StreamId::ZERO).into_iter().rev() {
        if !lost.contains(&id) {
            break;
        }
        last = id.previous();
    }
    last
}
