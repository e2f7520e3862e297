//! A small HTTP/2 endpoint that keeps to the relay's windows, and panics if the relay breaks its own.

use std::collections::BTreeMap;

use bytes::{Buf, BytesMut};

use super::choices::Choices;
use super::pair::SimulatedPeer;
use crate::wire::head::Head;
use crate::wire::http2::{
    DEFAULT_FRAME_SIZE, DEFAULT_WINDOW, Frame, FrameReader, Http2Settings, StreamFrame, StreamId,
    hpack, write,
};

/// A request or a response.
#[derive(Clone, Default)]
pub struct Http2Message {
    pub head: Head,
    pub body: Vec<u8>,
    pub trailers: Option<Head>,
}

pub struct Http2Peer {
    /// The messages that have arrived whole.
    pub received: BTreeMap<StreamId, Http2Message>,
    arriving: BTreeMap<StreamId, Http2Message>,
    sending: BTreeMap<StreamId, OutgoingMessage>,
    /// Frames that are written, and are still to be split and sent.
    output: BytesMut,
    /// What the relay lets this peer send.
    send_windows: Windows,
    /// What this peer lets the relay send.
    receive_windows: Windows,
    /// Window that has been used and not given back yet, by stream.
    owed: BTreeMap<StreamId, u32>,
    reader: FrameReader,
    encoder: hpack::Encoder,
}

struct OutgoingMessage {
    message: Http2Message,
    sent: usize,
}

/// The windows of one direction. [`StreamId::ZERO`] stands for the connection.
struct Windows {
    initial: u32,
    changes: BTreeMap<StreamId, i64>,
}

impl Http2Peer {
    pub fn new(preface: &[u8], choices: &mut Choices) -> Self {
        let window = [20_000, DEFAULT_WINDOW, 4 << 20][choices.below(3)];
        let mut output = BytesMut::from(preface);
        let settings = Http2Settings {
            initial_window_size: Some(window),
            ..Http2Settings::default()
        };
        write::settings(&mut output, settings);
        let mut receive_windows = Windows::new(window);
        if choices.one_in(2) {
            write::window_update(&mut output, StreamId::ZERO, 1 << 30);
            receive_windows.add(StreamId::ZERO, 1 << 30);
        }
        Self {
            received: BTreeMap::new(),
            arriving: BTreeMap::new(),
            sending: BTreeMap::new(),
            output,
            send_windows: Windows::new(DEFAULT_WINDOW),
            receive_windows,
            owed: BTreeMap::new(),
            reader: FrameReader::default(),
            encoder: hpack::Encoder::default(),
        }
    }

    /// Writes the head of `message`. The rest follows as the windows allow.
    pub fn begin(&mut self, id: StreamId, message: Http2Message) {
        let end = message.body.is_empty() && message.trailers.is_none();
        write::headers(&mut self.output, &mut self.encoder, id, &message.head, end);
        if !end {
            self.sending
                .insert(id, OutgoingMessage { message, sent: 0 });
        }
    }

    /// Reads all that has arrived and sends a piece of what is due. Returns whether it did either.
    pub fn take_turn(&mut self, socket: &mut SimulatedPeer, choices: &mut Choices) -> bool {
        let mut input = &socket.received[..];
        while let Some(frame) = self.reader.next(&mut input).unwrap() {
            self.receive(frame);
        }
        let read = socket.received.len() - input.len();
        socket.received.advance(read);

        if self.output.is_empty() {
            self.give_back_windows();
            self.write_bodies(choices);
        }
        let mut count = self.output.len();
        if choices.one_in(2) {
            count = choices.piece(count);
        }
        socket.send(&self.output.split_to(count));
        read + count > 0
    }

    fn receive(&mut self, frame: Frame) {
        match frame {
            Frame::Settings(settings) => {
                if let Some(window) = settings.initial_window_size {
                    self.send_windows.initial = window;
                }
                write::settings_ack(&mut self.output);
            }
            Frame::SettingsAck => {}
            Frame::WindowUpdate(increment) => {
                self.send_windows.add(StreamId::ZERO, increment.into())
            }
            Frame::Stream(id, StreamFrame::WindowUpdate(increment)) => {
                self.send_windows.add(id, increment.into());
            }
            Frame::Stream(id, StreamFrame::Headers { head, end }) => {
                match self.arriving.get_mut(&id) {
                    Some(message) => message.trailers = Some(head),
                    None => self.arriving.entry(id).or_default().head = head,
                }
                self.finish_if(end, id);
            }
            Frame::Stream(id, StreamFrame::Data { data, cost, end }) => {
                assert!(cost <= DEFAULT_FRAME_SIZE, "a frame of {cost} bytes");
                assert!(
                    cost <= self.receive_windows.room(id),
                    "a window was overrun"
                );
                self.receive_windows.spend(id, cost);
                if cost > 0 {
                    *self.owed.entry(id).or_default() += cost as u32;
                }
                let message = self
                    .arriving
                    .get_mut(&id)
                    .expect("DATA on a stream that is not open");
                message.body.extend_from_slice(data);
                self.finish_if(end, id);
            }
            other => panic!("the relay made up {other}"),
        }
    }

    fn finish_if(&mut self, end: bool, id: StreamId) {
        if end && let Some(message) = self.arriving.remove(&id) {
            let earlier = self.received.insert(id, message);
            assert!(earlier.is_none(), "stream {id} ended twice");
        }
    }

    fn give_back_windows(&mut self) {
        for (stream, increment) in std::mem::take(&mut self.owed) {
            for id in [StreamId::ZERO, stream] {
                write::window_update(&mut self.output, id, increment);
                self.receive_windows.add(id, increment.into());
            }
        }
    }

    fn write_bodies(&mut self, choices: &mut Choices) {
        for (id, mut sending) in std::mem::take(&mut self.sending) {
            let Http2Message { body, trailers, .. } = &sending.message;
            let allowed = (body.len() - sending.sent).min(self.send_windows.room(id));
            let stop = sending.sent + choices.piece(allowed);
            for data in body[sending.sent..stop].chunks(DEFAULT_FRAME_SIZE) {
                sending.sent += data.len();
                let end = sending.sent == body.len() && trailers.is_none();
                write::data(&mut self.output, id, data, end);
                self.send_windows.spend(id, data.len());
            }
            if sending.sent < body.len() {
                self.sending.insert(id, sending);
            } else if let Some(trailers) = trailers {
                write::headers(&mut self.output, &mut self.encoder, id, trailers, true);
            }
        }
    }
}

impl Windows {
    fn new(initial: u32) -> Self {
        Self {
            initial,
            changes: BTreeMap::new(),
        }
    }

    fn room(&self, id: StreamId) -> usize {
        let connection = i64::from(DEFAULT_WINDOW) + self.change(StreamId::ZERO);
        let stream = i64::from(self.initial) + self.change(id);
        connection.min(stream).max(0) as usize
    }

    fn spend(&mut self, id: StreamId, count: usize) {
        self.add(StreamId::ZERO, -(count as i64));
        self.add(id, -(count as i64));
    }

    fn add(&mut self, id: StreamId, change: i64) {
        *self.changes.entry(id).or_default() += change;
    }

    fn change(&self, id: StreamId) -> i64 {
        self.changes.get(&id).copied().unwrap_or(0)
    }
}
