//! HTTP/2 header compression (RFC 7541).

use std::collections::VecDeque;

use bytes::{BufMut, BytesMut};

use crate::wire::head::{Head, MAX_HEAD};
mod huffman;

/// The default size of the dynamic table, which we never ask to change.
const TABLE_SIZE: usize = 4096;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("a malformed HTTP/2 header block")]
    Malformed,
    #[error("an HTTP/2 header block over the limit of 1 MiB")]
    TooLarge,
}

pub struct Decoder {
    /// Newest first: a name and value back to back, and the name's length.
    table: VecDeque<(Box<[u8]>, usize)>,
    size: usize,
    capacity: usize,
}

impl Default for Decoder {
    fn default() -> Self {
        Self {
            table: VecDeque::new(),
            size: 0,
            capacity: TABLE_SIZE,
        }
    }
}

impl Decoder {
    pub fn decode(&mut self, mut block: &[u8]) -> Result<Head, Error> {
        let (mut head, mut field) = (Head::new(), Vec::new());
        while let Some(&first) = block.first() {
            match first {
                0x80.. => {
                    let (name, value) = self.entry(integer(&mut block, 7)?)?;
                    head.push(name, value);
                }
                0x20..0x40 => {
                    self.capacity = Some(integer(&mut block, 5)?)
                        .filter(|size| *size <= TABLE_SIZE)
                        .ok_or(Error::Malformed)?;
                    self.evict();
                }
                _ => {
                    let indexed = first >= 0x40;
                    field.clear();
                    field.reserve(64);
                    match integer(&mut block, if indexed { 6 } else { 4 })? {
                        0 => string(&mut block, &mut field)?,
                        index => field.extend_from_slice(self.entry(index)?.0),
                    }
                    let name_length = field.len();
                    string(&mut block, &mut field)?;
                    head.push(&field[..name_length], &field[name_length..]);
                    if indexed {
                        self.size += field.len() + 32;
                        self.table
                            .push_front((field.as_slice().into(), name_length));
                        self.evict();
                    }
                }
            }
            // Twice the limit we announce, so that the upstream gives its own answer near it.
            if head.size() > 2 * MAX_HEAD {
                return Err(Error::TooLarge);
            }
        }
        Ok(head)
    }

    fn entry(&self, index: usize) -> Result<(&[u8], &[u8]), Error> {
        let index = index.checked_sub(1).ok_or(Error::Malformed)?;
        if let Some((name, value)) = STATIC.get(index) {
            return Ok((name.as_bytes(), value.as_bytes()));
        }
        let (field, name_length) = self
            .table
            .get(index - STATIC.len())
            .ok_or(Error::Malformed)?;
        Ok(field.split_at(*name_length))
    }

    fn evict(&mut self) {
        while self.size > self.capacity
            && let Some((field, _)) = self.table.pop_back()
        {
            self.size -= field.len() + 32;
        }
    }
}

/// Writes literals and no table entries, so that holding a request back cannot upset its peer's table.
#[derive(Default)]
pub struct Encoder {
    announced: bool,
}

impl Encoder {
    pub fn encode(&mut self, head: &Head, out: &mut BytesMut) {
        out.reserve(head.size());
        if !std::mem::replace(&mut self.announced, true) {
            // A table of size 0 satisfies whatever limit the peer sets.
            out.put_u8(0x20);
        }
        for (name, value) in head.fields() {
            match static_index(name) {
                Some(index) => put_integer(out, 4, index),
                None => {
                    out.put_u8(0);
                    put_integer(out, 7, name.len());
                    let start = out.len();
                    out.put_slice(name);
                    // Heads that a fault makes up are spelled for HTTP/1.1.
                    out[start..].make_ascii_lowercase();
                }
            }
            put_integer(out, 7, value.len());
            out.put_slice(value);
        }
    }
}

/// The commonest names. Any other goes as a literal, which is as correct.
fn static_index(name: &[u8]) -> Option<usize> {
    Some(match name {
        b":authority" => 1,
        b":method" => 2,
        b":path" => 4,
        b":scheme" => 6,
        b":status" => 8,
        b"accept-encoding" => 16,
        b"accept" => 19,
        b"authorization" => 23,
        b"cache-control" => 24,
        b"content-length" => 28,
        b"content-type" => 31,
        b"date" => 33,
        b"user-agent" => 58,
        _ => return None,
    })
}

