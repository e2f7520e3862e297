//! The journal: one JSON object to a line, holding no secret.

mod reader;
mod record;
mod writer;

pub use self::reader::{Error, Journal, RecordedFiring, Text};
pub use self::record::*;
pub use self::writer::Writer;

/// How every journal begins.
pub const MARK: &[u8] = br#"{"type":"start""#;
