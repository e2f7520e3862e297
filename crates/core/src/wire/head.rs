//! A message head in a form common to HTTP/1.1 and HTTP/2.

use std::fmt;

/// The apiserver's own limit on the size of a head.
pub const MAX_HEAD: usize = 1 << 20;
/// What HTTP/2 adds to the size of each field (RFC 9113, section 6.5.2).
pub const FIELD_OVERHEAD: usize = 32;

/// Fields in wire order and letter case. Names are looked up in any case.
///
/// The first line of an HTTP/1.1 head is held as pseudo-fields: `:method`, `:path` and `:status` as
/// in HTTP/2, and our own `:version` and `:reason`.
#[derive(Clone, Default, PartialEq)]
pub struct Head {
    /// All names and values back to back, so that a head costs two allocations however long it is.
    text: Vec<u8>,
    spans: Vec<FieldSpan>,
}

/// Where one field lies in [`Head::text`]. The value follows the name directly.
#[derive(Clone, Copy, PartialEq)]
struct FieldSpan {
    name_start: u32,
    value_start: u32,
    end: u32,
    /// The sender has asked that no HTTP/2 hop put this field in a compression table.
    never_indexed: bool,
}

impl Head {
    /// Has room for a usual request from client-go.
    pub fn new() -> Self {
        Self {
            text: Vec::with_capacity(384),
            spans: Vec::with_capacity(12),
        }
    }

    pub fn response(code: u16) -> Self {
        let mut head = Self::new();
        head.push(":status", code.to_string());
        head
    }

    pub fn push(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        let name_start = self.text.len() as u32;
        self.text.extend_from_slice(name.as_ref());
        let value_start = self.text.len() as u32;
        self.text.extend_from_slice(value.as_ref());
        self.spans.push(FieldSpan {
            name_start,
            value_start,
            end: self.text.len() as u32,
            never_indexed: false,
        });
    }

    /// Adds a field that an intermediary must pass on as never indexed (RFC 7541, section 6.2.3).
    pub fn push_never_indexed(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        let index = self.spans.len();
        self.push(name, value);
        self.spans[index].never_indexed = true;
    }

    /// `index` is the field's place in [`Self::fields`].
    pub fn is_never_indexed(&self, index: usize) -> bool {
        self.spans.get(index).is_some_and(|span| span.never_indexed)
    }

    /// Each field's name and value.
    pub fn fields(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.spans
            .iter()
            .map(|span| (span.name(&self.text), span.value(&self.text)))
    }

    /// The value of the first field called `name`.
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        let index = self.position(name)?;
        Some(self.spans[index].value(&self.text))
    }

    /// A field's value, or "" if it is absent or not UTF-8.
    pub fn text(&self, name: &str) -> &str {
        let value = self.get(name).unwrap_or_default();
        str::from_utf8(value).unwrap_or_default()
    }

    /// Whether the comma-separated lists under `name` hold `token`.
    pub fn lists(&self, name: &str, token: &str) -> bool {
        self.spans
            .iter()
            .filter(|span| span.is_named(&self.text, name))
            .flat_map(|span| span.value(&self.text).split(|byte| *byte == b','))
            .any(|item| item.trim_ascii().eq_ignore_ascii_case(token.as_bytes()))
    }

    /// Changes the value of a field that is present, keeping its place and spelling.
    pub fn replace(&mut self, name: &str, value: &[u8]) {
        let Some(index) = self.position(name) else {
            return;
        };
        // The field is written again at the end of the text, so that no other has to move.
        let span = &mut self.spans[index];
        let old_name = span.name_start as usize..span.value_start as usize;
        span.name_start = self.text.len() as u32;
        self.text.extend_from_within(old_name);
        span.value_start = self.text.len() as u32;
        self.text.extend_from_slice(value);
        span.end = self.text.len() as u32;
    }

    /// Removes every field called `name`.
    pub fn remove(&mut self, name: &str) {
        self.spans.retain(|span| !span.is_named(&self.text, name));
    }

    /// Removes every field whose name begins with `prefix`, in any letter case.
    pub fn remove_with_prefix(&mut self, prefix: &str) {
        let has_prefix = |name: &[u8]| {
            let start = name.get(..prefix.len());
            start.is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
        };
        let is_kept: Vec<bool> = self.fields().map(|(name, _)| !has_prefix(name)).collect();
        let mut is_kept = is_kept.into_iter();
        self.spans.retain(|_| is_kept.next() == Some(true));
    }

    /// The status code, or 0 if there is none.
    pub fn status(&self) -> u16 {
        self.text(":status").parse().unwrap_or(0)
    }

    /// Whether an HTTP/1 connection may close after this message.
    pub fn is_last(&self) -> bool {
        self.lists("connection", "close") || self.text(":version") == "HTTP/1.0"
    }

    pub fn content_length(&self) -> Option<u64> {
        self.text("content-length").parse().ok()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// The size as HTTP/2 counts it, which is also enough room to write it in either version.
    pub fn size(&self) -> usize {
        self.text.len() + FIELD_OVERHEAD * self.spans.len()
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.spans
            .iter()
            .position(|span| span.is_named(&self.text, name))
    }
}

/// Shows only the names, because values hold credentials.
impl fmt::Debug for Head {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = self.fields().map(|(name, _)| String::from_utf8_lossy(name));
        f.debug_list().entries(names).finish()
    }
}

impl FieldSpan {
    fn name<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.name_start as usize..self.value_start as usize]
    }

    fn value<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.value_start as usize..self.end as usize]
    }

    fn is_named(&self, text: &[u8], name: &str) -> bool {
        // Most fields differ in length, which can be told without slicing the text.
        let length = (self.value_start - self.name_start) as usize;
        length == name.len() && self.name(text).eq_ignore_ascii_case(name.as_bytes())
    }
}
