//! The little of protobuf that Kubernetes envelopes need.

pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";
/// What every encoded object begins with.
pub const MAGIC: &[u8] = b"k8s\0";

/// The wire types, which are the low three bits of a field's tag.
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const LENGTH_DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

/// Seven bits to a byte make ten bytes for 64 bits.
const MAX_VARINT_BYTES: usize = 10;
/// This bit is set in every byte of a varint but the last.
const MORE: u8 = 0x80;

/// One field of a message.
pub struct WireField<'a> {
    pub number: u64,
    /// The contents of a length-delimited field, or the encoded bytes of any other.
    pub value: &'a [u8],
    is_delimited: bool,
}

/// The fields of a message, up to the first that is malformed or cut short.
pub fn fields(mut message: &[u8]) -> impl Iterator<Item = WireField<'_>> {
    std::iter::from_fn(move || read_field(&mut message)).fuse()
}

/// The first length-delimited field with this number.
pub fn field(message: &[u8], number: u64) -> Option<&[u8]> {
    let found = fields(message).find(|field| field.number == number && field.is_delimited)?;
    Some(found.value)
}

fn read_field<'a>(input: &mut &'a [u8]) -> Option<WireField<'a>> {
    let tag = read_varint(input)?;
    let wire_type = tag & 7;
    let length = match wire_type {
        VARINT => varint_length(input)?,
        FIXED_64 => 8,
        LENGTH_DELIMITED => usize::try_from(read_varint(input)?).ok()?,
        FIXED_32 => 4,
        _ => return None,
    };
    Some(WireField {
        number: tag >> 3,
        value: input.split_off(..length)?,
        is_delimited: wire_type == LENGTH_DELIMITED,
    })
}

fn read_varint(input: &mut &[u8]) -> Option<u64> {
    let bytes = input.split_off(..varint_length(input)?)?;
    let mut value = 0;
    for byte in bytes.iter().rev() {
        value = (value << 7) | u64::from(byte & !MORE);
    }
    Some(value)
}

fn varint_length(input: &[u8]) -> Option<usize> {
    let mut bytes = input.iter().take(MAX_VARINT_BYTES);
    Some(bytes.position(|byte| byte & MORE == 0)? + 1)
}

/// A message under construction.
#[derive(Default)]
pub struct Message(Vec<u8>);

impl Message {
    /// Adds a string, some bytes or a nested message.
    pub fn bytes(mut self, number: u64, value: impl AsRef<[u8]>) -> Self {
        let value = value.as_ref();
        self.write_varint((number << 3) | LENGTH_DELIMITED);
        self.write_varint(value.len() as u64);
        self.0.extend_from_slice(value);
        self
    }

    pub fn number(mut self, number: u64, value: u64) -> Self {
        self.write_varint((number << 3) | VARINT);
        self.write_varint(value);
        self
    }

    /// Wraps an object as the apiserver sends it: the magic, then a `runtime.Unknown`.
    pub fn into_envelope(self, api_version: &str, kind: &str) -> Vec<u8> {
        let type_meta = Self::default().bytes(1, api_version).bytes(2, kind);
        // Go writes the empty content encoding and content type too.
        let unknown = Self::default()
            .bytes(1, type_meta)
            .bytes(2, self)
            .bytes(3, "")
            .bytes(4, "");
        [MAGIC, unknown.as_ref()].concat()
    }

    fn write_varint(&mut self, mut value: u64) {
        while value >= u64::from(MORE) {
            self.0.push(value as u8 | MORE);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
