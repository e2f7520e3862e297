//! The static and dynamic tables, which share one range of indices (RFC 7541, section 2.3).

use std::collections::VecDeque;

use crate::wire::head::FIELD_OVERHEAD;

/// The default size of the dynamic table, which we never ask a peer to change.
pub const MAX_TABLE_SIZE: usize = 4096;

pub struct HeaderTable {
    /// The dynamic entries, newest first.
    entries: VecDeque<TableEntry>,
    size: usize,
    capacity: usize,
}

struct TableEntry {
    name_and_value: Box<[u8]>,
    name_length: usize,
}

impl Default for HeaderTable {
    fn default() -> Self {
        Self {
            entries: VecDeque::new(),
            size: 0,
            capacity: MAX_TABLE_SIZE,
        }
    }
}

impl HeaderTable {
    /// Returns the name and value at `index`, which counts from 1.
    pub fn get(&self, index: usize) -> Option<(&[u8], &[u8])> {
        let offset = index.checked_sub(1)?;
        if let Some((name, value)) = STATIC.get(offset) {
            return Some((name.as_bytes(), value.as_bytes()));
        }
        let entry = self.entries.get(offset - STATIC.len())?;
        Some(entry.name_and_value.split_at(entry.name_length))
    }

    pub fn insert(&mut self, name_and_value: &[u8], name_length: usize) {
        self.size += name_and_value.len() + FIELD_OVERHEAD;
        self.entries.push_front(TableEntry {
            name_and_value: name_and_value.into(),
            name_length,
        });
        self.evict();
    }

    pub fn resize(&mut self, capacity: usize) {
        self.capacity = capacity;
        self.evict();
    }

    fn evict(&mut self) {
        while self.size > self.capacity
            && let Some(oldest) = self.entries.pop_back()
        {
            self.size -= oldest.name_and_value.len() + FIELD_OVERHEAD;
        }
    }
}

/// Knows only the commonest names. Any other is sent as a literal, which is just as correct.
pub fn static_index(name: &[u8]) -> Option<usize> {
    let index = match name {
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
    };
    Some(index)
}

/// RFC 7541, appendix A.
#[rustfmt::skip]
pub const STATIC: [(&str, &str); 61] = [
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
