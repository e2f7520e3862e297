//! Relays HTTP/2 frame by frame.
//!
//! No HTTP/2 library lets its user choose a GOAWAY's last stream and debug data, reset a stream
//! right after byte N, or leave a PING for the server to answer, so the frames are handled here.
//!
//! There are two hops: from the client to us, and from us to the upstream. Settings, header
//! compression, flow control and stream ids belong to one hop. All else is passed on.
//!
//! | File | Job |
//! |---|---|
//! | `connection` | Reads both peers' frames, and acts on those that concern the connection. |
//! | `going_away` | GOAWAY, and when the connection ends. |
//! | `streams` | Finds a stream by either of its ids, and gives waiting streams their turns. |
//! | `stream` | Gives one stream's frames to its exchange. |
//! | `ends` | One stream on both hops, as its exchange writes to it. |
//! | `flow` | One stream's state and windows on one hop. |
//! | `link` | What is agreed with one peer, and sending to it. |

mod connection;
mod ends;
mod flow;
mod going_away;
mod link;
mod stream;
mod streams;

use std::time::Duration;

use self::connection::Http2Connection;
use self::link::{Hop, Link, Links, Side};
use super::{Buffers, ConnContext, Disconnect, Relay, Signal};
use crate::profile::GoAway;

pub struct Http2 {
    client: Hop,
    upstream: Hop,
    connection: Http2Connection,
}

impl Default for Http2 {
    fn default() -> Self {
        Self {
            client: Hop::new(Side::Client),
            upstream: Hop::new(Side::Upstream),
            connection: Http2Connection::default(),
        }
    }
}

impl Relay for Http2 {
    fn advance(
        &mut self,
        client: &mut Buffers,
        upstream: &mut Buffers,
        cx: &ConnContext,
    ) -> Option<Signal> {
        let mut links = Links {
            client: Link::new(&mut self.client, client),
            upstream: Link::new(&mut self.upstream, upstream),
            cx,
        };
        self.connection.advance(&mut links).break_value()
    }

    fn deadline(&self) -> Option<Duration> {
        self.connection.deadline()
    }

    fn rearm(&mut self, cx: &ConnContext) {
        self.connection.streams.rearm(cx);
    }

    fn go_away(&mut self, go_away: GoAway) {
        self.connection.go_away_due = Some(go_away);
    }

    fn finish(&mut self, disconnect: Disconnect, cx: &ConnContext) {
        self.connection.streams.abandon_all(disconnect, cx);
    }
}
