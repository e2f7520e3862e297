//! What is agreed with one HTTP/2 peer.

use bytes::BytesMut;

use crate::wire::http2::frame::{self, DEFAULT_FRAME, DEFAULT_WINDOW, Error, LARGEST_FRAME};
use crate::wire::http2::hpack;

/// Given back on receipt, so that a stalled stream never starves the rest. The streams' own windows bound memory.
const CONNECTION_WINDOW: u32 = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Client,
    Upstream,
}

pub struct Hop {
    pub reader: frame::Reader,
    pub encoder: hpack::Encoder,
    /// What we may still send on the connection.
    pub window: i64,
    pub initial_stream_window: i64,
    pub max_frame: usize,
    pub last_stream: u32,
    unreturned: u32,
}

impl Side {
    /// How much of one stream that side may send ahead of the other: the apiserver's own window for
    /// uploads, and for downloads enough for 20 MB/s over a round trip of 50 ms.
    pub fn stream_window(self) -> usize {
        match self {
            Self::Client => 256 << 10,
            Self::Upstream => 1 << 20,
        }
    }

    /// Writes our first SETTINGS to that side.
    pub fn greet(self, own: &[(u16, u32)], out: &mut BytesMut) {
        let common = [
            (frame::INITIAL_WINDOW, self.stream_window() as u32),
            (frame::MAX_FRAME, LARGEST_FRAME as u32),
        ];
        frame::write_settings(out, &[own, &common].concat());
        frame::write_window_update(out, 0, CONNECTION_WINDOW - DEFAULT_WINDOW as u32);
    }
}

impl Default for Hop {
    fn default() -> Self {
        Self {
            reader: frame::Reader::default(),
            encoder: hpack::Encoder::default(),
            window: DEFAULT_WINDOW,
            initial_stream_window: DEFAULT_WINDOW,
            max_frame: DEFAULT_FRAME,
            last_stream: 0,
            unreturned: 0,
        }
    }
}

impl Hop {
    pub fn apply(&mut self, settings: &[(u16, u32)]) -> Result<(), Error> {
        for (id, value) in settings {
            match (*id, *value) {
                (frame::INITIAL_WINDOW, ..=frame::MAX_STREAM_ID) => {
                    self.initial_stream_window = (*value).into()
                }
                (frame::MAX_FRAME, 0x4000..=0xff_ffff) => self.max_frame = *value as usize,
                (frame::INITIAL_WINDOW | frame::MAX_FRAME, _) => {
                    return Err(Error::Protocol("an HTTP/2 setting out of range"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn received(&mut self, cost: usize, out: &mut BytesMut) {
        self.unreturned += cost as u32;
        if self.unreturned >= CONNECTION_WINDOW / 4 {
            frame::write_window_update(out, 0, std::mem::take(&mut self.unreturned));
        }
    }
}

/// One stream's flow control with one peer.
#[derive(Default)]
pub struct Flow {
    pub id: u32,
    /// What the peer has granted less what we have sent, beyond its initial window, which it may change.
    pub credit: i64,
    /// Received and not yet given back.
    unreturned: usize,
    /// Whether each direction has ended.
    pub sent_end: bool,
    pub received_end: bool,
}

impl Flow {
    pub fn new(id: u32) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    pub fn room(&self, hop: &Hop) -> usize {
        usize::try_from(hop.window.min(hop.initial_stream_window + self.credit)).unwrap_or(0)
    }

    /// `data` must fit the room.
    pub fn send(&mut self, hop: &mut Hop, mut data: &[u8], end: bool, out: &mut BytesMut) {
        hop.window -= data.len() as i64;
        self.credit -= data.len() as i64;
        self.sent_end = end;
        while data.len() > hop.max_frame {
            frame::write_data(out, self.id, &data[..hop.max_frame], false);
            data = &data[hop.max_frame..];
        }
        frame::write_data(out, self.id, data, end);
    }

    pub fn receive(&mut self, side: Side, cost: usize, end: bool) -> Result<(), Error> {
        self.unreturned += cost;
        self.received_end = end;
        if self.unreturned > side.stream_window() {
            Err(Error::FlowControl)
        } else {
            Ok(())
        }
    }

    /// Gives back the window of what is no longer `queued`, once that is worth a frame.
    pub fn give_back(&mut self, side: Side, queued: usize, out: &mut BytesMut) {
        let freed = self.unreturned.saturating_sub(queued);
        if freed >= side.stream_window() / 4 && !self.received_end {
            self.unreturned -= freed;
            frame::write_window_update(out, self.id, freed as u32);
        }
    }

    pub fn reset(&mut self, code: u32, out: &mut BytesMut) {
        if !(self.sent_end && self.received_end) {
            frame::write_reset(out, self.id, code);
        }
        self.forget();
    }

    pub fn forget(&mut self) {
        (self.sent_end, self.received_end) = (true, true);
    }
}
