//! `garbage` and `alert`: what is sent in place of a ServerHello.

/// Not HTTP either, for which Go has another message.
pub const GARBAGE: &[u8] = b"kubefault: this is not TLS\r\n";

/// A fatal alert in a plaintext record.
pub fn alert(description: u32) -> [u8; 7] {
    [21, 3, 3, 0, 2, 2, description as u8]
}
