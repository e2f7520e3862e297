//! One stream's state and flow control on one hop.

use tracing::trace;

use super::link::{Link, Side, check_window};
use crate::wire::head::Head;
use crate::wire::http2::{Error, ErrorCode, StreamId};

pub struct Flow {
    id: StreamId,
    side: Side,
    state: FlowState,
    /// What the peer has granted in WINDOW_UPDATEs, less what we have sent. The peer's initial
    /// window is left out, because a SETTINGS frame can change that for streams already open.
    credit: i64,
    /// How much of its window the peer has used and not been given back.
    unreturned: usize,
}

/// The states of RFC 9113, section 5.1. An idle stream has no [`Flow`], and nothing is pushed.
///
/// ```text
///        receive END_STREAM  +------+  send END_STREAM
///           +----------------| Open |----------------+
///           v                +------+                v
///    HalfClosedRemote           | send or      HalfClosedLocal
///           |                   | receive            |
///           | send END_STREAM   v RST_STREAM         | receive END_STREAM
///           | or a reset    +--------+               | or a reset
///           +-------------->| Closed |<--------------+
///                           +--------+
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
enum FlowState {
    Open,
    HalfClosedLocal,
    HalfClosedRemote,
    Closed,
}

impl Flow {
    pub fn open(id: StreamId, side: Side) -> Self {
        Self {
            id,
            side,
            state: FlowState::Open,
            credit: 0,
            unreturned: 0,
        }
    }

    pub fn id(&self) -> StreamId {
        self.id
    }

    pub fn can_send(&self) -> bool {
        matches!(self.state, FlowState::Open | FlowState::HalfClosedRemote)
    }

    pub fn can_receive(&self) -> bool {
        matches!(self.state, FlowState::Open | FlowState::HalfClosedLocal)
    }

    /// How much the peer lets us send on this stream. A SETTINGS frame that shrinks the initial
    /// window can make it negative.
    pub fn send_window(&self, link: &Link) -> i64 {
        link.hop.initial_stream_window + self.credit
    }

    /// How much data the stream's window, the connection's window and the buffers allow now.
    pub fn room(&self, link: &Link) -> usize {
        let window = self.send_window(link).min(link.hop.send_window);
        usize::try_from(window)
            .unwrap_or(0)
            .min(link.buffers.room())
    }

    pub fn send_headers(&mut self, head: &Head, end: bool, link: &mut Link) {
        link.send_headers(self.id, head, end);
        if end {
            self.send_end();
        }
    }

    /// `data` must fit the [`room`](Self::room).
    pub fn send_data(&mut self, data: &[u8], end: bool, link: &mut Link) {
        self.credit -= data.len() as i64;
        link.send_data(self.id, data, end);
        if end {
            self.send_end();
        }
    }

    /// Does nothing if the stream is closed already.
    pub fn send_reset(&mut self, code: ErrorCode, link: &mut Link) {
        if self.state != FlowState::Closed {
            link.send_reset(self.id, code);
            self.enter(FlowState::Closed);
        }
    }

    pub fn receive_data(&mut self, cost: usize, end: bool) -> Result<(), Error> {
        self.unreturned += cost;
        if self.unreturned > self.side.stream_window() as usize {
            return Err(Error::FlowControl(
                "more data than its HTTP/2 window allows",
            ));
        }
        if end {
            self.receive_end();
        }
        Ok(())
    }

    pub fn receive_end(&mut self) {
        match self.state {
            FlowState::Open => self.enter(FlowState::HalfClosedRemote),
            FlowState::HalfClosedLocal => self.enter(FlowState::Closed),
            FlowState::HalfClosedRemote | FlowState::Closed => {}
        }
    }

    pub fn receive_reset(&mut self) {
        self.enter(FlowState::Closed);
    }

    pub fn receive_window_update(&mut self, increment: u32, link: &Link) -> Result<(), Error> {
        self.credit += i64::from(increment);
        check_window(self.send_window(link))
    }

    /// Gives the peer back the window of all but the `queued` bytes that we still hold.
    ///
    /// It waits for a quarter of the window, so that small messages cost no extra frames.
    pub fn give_back_window(&mut self, queued: usize, link: &mut Link) {
        let freed = self.unreturned.saturating_sub(queued);
        if self.can_receive() && freed >= self.side.stream_window() as usize / 4 {
            self.unreturned -= freed;
            link.send_window_update(self.id, freed as u32);
        }
    }

    fn send_end(&mut self) {
        match self.state {
            FlowState::Open => self.enter(FlowState::HalfClosedLocal),
            FlowState::HalfClosedRemote => self.enter(FlowState::Closed),
            FlowState::HalfClosedLocal | FlowState::Closed => {}
        }
    }

    fn enter(&mut self, state: FlowState) {
        trace!(
            peer = self.side.name(),
            "stream {}: {:?} -> {state:?}", self.id, self.state
        );
        self.state = state;
    }
}
