//! WebSocket frames from a server, which are never masked (RFC 6455).

pub const TEXT: u8 = 1;
pub const BINARY: u8 = 2;
/// A close frame with status 1000.
pub const NORMAL_CLOSE: [u8; 4] = [0x88, 2, 0x03, 0xe8];

pub struct Header {
    pub last: bool,
    pub compressed: bool,
    pub opcode: u8,
    pub size: usize,
    pub payload: u64,
}

impl Header {
    pub fn parse(input: &[u8]) -> Option<Self> {
        let [first, second, rest @ ..] = input else {
            return None;
        };
        let (size, payload) = match second & 0x7f {
            126 => (4, u16::from_be_bytes(*rest.first_chunk()?).into()),
            127 => (10, u64::from_be_bytes(*rest.first_chunk()?)),
            short => (2, short.into()),
        };
        Some(Self {
            last: first & 0x80 != 0,
            compressed: first & 0x40 != 0,
            opcode: first & 0xf,
            size,
            payload,
        })
    }
}

pub fn frame(opcode: u8, payload: &[u8]) -> Vec<u8> {
    let mut frame = vec![0x80 | opcode];
    match payload.len() {
        short @ ..126 => frame.push(short as u8),
        medium @ ..0x1_0000 => frame.extend([126, (medium >> 8) as u8, medium as u8]),
        long => frame.extend([127].into_iter().chain((long as u64).to_be_bytes())),
    }
    frame.extend_from_slice(payload);
    frame
}

/// Finds the ends of frames in a stream without keeping their payloads.
#[derive(Default)]
pub struct Boundaries {
    header: Vec<u8>,
    payload_left: u64,
}

impl Boundaries {
    pub fn between_frames(&self) -> bool {
        self.header.is_empty() && self.payload_left == 0
    }

    /// Reads `input` up to the end of the current frame, and returns how much that was.
    pub fn advance(&mut self, input: &[u8]) -> usize {
        let mut used = 0;
        while self.payload_left == 0 && used < input.len() {
            self.header.push(input[used]);
            used += 1;
            if let Some(header) = Header::parse(&self.header) {
                self.header.clear();
                self.payload_left = header.payload;
                break;
            }
        }
        let payload = self.payload_left.min((input.len() - used) as u64);
        self.payload_left -= payload;
        used + payload as usize
    }
}
