//! YAML documents, and so JSON ones too.

mod document;
mod hints;
mod tree;
mod write;

pub use self::document::{Dialect, Document, Error, decode};
pub use self::write::{list_item, to_string};
