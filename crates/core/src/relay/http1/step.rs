//! What one step of the HTTP/1.1 relay comes to.

use std::ops::ControlFlow;

use crate::relay::{CloseKind, ConnContext, Disconnect, Signal};
use crate::wire::http1::Error;

/// A step either lets the relay go on, or stops it with a signal for the driver.
pub type StepResult<T = StepProgress> = ControlFlow<Signal, T>;

#[derive(Clone, Copy, PartialEq)]
pub enum StepProgress {
    /// Something changed, so another step may do more.
    Moved,
    /// Nothing more can be done until bytes arrive, bytes are sent or time passes.
    Blocked,
}

pub fn malformed_request(cause: &Error, cx: &ConnContext) -> Signal {
    cx.note(&format!("the client sent {cause}"));
    Disconnect::client(CloseKind::Abrupt).into()
}

pub fn malformed_response(cause: &Error, cx: &ConnContext) -> Signal {
    cx.note(&format!("the upstream sent {cause}"));
    Disconnect::upstream(CloseKind::Abrupt).into()
}
