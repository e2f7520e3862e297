//! The profile language. It reads YAML into types that cannot be invalid, and writes them back as
//! JSON for the journal. Start at [`Profile`], then [`Rule`].

pub mod builtin;
mod client;
mod document;
mod error;
mod expect;
mod fault;
pub mod lookup;
mod matching;
mod range;
mod recipe;
mod rule;
pub mod schema;
mod schema_parts;
mod stage;
#[cfg(test)]
mod tests;
mod timing;
mod value;
mod warnings;

pub use self::client::{Alpn, ClientFacts};
pub use self::document::Profile;
pub use self::error::{Error, MAX_BYTES};
pub use self::expect::Expect;
pub use self::fault::{
    Behind, CannedResponse, Fault, GoAway, HeaderEdits, HoldSpec, Need, Patch, RivalChange, Span,
    StatusSpec,
};
pub use self::matching::{
    Field, Fingerprint, Glob, Match, Prefilter, RequestFacts, ServedResource, Subject,
};
pub use self::recipe::Recipe;
pub use self::rule::Rule;
pub use self::stage::{Mode, Stage};
pub use self::timing::{After, Direction, Per};
