//! Text that people write and read.

mod escape;
mod quantity;
mod table;
mod wording;

pub use self::escape::{printable, shell_line};
pub use self::quantity::{duration, parse_duration, parse_probability, parse_size, seconds};
pub use self::table::table;
pub use self::wording::{count, suggestion};
