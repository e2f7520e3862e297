//! Finds the data and the end of a message's body (RFC 9112, sections 6 and 7).

use httparse::Status;

use super::error::Error;
use super::parse::parse_trailers;
use crate::wire::head::Head;

/// A chunk up to this size is passed on whole, since some watch clients take a chunk for an event.
const MAX_WHOLE_CHUNK: u64 = 256 << 10;
/// Go's own limit on the line that gives a chunk's size and extensions.
const MAX_CHUNK_LINE: usize = 4096;

/// What a body's reader expects next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Body {
    /// This many more bytes, and then the body is over.
    Sized(u64),
    /// Anything, until the connection closes.
    UntilClose,
    /// The line that gives a chunk's size.
    ChunkLine,
    /// This many more bytes of a chunk.
    Chunk(u64),
    /// The line break after a chunk.
    ChunkEnd,
    /// The fields, if any, and the empty line after the last chunk.
    Trailers,
}

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Data(&'a [u8]),
    /// The body is over. This holds its trailers, if it had any.
    End(Option<Head>),
}

impl Body {
    /// A body with nothing left to read.
    pub const EMPTY: Self = Self::Sized(0);

    /// The framing that `head` declares, if it declares one.
    pub fn declared(head: &Head) -> Result<Option<Self>, Error> {
        if head.lists("transfer-encoding", "chunked") {
            return Ok(Some(Self::ChunkLine));
        }
        if head.get("content-length").is_none() {
            return Ok(None);
        }
        let length = head.content_length().ok_or(Error::ContentLength)?;
        Ok(Some(Self::Sized(length)))
    }

    pub fn is_chunked(self) -> bool {
        !matches!(self, Self::Sized(_) | Self::UntilClose)
    }

    /// Takes the next piece off the front of `input`. `closed` says that no more input will come.
    pub fn next<'a>(
        &mut self,
        input: &mut &'a [u8],
        closed: bool,
    ) -> Result<Option<Piece<'a>>, Error> {
        self.next_up_to(input, closed, u64::MAX)
    }

    /// The same, with at most `limit` bytes of data. What is not data is taken whatever the limit.
    pub fn next_up_to<'a>(
        &mut self,
        input: &mut &'a [u8],
        closed: bool,
        limit: u64,
    ) -> Result<Option<Piece<'a>>, Error> {
        loop {
            match *self {
                Self::Sized(0) => return Ok(Some(Piece::End(None))),
                _ if input.is_empty() => return Ok(None),
                Self::UntilClose | Self::Sized(_) | Self::Chunk(_) if limit == 0 => {
                    return Ok(None);
                }
                Self::UntilClose => return Ok(Some(Piece::Data(take_up_to(input, limit)))),
                Self::Sized(left) => {
                    let data = take_up_to(input, left.min(limit));
                    *self = Self::Sized(left - data.len() as u64);
                    return Ok(Some(Piece::Data(data)));
                }
                Self::ChunkLine => match take_chunk_line(input, closed)? {
                    None => return Ok(None),
                    Some(0) => *self = Self::Trailers,
                    Some(size) => *self = Self::Chunk(size),
                },
                Self::Chunk(left) => {
                    let data = take_up_to(input, left.min(limit));
                    *self = match left - data.len() as u64 {
                        0 => Self::ChunkEnd,
                        left => Self::Chunk(left),
                    };
                    return Ok(Some(Piece::Data(data)));
                }
                Self::ChunkEnd if *input == b"\r" => return Ok(None),
                Self::ChunkEnd => {
                    *input = input.strip_prefix(b"\r\n").ok_or(Error::ChunkEnd)?;
                    *self = Self::ChunkLine;
                }
                Self::Trailers => return self.take_trailers(input),
            }
        }
    }

    fn take_trailers(&mut self, input: &mut &[u8]) -> Result<Option<Piece<'static>>, Error> {
        let Some((trailers, used)) = parse_trailers(input)? else {
            return Ok(None);
        };
        *input = &input[used..];
        *self = Self::EMPTY;
        if trailers.is_empty() {
            return Ok(Some(Piece::End(None)));
        }
        Ok(Some(Piece::End(Some(trailers))))
    }
}

/// Returns the chunk's size. The line of a small chunk is left in `input` until its data is there too.
fn take_chunk_line(input: &mut &[u8], closed: bool) -> Result<Option<u64>, Error> {
    let line = &input[..input.len().min(MAX_CHUNK_LINE)];
    let (used, size) = match httparse::parse_chunk_size(line) {
        Ok(Status::Complete(parsed)) => parsed,
        Ok(Status::Partial) if line.len() < MAX_CHUNK_LINE => return Ok(None),
        Ok(Status::Partial) | Err(_) => return Err(Error::ChunkSize),
    };
    let arrived = (input.len() - used) as u64;
    if arrived < size && size <= MAX_WHOLE_CHUNK && !closed {
        return Ok(None);
    }
    *input = &input[used..];
    Ok(Some(size))
}

fn take_up_to<'a>(input: &mut &'a [u8], limit: u64) -> &'a [u8] {
    let count = limit.min(input.len() as u64) as usize;
    let (taken, rest) = input.split_at(count);
    *input = rest;
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chunk_split_across_reads_comes_out_whole() {
        let mut body = Body::ChunkLine;
        assert_eq!(body.next(&mut &b"5\r\nhel"[..], false), Ok(None));
        assert_eq!(
            body.next(&mut &b"5\r\nhello"[..], false),
            Ok(Some(Piece::Data(b"hello")))
        );
    }

    #[test]
    fn a_chunk_cut_short_by_a_close_comes_out_as_far_as_it_got() {
        assert_eq!(
            Body::ChunkLine.next(&mut &b"5\r\nhel"[..], true),
            Ok(Some(Piece::Data(b"hel")))
        );
    }
}
