//! The little of protobuf that Kubernetes envelopes need.

pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";
pub const MAGIC: &[u8] = b"k8s\0";

/// The first length-delimited field with this number.
pub fn field(mut message: &[u8], number: u64) -> Option<&[u8]> {
    loop {
        let tag = varint(&mut message)?;
        let length = match tag & 7 {
            0 => varint(&mut message).map(|_| 0)?,
            1 => 8,
            2 => usize::try_from(varint(&mut message)?).ok()?,
            5 => 4,
            _ => return None,
        };
        let value = message.split_off(..length)?;
        if tag == number << 3 | 2 {
            return Some(value);
        }
    }
}

fn varint(input: &mut &[u8]) -> Option<u64> {
    let length = input.iter().take(10).position(|byte| *byte < 0x80)? + 1;
    Some(
        input
            .split_off(..length)?
            .iter()
            .rev()
            .fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f)),
    )
}

/// A message under construction.
#[derive(Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    pub fn bytes(self, number: u64, value: impl AsRef<[u8]>) -> Self {
        let mut message = self
            .varint(number << 3 | 2)
            .varint(value.as_ref().len() as u64);
        message.0.extend_from_slice(value.as_ref());
        message
    }

    pub fn number(self, number: u64, value: u64) -> Self {
        self.varint(number << 3).varint(value)
    }

    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }
}
