//! Walks through JSON text without building or checking it. It finds one field, or the items of a
//! list, many times faster than a parser, and can stop as soon as it has them.

use std::borrow::Cow;
use std::ops::Range;

/// Every method returns `None` where the text is not what it expects.
#[derive(Clone)]
pub struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    /// Carries on from a [`Self::position`] in the same text.
    pub fn resume(text: &'a [u8], at: usize) -> Self {
        Self { text, at }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub fn enter_object(&mut self) -> Option<()> {
        self.take(b'{')
    }

    pub fn enter_array(&mut self) -> Option<()> {
        self.take(b'[')
    }

    /// Passes the end of an object, if that comes next.
    pub fn leave_object(&mut self) -> bool {
        self.take(b'}').is_some()
    }

    /// Passes the end of an array, if that comes next.
    pub fn leave_array(&mut self) -> bool {
        self.take(b']').is_some()
    }

    /// Within an object, moves to the next value and returns its key, still escaped. At the end it
    /// leaves the object and returns `None`.
    pub fn next_key(&mut self) -> Option<&'a [u8]> {
        if self.leave_object() {
            return None;
        }
        self.take(b',');
        let key = self.raw_string()?;
        self.take(b':')?;
        Some(key)
    }

    /// Within an object, moves to the value of `key`.
    pub fn find_key(&mut self, key: &[u8]) -> Option<()> {
        while self.next_key()? != key {
            self.skip_value()?;
        }
        Some(())
    }

    /// Within an array, passes the next item and returns where it lies. At the end it leaves the
    /// array and returns `None`.
    pub fn next_item(&mut self) -> Option<Range<usize>> {
        if self.leave_array() {
            return None;
        }
        self.take(b',');
        self.skip_value()
    }

    /// Passes a value, and returns its text if it is a string.
    pub fn string(&mut self) -> Option<Cow<'a, str>> {
        let quoted = &self.text[self.skip_value()?];
        let inside = quoted.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
        if inside.contains(&b'\\') {
            return serde_json::from_slice(quoted).ok().map(Cow::Owned);
        }
        str::from_utf8(inside).ok().map(Cow::Borrowed)
    }

    /// Passes a value, and returns where it lies.
    pub fn skip_value(&mut self) -> Option<Range<usize>> {
        let first = self.peek()?;
        let start = self.at;
        match first {
            b'"' => _ = self.raw_string()?,
            b'{' | b'[' => self.skip_container()?,
            b',' | b'}' | b']' => return None,
            _ => {
                self.at += self
                    .rest()
                    .iter()
                    .position(|byte| matches!(byte, b',' | b'}' | b']'))?
            }
        }
        Some(start..self.at)
    }

    fn skip_container(&mut self) -> Option<()> {
        let mut depth = 0usize;
        loop {
            match self.text.get(self.at)? {
                b'"' => {
                    self.raw_string()?;
                    continue;
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                return Some(());
            }
        }
    }

    /// Passes a string, and returns what is between its quotes.
    fn raw_string(&mut self) -> Option<&'a [u8]> {
        self.take(b'"')?;
        let start = self.at;
        let mut end = start;
        loop {
            end += memchr::memchr2(b'"', b'\\', self.text.get(end..)?)?;
            if self.text[end] == b'"' {
                self.at = end + 1;
                return Some(&self.text[start..end]);
            }
            // The byte after a backslash cannot end the string.
            end += 2;
        }
    }

    /// Passes `byte` if it comes next.
    fn take(&mut self, byte: u8) -> Option<()> {
        if self.peek()? != byte {
            return None;
        }
        self.at += 1;
        Some(())
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        while self.text.get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        Some(self.text[self.at])
    }
}
