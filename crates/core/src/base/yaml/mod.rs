//! YAML documents, and so JSON ones too.

mod allowance;
mod document;
mod hints;
mod stream;
mod tree;
mod write;

pub use self::allowance::{Allowance, TEXT_LIMIT_MIB};
pub use self::document::{Dialect, Document, Error, decode};
pub use self::stream::read_stream;
pub use self::write::{list_item, to_string};
