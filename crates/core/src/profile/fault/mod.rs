//! The faults as a profile writes them. What they do to traffic is in `crate::fault`.
//!
//! To add one, give it a variant in `definition.rs` and follow the compiler, then give it a row in
//! `syntax.rs`. Settings with more than one field get a file of their own, as `status.rs` has.

mod behind;
mod codes;
mod conflict;
mod definition;
mod goaway;
mod headers;
mod hold;
mod patch;
mod respond;
mod span;
mod status;
mod syntax;

pub use self::behind::Behind;
pub use self::conflict::RivalChange;
pub use self::definition::{Fault, Need};
pub use self::goaway::GoAway;
pub use self::headers::HeaderEdits;
pub use self::hold::HoldSpec;
pub use self::patch::Patch;
pub use self::respond::CannedResponse;
pub use self::span::Span;
pub use self::status::StatusSpec;
pub(super) use self::syntax::SYNTAX;
