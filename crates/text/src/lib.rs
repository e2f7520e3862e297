//! Text that people write and read, and Kubernetes objects as plain JSON. Nothing here does I/O.

pub mod conventions;
mod escape;
pub mod glob;
mod quantity;
pub mod redact;
pub mod resource;
mod table;
mod wording;

pub use self::escape::{printable, shell_line};
pub use self::quantity::{duration, parse_duration, parse_probability, parse_size, seconds};
pub use self::table::table;
pub use self::wording::{count, suggestion};
