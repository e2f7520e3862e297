//! HTTP/2 (RFC 9113). A [`FrameReader`] turns bytes into [`Frame`]s, and [`write`] does the reverse.

mod error;
mod error_code;
mod frame;
mod frame_header;
pub mod hpack;
mod reader;
mod settings;
mod stream_id;
pub mod write;

pub use self::error::Error;
pub use self::error_code::ErrorCode;
pub use self::frame::{Frame, StreamFrame};
pub use self::reader::{FrameReader, MAX_FRAME_SIZE};
pub use self::settings::{DEFAULT_FRAME_SIZE, DEFAULT_WINDOW, Http2Settings, MAX_WINDOW};
pub use self::stream_id::StreamId;

/// What a client sends before its first frame.
pub const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
