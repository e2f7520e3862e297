//! A message head in a form common to HTTP/1.1 and HTTP/2.

/// Fields in wire order and letter case. The first line of HTTP/1.1 is held as pseudo-fields.
#[derive(Clone, Default, PartialEq)]
pub struct Head {
    text: Vec<u8>,
    /// For each field, where its name starts, where its value starts and where that ends.
    spans: Vec<[u32; 3]>,
}

/// The apiserver's own limit.
pub const MAX_HEAD: usize = 1 << 20;

impl Head {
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
        let start = self.text.len() as u32;
        self.text.extend_from_slice(name.as_ref());
        let middle = self.text.len() as u32;
        self.text.extend_from_slice(value.as_ref());
        self.spans.push([start, middle, self.text.len() as u32]);
    }

    pub fn fields(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.spans.iter().map(|span| {
            let [start, middle, end] = span.map(|at| at as usize);
            (&self.text[start..middle], &self.text[middle..end])
        })
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.fields()
            .find(|field| field.0.eq_ignore_ascii_case(name.as_bytes()))
            .map(|field| field.1)
    }

    /// A field's value, or "" if it is absent or not UTF-8.
    pub fn text(&self, name: &str) -> &str {
        self.get(name)
            .and_then(|value| str::from_utf8(value).ok())
            .unwrap_or("")
    }

    /// Whether the comma-separated lists under `name` hold `token`.
    pub fn lists(&self, name: &str, token: &str) -> bool {
        self.fields()
            .filter(|field| field.0.eq_ignore_ascii_case(name.as_bytes()))
            .flat_map(|field| field.1.split(|byte| *byte == b','))
            .any(|item| item.trim_ascii().eq_ignore_ascii_case(token.as_bytes()))
    }

    /// Changes the value of a field that is present, keeping its place and spelling.
    pub fn replace(&mut self, name: &str, value: &[u8]) {
        let Some(index) = self
            .fields()
            .position(|field| field.0.eq_ignore_ascii_case(name.as_bytes()))
        else {
            return;
        };
        let [old_start, old_middle, _] = self.spans[index];
        let start = self.text.len() as u32;
        self.text
            .extend_from_within(old_start as usize..old_middle as usize);
        self.text.extend_from_slice(value);
        self.spans[index] = [
            start,
            start + old_middle - old_start,
            self.text.len() as u32,
        ];
    }

    pub fn remove(&mut self, name: &str) {
        let text = &self.text;
        self.spans.retain(|span| {
            !text[span[0] as usize..span[1] as usize].eq_ignore_ascii_case(name.as_bytes())
        });
    }

    /// The status code, or 0 if there is none.
    pub fn status(&self) -> u16 {
        self.text(":status").parse().unwrap_or(0)
    }

    /// Whether an HTTP/1 connection may close after it.
    pub fn is_last(&self) -> bool {
        self.lists("connection", "close") || self.text(":version") == "HTTP/1.0"
    }

    pub fn content_length(&self) -> Option<u64> {
        self.text("content-length").parse().ok()
    }

    /// The size by the rule of RFC 9113, section 6.5.2.
    pub fn size(&self) -> usize {
        self.text.len() + 32 * self.spans.len()
    }
}

/// Names only: values hold credentials.
impl std::fmt::Debug for Head {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_list()
            .entries(self.fields().map(|field| String::from_utf8_lossy(field.0)))
            .finish()
    }
}
