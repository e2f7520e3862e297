//! What can be read of TLS without keys: the ClientHello and record boundaries (RFC 8446).
//!
//! rustls is not used here, because passthrough must tolerate hellos that it would refuse.

/// Go's own limit on a handshake message.
const MAX_HELLO: usize = 64 << 10;

pub const HANDSHAKE_RECORD: u8 = 22;
const ENCRYPTED_RECORD: u8 = 23;
/// A record begins with its type, two bytes of version and two of length.
const RECORD_HEADER_SIZE: usize = 5;
const TLS_MAJOR_VERSION: u8 = 3;

const CLIENT_HELLO: u8 = 1;
const SERVER_NAME_EXTENSION: [u8; 2] = [0, 0];
const ALPN_EXTENSION: [u8; 2] = [0, 16];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hello {
    pub sni: String,
    pub offers_h2: bool,
    pub offers_http1: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("a ClientHello over the limit of {} KiB", MAX_HELLO >> 10)]
    TooLarge,
    #[error("bytes that are not a TLS ClientHello")]
    Malformed,
}

impl Hello {
    /// Returns `None` until every record of the hello has arrived.
    pub fn parse(input: &[u8]) -> Result<Option<Self>, Error> {
        let mut records = &input[..input.len().min(MAX_HELLO)];
        // One handshake message may be spread over several records.
        let mut message = Vec::new();
        while let Some(fragment) = take_handshake_record(&mut records)? {
            message.extend_from_slice(fragment);
            if let Some(body) = client_hello_body(&message)? {
                let hello = Self::read(body).ok_or(Error::Malformed)?;
                return Ok(Some(hello));
            }
        }
        if input.len() >= MAX_HELLO {
            return Err(Error::TooLarge);
        }
        Ok(None)
    }

    fn read(mut body: &[u8]) -> Option<Self> {
        let _version_and_random = body.split_off(..2 + 32)?;
        let _session_id = take_vector(&mut body, 1)?;
        let _cipher_suites = take_vector(&mut body, 2)?;
        let _compression_methods = take_vector(&mut body, 1)?;

        let mut hello = Self::default();
        // Before TLS 1.3, a hello could end here.
        if body.is_empty() {
            return Some(hello);
        }
        let mut extensions = take_vector(&mut body, 2)?;
        while let Some(kind) = extensions.split_off(..2) {
            let data = take_vector(&mut extensions, 2)?;
            if kind == SERVER_NAME_EXTENSION {
                hello.read_server_name(data)?;
            } else if kind == ALPN_EXTENSION {
                hello.read_protocols(data)?;
            }
        }
        Some(hello)
    }

    fn read_server_name(&mut self, mut extension: &[u8]) -> Option<()> {
        let mut names = take_vector(&mut extension, 2)?;
        let _name_type = names.split_off_first()?;
        let name = take_vector(&mut names, 2)?;
        self.sni = String::from_utf8_lossy(name).to_lowercase();
        Some(())
    }

    fn read_protocols(&mut self, mut extension: &[u8]) -> Option<()> {
        let mut protocols = take_vector(&mut extension, 2)?;
        while let Some(protocol) = take_vector(&mut protocols, 1) {
            match protocol {
                b"h2" => self.offers_h2 = true,
                b"http/1.1" => self.offers_http1 = true,
                _ => {}
            }
        }
        Some(())
    }
}

/// Takes the first record off `input` and returns its payload, if it is whole.
fn take_handshake_record<'a>(input: &mut &'a [u8]) -> Result<Option<&'a [u8]>, Error> {
    match *input {
        [] | [HANDSHAKE_RECORD] | [HANDSHAKE_RECORD, TLS_MAJOR_VERSION] => Ok(None),
        [
            HANDSHAKE_RECORD,
            TLS_MAJOR_VERSION,
            _minor_version,
            rest @ ..,
        ] => {
            *input = rest;
            Ok(take_vector(input, 2))
        }
        _ => Err(Error::Malformed),
    }
}

/// Returns what follows the handshake message's type and length, if all of it is there.
fn client_hello_body(message: &[u8]) -> Result<Option<&[u8]>, Error> {
    let Some((&CLIENT_HELLO, mut rest)) = message.split_first() else {
        return Err(Error::Malformed);
    };
    // The length takes three bytes, so one whose first is not zero is 64 KiB or more.
    if matches!(rest, [1..=u8::MAX, ..]) {
        return Err(Error::TooLarge);
    }
    Ok(take_vector(&mut rest, 3))
}

/// Takes a field that follows its own big-endian length of `width` bytes.
fn take_vector<'a>(input: &mut &'a [u8], width: usize) -> Option<&'a [u8]> {
    let mut length = 0;
    for byte in input.split_off(..width)? {
        length = length << 8 | usize::from(*byte);
    }
    input.split_off(..length)
}

/// Follows a client's records up to the first encrypted one, which ends its handshake.
#[derive(Default)]
pub struct RecordScanner {
    header: [u8; RECORD_HEADER_SIZE],
    header_filled: usize,
    payload_left: usize,
}

impl RecordScanner {
    /// Takes the client's next bytes, and returns whether an encrypted record begins in them.
    pub fn finds_encrypted(&mut self, mut input: &[u8]) -> bool {
        loop {
            let skipped = self.payload_left.min(input.len());
            self.payload_left -= skipped;
            input = &input[skipped..];

            let Some(&byte) = input.split_off_first() else {
                return false;
            };
            if self.header_filled == 0 && byte == ENCRYPTED_RECORD {
                return true;
            }
            self.header[self.header_filled] = byte;
            self.header_filled += 1;
            if self.header_filled == RECORD_HEADER_SIZE {
                let [.., high, low] = self.header;
                self.payload_left = u16::from_be_bytes([high, low]).into();
                self.header_filled = 0;
            }
        }
    }
}
