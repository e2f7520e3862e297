//! Turns heads into header blocks for one peer.

use bytes::{BufMut, BytesMut};

use super::table::static_index;
use crate::wire::head::Head;

/// Sets the size of the dynamic table to 0, which satisfies whatever limit the peer may set.
const EMPTY_THE_TABLE: u8 = 0x20;
/// Marks a literal field as one that no hop may put in a table.
const NEVER_INDEXED: u8 = 0x10;

/// Writes only literals, so that holding a request back cannot put the peer's table out of step.
#[derive(Default)]
pub struct Encoder {
    has_emptied_table: bool,
}

impl Encoder {
    pub fn encode(&mut self, head: &Head, out: &mut BytesMut) {
        out.reserve(head.size());
        if !self.has_emptied_table {
            out.put_u8(EMPTY_THE_TABLE);
            self.has_emptied_table = true;
        }
        for (index, (name, value)) in head.fields().enumerate() {
            let field_start = out.len();
            put_name(out, name);
            if head.is_never_indexed(index) {
                out[field_start] |= NEVER_INDEXED;
            }
            put_string(out, value);
        }
    }
}

fn put_name(out: &mut BytesMut, name: &[u8]) {
    if let Some(index) = static_index(name) {
        put_integer(out, 4, index);
        return;
    }
    // The index 0 says that the name is spelled out.
    out.put_u8(0);
    put_string(out, name);
    // The heads that faults make up are spelled for HTTP/1.1, and HTTP/2 allows only lower case.
    let name_start = out.len() - name.len();
    out[name_start..].make_ascii_lowercase();
}

fn put_string(out: &mut BytesMut, text: &[u8]) {
    put_integer(out, 7, text.len());
    out.put_slice(text);
}

/// Writes an integer that begins in the low `prefix_bits` of a byte (RFC 7541, section 5.1).
fn put_integer(out: &mut BytesMut, prefix_bits: u32, mut value: usize) {
    let prefix_max = (1 << prefix_bits) - 1;
    if value >= prefix_max {
        out.put_u8(prefix_max as u8);
        value -= prefix_max;
        while value >= 0x80 {
            out.put_u8(value as u8 | 0x80);
            value >>= 7;
        }
    }
    out.put_u8(value as u8);
}
