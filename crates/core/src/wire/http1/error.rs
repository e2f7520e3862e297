//! What can be wrong with an HTTP/1.1 message.

use crate::wire::head::MAX_HEAD;

/// Each message completes the sentence "the client sent ...".
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("a malformed HTTP/1.1 head ({0})")]
    Head(#[from] httparse::Error),
    #[error("an HTTP/1.1 head over the limit of {} MiB", MAX_HEAD >> 20)]
    HeadTooLarge,
    #[error("a malformed Content-Length")]
    ContentLength,
    #[error("a chunked body in HTTP/1.0")]
    ChunkedInHttp10,
    #[error("a malformed chunk size")]
    ChunkSize,
    #[error("a malformed chunk end")]
    ChunkEnd,
}
