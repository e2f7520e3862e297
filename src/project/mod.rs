//! What a team keeps in its repository: `kubefault.yaml` and the findings that it has accepted.
//!
//! The file only ever becomes arguments. Its keys, their types and its schema are read from the
//! definition of `explore`, so a new flag needs nothing here.

pub mod cache;
mod document;
mod error;

pub mod init;
mod insertion;
mod known;
mod lookup;
mod options;
mod schema;
mod search_file;
mod searches;
#[cfg(test)]
mod tests;

pub use self::insertion::accept;
pub use self::known::KNOWN_FILE;
pub use self::options::{Options, Request, lenient};
pub use self::schema::schema;
pub use self::search_file::SEARCH_FILE;
pub use self::searches::{Project, RESULTS_FOLDER};
