//! Parsers and writers for the wire formats. None touches a socket.
//!
//! A parser takes whatever has arrived so far and answers `None` until there is enough of it. Its
//! result never depends on how the bytes were split; `invariants` checks that.

pub mod connect;
pub mod head;
pub mod hello;
pub mod http1;
pub mod http2;
pub mod websocket;
