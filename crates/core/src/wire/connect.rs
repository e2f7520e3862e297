//! The head of an HTTP CONNECT request.

use super::http1;

/// A real one is a few hundred bytes. The limit bounds what an unknown client can make us hold.
const MAX_CONNECT_HEAD: usize = 64 << 10;
pub const PREFIX: &[u8] = b"CONNECT ";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("a CONNECT head over the limit of {} KiB", MAX_CONNECT_HEAD >> 10)]
    TooLarge,
    #[error(transparent)]
    Malformed(#[from] http1::Error),
}

/// Returns the `host:port` asked for and the head's length, or `None` until the head is whole.
pub fn parse(input: &[u8]) -> Result<Option<(String, usize)>, Error> {
    let allowed = &input[..input.len().min(MAX_CONNECT_HEAD)];
    match http1::parse_request(allowed)? {
        Some((head, used)) => Ok(Some((head.text(":path").to_lowercase(), used))),
        None if input.len() >= MAX_CONNECT_HEAD => Err(Error::TooLarge),
        None => Ok(None),
    }
}
