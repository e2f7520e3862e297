//! HTTP/1.1 heads and body framing (RFC 9112).
//!
//! httparse does the parsing. The code around it keeps what a general library would lose: the order
//! and letter case of fields, and the boundaries of chunks.

mod body;
mod error;
mod parse;
mod write;

pub use self::body::{Body, Piece};
pub use self::error::Error;
pub use self::parse::{parse_request, parse_response, use_origin_form};
pub use self::write::{
    write_body, write_chunk_size, write_last_chunk, write_request, write_response,
};
