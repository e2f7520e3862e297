//! WebSocket frames from a server, which are never masked (RFC 6455, section 5.2).

pub const TEXT: u8 = 1;
pub const BINARY: u8 = 2;
/// A close frame with status 1000.
pub const NORMAL_CLOSE: [u8; 4] = [0x88, 2, 0x03, 0xe8];

const FIN: u8 = 0x80;
const COMPRESSED: u8 = 0x40;
const OPCODE_BITS: u8 = 0x0f;
const LENGTH_BITS: u8 = 0x7f;
/// These two lengths say that the real one follows, in 16 or 64 bits.
const LENGTH_IN_16_BITS: u8 = 126;
const LENGTH_IN_64_BITS: u8 = 127;

pub struct Header {
    /// Whether this frame ends its message.
    pub last: bool,
    pub compressed: bool,
    pub opcode: u8,
    /// The length of the header itself.
    pub size: usize,
    /// The length of the payload that follows.
    pub payload: u64,
}

impl Header {
    /// Returns `None` until the whole header has arrived.
    pub fn parse(input: &[u8]) -> Option<Self> {
        let [first, second, rest @ ..] = input else {
            return None;
        };
        let mut header = Self {
            last: first & FIN != 0,
            compressed: first & COMPRESSED != 0,
            opcode: first & OPCODE_BITS,
            size: 2,
            payload: 0,
        };
        match second & LENGTH_BITS {
            LENGTH_IN_16_BITS => {
                header.size += 2;
                header.payload = u16::from_be_bytes(*rest.first_chunk()?).into();
            }
            LENGTH_IN_64_BITS => {
                header.size += 8;
                header.payload = u64::from_be_bytes(*rest.first_chunk()?);
            }
            length => header.payload = length.into(),
        }
        Some(header)
    }
}

/// Makes one frame that holds a whole message.
pub fn frame(opcode: u8, payload: &[u8]) -> Vec<u8> {
    let mut frame = vec![FIN | opcode];
    if payload.len() < usize::from(LENGTH_IN_16_BITS) {
        frame.push(payload.len() as u8);
    } else if let Ok(length) = u16::try_from(payload.len()) {
        frame.push(LENGTH_IN_16_BITS);
        frame.extend(length.to_be_bytes());
    } else {
        frame.push(LENGTH_IN_64_BITS);
        frame.extend((payload.len() as u64).to_be_bytes());
    }
    frame.extend_from_slice(payload);
    frame
}

/// Finds the ends of frames in a stream without keeping their payloads.
#[derive(Default)]
pub struct Boundaries {
    partial_header: Vec<u8>,
    payload_left: u64,
}

impl Boundaries {
    pub fn between_frames(&self) -> bool {
        self.partial_header.is_empty() && self.payload_left == 0
    }

    /// Reads `input` up to the end of the current frame, and returns how much that was.
    pub fn advance(&mut self, input: &[u8]) -> usize {
        let mut of_header = 0;
        if self.payload_left == 0 {
            of_header = self.read_header(input);
        }
        let of_payload = self.payload_left.min((input.len() - of_header) as u64);
        self.payload_left -= of_payload;
        of_header + of_payload as usize
    }

    /// Returns how much of `input` belongs to the header.
    fn read_header(&mut self, input: &[u8]) -> usize {
        for (index, byte) in input.iter().enumerate() {
            self.partial_header.push(*byte);
            if let Some(header) = Header::parse(&self.partial_header) {
                self.partial_header.clear();
                self.payload_left = header.payload;
                return index + 1;
            }
        }
        input.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_length_takes_the_shortest_header() {
        for (length, size) in [(0, 2), (125, 2), (126, 4), (65_535, 4), (65_536, 10)] {
            let bytes = frame(BINARY, &vec![7; length]);
            let header = Header::parse(&bytes).unwrap();
            assert_eq!(header.size, size);
            assert_eq!(header.payload, length as u64);
            assert_eq!(Boundaries::default().advance(&bytes.repeat(2)), bytes.len());
        }
    }
}
