//! What can be read of TLS without keys: the ClientHello and record boundaries (RFC 8446).

const LIMIT: usize = 64 << 10;
pub const HANDSHAKE_RECORD: u8 = 22;
const ENCRYPTED_RECORD: u8 = 23;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hello {
    pub sni: String,
    pub offers_h2: bool,
    pub offers_http1: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("a ClientHello over the limit of 64 KiB")]
    TooLarge,
    #[error("bytes that are not a TLS ClientHello")]
    Malformed,
}

impl Hello {
    /// `None` until every record of the hello has arrived.
    pub fn parse(mut input: &[u8]) -> Result<Option<Self>, Error> {
        let full = input.len() >= LIMIT;
        input = &input[..input.len().min(LIMIT)];
        let mut message = Vec::new();
        loop {
            if !matches!(input, [] | [HANDSHAKE_RECORD] | [HANDSHAKE_RECORD, 3, ..]) {
                return Err(Error::Malformed);
            }
            let Some(record) = input.split_off(..3).and_then(|_| vector(&mut input, 2)) else {
                return if full { Err(Error::TooLarge) } else { Ok(None) };
            };
            message.extend_from_slice(record);
            match message.as_slice() {
                [1, 1..=255, ..] => return Err(Error::TooLarge),
                [1, rest @ ..] => {
                    if let Some(body) = vector(&mut &*rest, 3) {
                        return Self::read(body).map(Some).ok_or(Error::Malformed);
                    }
                }
                _ => return Err(Error::Malformed),
            }
        }
    }

    /// The offer as profiles name it: the best protocol in it.
    pub fn alpn(&self) -> &'static str {
        match self {
            Self {
                offers_h2: true, ..
            } => "h2",
            Self {
                offers_http1: true, ..
            } => "http/1.1",
            _ => "none",
        }
    }

    fn read(mut body: &[u8]) -> Option<Self> {
        // Version and random; session id; cipher suites; compression methods.
        body.split_off(..34)?;
        for width in [1, 2, 1] {
            vector(&mut body, width)?;
        }
        let mut hello = Self::default();
        let mut extensions = if body.is_empty() {
            body
        } else {
            vector(&mut body, 2)?
        };
        while let Some(kind) = extensions.split_off(..2) {
            let mut data = vector(&mut extensions, 2)?;
            match kind {
                [0, 0] => {
                    let mut name = vector(&mut data, 2)?.get(1..)?;
                    hello.sni = String::from_utf8_lossy(vector(&mut name, 2)?).to_lowercase();
                }
                [0, 16] => {
                    let mut protocols = vector(&mut data, 2)?;
                    while let Some(protocol) = vector(&mut protocols, 1) {
                        hello.offers_h2 |= protocol == b"h2";
                        hello.offers_http1 |= protocol == b"http/1.1";
                    }
                }
                _ => {}
            }
        }
        Some(hello)
    }
}

/// Takes a field that follows its own big-endian length of `width` bytes.
fn vector<'a>(input: &mut &'a [u8], width: usize) -> Option<&'a [u8]> {
    let length = input
        .split_off(..width)?
        .iter()
        .fold(0, |sum, byte| sum << 8 | usize::from(*byte));
    input.split_off(..length)
}

/// Follows a client's records up to the first encrypted one, which ends its handshake.
#[derive(Default)]
pub struct RecordScanner {
    header_seen: u8,
    body_left: usize,
}

impl RecordScanner {
    pub fn finds_encrypted(&mut self, mut input: &[u8]) -> bool {
        loop {
            if self.header_seen == 5 {
                let skipped = self.body_left.min(input.len());
                input = &input[skipped..];
                self.body_left -= skipped;
                self.header_seen = if self.body_left == 0 { 0 } else { 5 };
            }
            let Some(&byte) = input.split_off_first() else {
                return false;
            };
            match self.header_seen {
                0 if byte == ENCRYPTED_RECORD => return true,
                3 | 4 => self.body_left = self.body_left << 8 | usize::from(byte),
                _ => {}
            }
            self.header_seen += 1;
        }
    }
}
