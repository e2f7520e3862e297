//! The journal: one JSON object to a line, holding no secret.
//!
//! A [`Writer`] writes each [`Record`]. A [`Reader`] gives them back one at a time, and a
//! [`Journal`] holds them in memory.

pub mod aim;
mod matching;
mod model;
mod reader;
mod record;
mod text;
mod writer;

pub use self::model::Journal;
pub use self::reader::{Entry, Error, Kind, Reader, RecordedFiring, RecordedRequest};
pub use self::record::*;
pub use self::text::Text;
pub use self::writer::Writer;

/// How every journal begins.
pub const MARK: &[u8] = br#"{"type":"start""#;
