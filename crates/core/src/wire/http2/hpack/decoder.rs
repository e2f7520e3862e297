//! Turns one peer's header blocks into heads.

use super::huffman;
use super::table::{HeaderTable, MAX_TABLE_SIZE};
use crate::wire::head::{Head, MAX_HEAD};

/// This is twice the apiserver's limit, so that a head near that limit gets the apiserver's answer.
pub const MAX_DECODED_HEAD: usize = 2 * MAX_HEAD;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("a malformed HTTP/2 header block")]
    Malformed,
    #[error("an HTTP/2 header block over the limit of {} MiB", MAX_DECODED_HEAD >> 20)]
    TooLarge,
}

#[derive(Default)]
pub struct Decoder {
    table: HeaderTable,
    /// Whether the peer has ever spelled a name with an upper-case letter.
    has_seen_upper_case: bool,
}

impl Decoder {
    pub fn decode(&mut self, mut block: &[u8]) -> Result<Head, Error> {
        let mut head = Head::new();
        let mut scratch = Vec::new();
        // The top bits of an entry's first byte say what it is (RFC 7541, section 6).
        while let Some(&first) = block.first() {
            match first {
                // A field from the table.
                0x80.. => {
                    let index = take_integer(&mut block, 7)?;
                    let (name, value) = self.table.get(index).ok_or(Error::Malformed)?;
                    head.push(name, value);
                }
                // A literal field, which is added to the table.
                0x40..0x80 => {
                    let (name, value) = self.take_literal(&mut block, 6, &mut scratch)?;
                    head.push(name, value);
                    let name_length = name.len();
                    self.table.insert(&scratch, name_length);
                }
                // A new size for the table, which must come before any field.
                0x20..0x40 => {
                    let capacity = take_integer(&mut block, 5)?;
                    if capacity > MAX_TABLE_SIZE || !head.is_empty() {
                        return Err(Error::Malformed);
                    }
                    self.table.resize(capacity);
                }
                // A literal field, which no later hop may add to a table either.
                0x10..0x20 => {
                    let (name, value) = self.take_literal(&mut block, 4, &mut scratch)?;
                    head.push_never_indexed(name, value);
                }
                // A literal field, which is not added to the table.
                0x00..0x10 => {
                    let (name, value) = self.take_literal(&mut block, 4, &mut scratch)?;
                    head.push(name, value);
                }
            }
            if head.size() > MAX_DECODED_HEAD {
                return Err(Error::TooLarge);
            }
        }
        Ok(head)
    }

    /// Whether a head that it has decoded has an upper-case letter in a name. Most names come from
    /// the table, so they are looked at again only for a peer that has spelled such a name before.
    pub fn finds_upper_case(&self, head: &Head) -> bool {
        self.has_seen_upper_case && head.fields().any(|(name, _)| has_upper_case(name))
    }

    /// Decodes a name and a value into `scratch`, back to back, and returns them.
    fn take_literal<'a>(
        &mut self,
        block: &mut &[u8],
        index_bits: u32,
        scratch: &'a mut Vec<u8>,
    ) -> Result<(&'a [u8], &'a [u8]), Error> {
        scratch.clear();
        scratch.reserve(64);
        match take_integer(block, index_bits)? {
            0 => {
                take_string(block, scratch)?;
                self.has_seen_upper_case |= has_upper_case(scratch);
            }
            index => {
                let (name, _) = self.table.get(index).ok_or(Error::Malformed)?;
                scratch.extend_from_slice(name);
            }
        }
        let name_length = scratch.len();
        take_string(block, scratch)?;
        Ok(scratch.split_at(name_length))
    }
}

fn has_upper_case(name: &[u8]) -> bool {
    name.iter().any(u8::is_ascii_uppercase)
}

/// Reads an integer that begins in the low `prefix_bits` of the first byte (RFC 7541, section 5.1).
fn take_integer(input: &mut &[u8], prefix_bits: u32) -> Result<usize, Error> {
    let prefix_max = (1 << prefix_bits) - 1;
    let mut value = take_byte(input)? & prefix_max;
    if value < prefix_max {
        return Ok(value);
    }
    // Four more bytes hold 28 bits, which is beyond any length or index that we accept.
    for shift in [0, 7, 14, 21] {
        let byte = take_byte(input)?;
        value += (byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(Error::Malformed)
}

fn take_byte(input: &mut &[u8]) -> Result<usize, Error> {
    let byte = input.split_off_first().ok_or(Error::Malformed)?;
    Ok(usize::from(*byte))
}

fn take_string(input: &mut &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
    let is_huffman_coded = matches!(input.first(), Some(0x80..));
    let length = take_integer(input, 7)?;
    let bytes = input.split_off(..length).ok_or(Error::Malformed)?;
    if is_huffman_coded {
        return huffman::decode(bytes, out).ok_or(Error::Malformed);
    }
    out.extend_from_slice(bytes);
    Ok(())
}
