//! The head of an HTTP CONNECT request.

use super::http1;

const LIMIT: usize = 64 << 10;
pub const PREFIX: &[u8] = b"CONNECT ";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("a CONNECT head over the limit of 64 KiB")]
    TooLarge,
    #[error(transparent)]
    Malformed(#[from] http1::Error),
}

/// The `host:port` asked for and the head's length, or `None` until it is whole.
pub fn parse(input: &[u8]) -> Result<Option<(String, usize)>, Error> {
    match http1::parse_request(&input[..input.len().min(LIMIT)])? {
        Some((head, used)) => Ok(Some((head.text(":path").to_lowercase(), used))),
        None if input.len() >= LIMIT => Err(Error::TooLarge),
        None => Ok(None),
    }
}
