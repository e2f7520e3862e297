//! What an HTTP/2 peer can do wrong.

use super::error_code::ErrorCode;
use super::hpack;

/// Each message completes the sentence "the client sent ...".
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Protocol(&'static str),
    #[error("{0}")]
    FlowControl(&'static str),
    #[error("an HTTP/2 frame of the wrong size")]
    FrameSize,
    #[error("more on an HTTP/2 stream that it had ended")]
    StreamClosed,
    #[error(transparent)]
    Compression(#[from] hpack::Error),
}

impl Error {
    /// The code that the peer is given.
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Protocol(_) => ErrorCode::PROTOCOL_ERROR,
            Self::FlowControl(_) => ErrorCode::FLOW_CONTROL_ERROR,
            Self::FrameSize => ErrorCode::FRAME_SIZE_ERROR,
            Self::StreamClosed => ErrorCode::STREAM_CLOSED,
            Self::Compression(_) => ErrorCode::COMPRESSION_ERROR,
        }
    }
}
