//! What an exchange and the relay around it say to each other.

use crate::profile::GoAway;
use crate::relay::Signal;
use crate::wire::head::Head;
use crate::wire::http2::ErrorCode;

/// What a protocol does for an exchange.
pub trait ExchangeSink {
    /// Sends the request's head to the upstream.
    fn forward(&mut self, request: &Head);
    /// Sends the response's head to the client. With `end`, no body follows.
    fn respond(&mut self, response: &Head, end: bool);
    /// How many bytes of body the client can take now.
    fn room(&self) -> usize;
    /// Has the next `length` bytes go as one chunk, however many sends they take. Returns false if
    /// the response has no chunks.
    fn open_chunk(&mut self, _length: usize) -> bool {
        false
    }
    /// Sends some of the response's body. With `end`, it is the last.
    fn send(&mut self, data: &[u8], end: bool);
    /// Ends the response's body.
    fn end(&mut self, trailers: Option<&Head>);
}

/// What an exchange needs its relay to do.
pub enum Effect {
    /// The whole response has been written.
    Finished,
    /// The upstream broke off, and all that it sent before has been written.
    Broken(ErrorCode),
    ResetStream(ErrorCode),
    GoAway(GoAway),
    Connection(Signal),
}

/// How the upstream ended a response.
pub enum BodyEnd {
    /// It sent the whole body, and these trailers.
    Complete(Option<Head>),
    /// It broke off. The code matters only in HTTP/2.
    Broken(ErrorCode),
}
