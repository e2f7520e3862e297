//! `garbage` and `alert`: what is sent in place of a ServerHello.

/// This is not HTTP either, because Go has a different message for a server that answers in HTTP.
pub const GARBAGE: &[u8] = b"kubefault: this is not TLS\r\n";

const ALERT_RECORD: u8 = 21;
const FATAL: u8 = 2;

/// A fatal alert in a plaintext record: its type, the version of TLS 1.2, a length of 2, the alert.
pub fn alert(description: u32) -> [u8; 7] {
    [ALERT_RECORD, 3, 3, 0, 2, FATAL, description as u8]
}
