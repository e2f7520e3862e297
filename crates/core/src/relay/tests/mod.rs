//! Exact cases for each relay, with no sockets and a clock that jumps.

mod http1;
mod http2;
mod http2_errors;
mod http2_going_away;
mod http2_support;
mod raw;
mod request_body;
mod secrets;
mod support;