fn integer(input: &mut &[u8], prefix_bits: u32) -> Result<usize, Error> {
    let mut next = || {
        input
            .split_off_first()
            .map(|byte| usize::from(*byte))
            .ok_or(Error::Malformed)
    };
    let mask = (1 << prefix_bits) - 1;
    let mut value = next()? & mask;
    if value < mask {
        return Ok(value);
    }
    for shift in [0, 7, 14, 21] {
        let byte = next()?;
        value += (byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(Error::Malformed)
}

fn put_integer(out: &mut BytesMut, prefix_bits: u32, mut value: usize) {
    let mask = (1 << prefix_bits) - 1;
    if value >= mask {
        out.put_u8(mask as u8);
        value -= mask;
        while value >= 0x80 {
            out.put_u8(value as u8 | 0x80);
            value >>= 7;
        }
    }
    out.put_u8(value as u8);
}

fn string(input: &mut &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
    let coded = input.first().is_some_and(|byte| byte & 0x80 != 0);
    let length = integer(input, 7)?;
    let bytes = input.split_off(..length).ok_or(Error::Malformed)?;
    if coded {
        return huffman::decode(bytes, out).ok_or(Error::Malformed);
    }
    out.extend_from_slice(bytes);
    Ok(())
}

/// RFC 7541, appendix A.
#[rustfmt::skip]
const STATIC: [(&str, &str); 61] = [
    (":authority", ""), (":method", "GET"), (":method", "POST"), (":path", "/"), (":path", "/index.html"),
    (":scheme", "http"), (":scheme", "https"), (":status", "200"), (":status", "204"), (":status", "206"),
    (":status", "304"), (":status", "400"), (":status", "404"), (":status", "500"), ("accept-charset", ""),
    ("accept-encoding", "gzip, deflate"), ("accept-language", ""), ("accept-ranges", ""), ("accept", ""),
    ("access-control-allow-origin", ""), ("age", ""), ("allow", ""), ("authorization", ""),
    ("cache-control", ""), ("content-disposition", ""), ("content-encoding", ""), ("content-language", ""),
    ("content-length", ""), ("content-location", ""), ("content-range", ""), ("content-type", ""),
    ("cookie", ""), ("date", ""), ("etag", ""), ("expect", ""), ("expires", ""), ("from", ""), ("host", ""),
    ("if-match", ""), ("if-modified-since", ""), ("if-none-match", ""), ("if-range", ""),
    ("if-unmodified-since", ""), ("last-modified", ""), ("link", ""), ("location", ""), ("max-forwards", ""),
    ("proxy-authenticate", ""), ("proxy-authorization", ""), ("range", ""), ("referer", ""), ("refresh", ""),
    ("retry-after", ""), ("server", ""), ("set-cookie", ""), ("strict-transport-security", ""),
    ("transfer-encoding", ""), ("user-agent", ""), ("vary", ""), ("via", ""), ("www-authenticate", ""),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_requests_of_rfc_7541_c_4_decode() {
        let mut decoder = Decoder::default();
        let first = decoder
            .decode(b"\x82\x86\x84\x41\x8c\xf1\xe3\xc2\xe5\xf2\x3a\x6b\xa0\xab\x90\xf4\xff")
            .unwrap();
        let second = decoder
            .decode(b"\x82\x86\x84\xbe\x58\x86\xa8\xeb\x10\x64\x9c\xbf")
            .unwrap();
        assert_eq!(first.text(":authority"), "www.example.com");
        assert_eq!(
            (second.text(":authority"), second.text("cache-control")),
            ("www.example.com", "no-cache")
        );
    }

    #[test]
    fn what_is_encoded_decodes_alike() {
        let (mut head, mut block) = (Head::new(), BytesMut::new());
        STATIC
            .iter()
            .enumerate()
            .for_each(|(i, field)| head.push(field.0, "v".repeat(i * 9)));
        Encoder::default().encode(&head, &mut block);
        assert_eq!(Decoder::default().decode(&block), Ok(head));
    }

    #[test]
    fn a_block_that_repeats_a_large_entry_is_refused() {
        let block = [&b"\x40\x01a\x7f\x80\x1e"[..], &[b'x'; 3967], &[0xbe; 1000]].concat();
        assert_eq!(Decoder::default().decode(&block), Err(Error::TooLarge));
    }
}
