//! Writes JSON values as CBOR (RFC 8949), which is enough to end a CBOR watch with an error.

use serde_json::Value;

pub const WATCH_MEDIA_TYPE: &str = "application/cbor-seq";
/// The tag that says "this is CBOR", with which the apiserver begins each event.
const SELF_DESCRIBED: [u8; 3] = [0xd9, 0xd9, 0xf7];

/// The major types, which are the top three bits of an item's first byte.
const UNSIGNED: u8 = 0;
const BYTES: u8 = 2;
const ARRAY: u8 = 4;
const MAP: u8 = 5;
const SIMPLE: u8 = 7;
const FALSE: u64 = 20;
const NULL: u64 = 22;

/// A Status has only whole numbers that are not negative, so any other is written as 0.
pub fn encode(value: &Value) -> Vec<u8> {
    let mut out = SELF_DESCRIBED.to_vec();
    write(value, &mut out);
    out
}

fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => write_head(SIMPLE, NULL, out),
        Value::Bool(flag) => write_head(SIMPLE, FALSE + u64::from(*flag), out),
        Value::Number(number) => write_head(UNSIGNED, number.as_u64().unwrap_or(0), out),
        Value::String(text) => write_string(text, out),
        Value::Array(items) => {
            write_head(ARRAY, items.len() as u64, out);
            for item in items {
                write(item, out);
            }
        }
        Value::Object(members) => {
            write_head(MAP, members.len() as u64, out);
            for (key, value) in members {
                write_string(key, out);
                write(value, out);
            }
        }
    }
}

/// Kubernetes writes strings as byte strings.
fn write_string(text: &str, out: &mut Vec<u8>) {
    write_head(BYTES, text.len() as u64, out);
    out.extend_from_slice(text.as_bytes());
}

/// An argument below 24 fits in the first byte. The values 24 to 27 there say that it follows in
/// 1, 2, 4 or 8 bytes.
fn write_head(major: u8, argument: u64, out: &mut Vec<u8>) {
    let (low_bits, length) = match argument {
        0..24 => (argument as u8, 0),
        24..0x100 => (24, 1),
        0x100..0x1_0000 => (25, 2),
        0x1_0000..0x1_0000_0000 => (26, 4),
        _ => (27, 8),
    };
    out.push((major << 5) | low_bits);
    out.extend_from_slice(&argument.to_be_bytes()[8 - length..]);
}
