//! A report as one self-contained page.
//!
//! Users' text reaches a page only as JSON, and the scripts in `page/` show it only as text. The
//! structs in this folder are that JSON, so their fields are the names that the scripts use.

mod run;
pub mod shell;
mod table;
pub mod timeline;

pub use self::run::of_run;
