//! HTTP/2 (RFC 9113).

mod error_code;
pub mod frame;
pub mod hpack;
mod stream_id;

pub use self::error_code::ErrorCode;
pub use self::stream_id::StreamId;
