//! Parsers and writers for the wire formats. None touches a socket.

pub mod connect;
pub mod frame;
pub mod head;
pub mod hello;
pub mod hpack;
pub mod http1;
pub mod http2;
mod huffman;
pub mod websocket;
