//! The phases of an exchange.
//!
//! ```text
//! [ReadingBody] -> [Competing] -> Admitting -> Forwarded -> Broken
//!                                     |            |
//!                              a fault answers  Received -> [Gathering -> Examining]
//!                                     |                          |
//!                                     +-----> [Answering] <------+
//!                                                  |
//!                                              Streaming
//! ```
//!
//! The phases in brackets are passed over unless a rule needs them.

use std::time::Duration;

use super::competing::Competing;
use super::edits::Edits;
use super::reply::{Reply, ReplyBody};
use super::stream::BodyStream;
use crate::fault::Gate;
use crate::wire::http2::ErrorCode;

/// What only a fault needs is boxed, since every idle watch pays for the largest phase.
pub(super) enum Phase {
    /// The relay is gathering the request's body, because a rule needs it.
    ReadingBody,
    /// A `conflict` has picked the request, and the other client's write is under way.
    Competing(Competing),
    /// At the `request` stage. Nothing has gone to the upstream.
    Admitting(Gate),
    /// The upstream has the request's head, and has not answered.
    Forwarded,
    /// The upstream broke off without answering.
    Broken(ErrorCode),
    /// The response's head has arrived, and has not been looked at.
    Received(Reply),
    /// Reading the whole response, because a rule may need it.
    Gathering(Reply),
    /// Trying the patches of the rules on the whole response, to see which of them fit.
    Examining(Reply, Box<Edits>),
    /// At the `response` stage. Nothing has gone to the client.
    Answering(Box<Answering>),
    /// At the `stream` and `event` stages.
    Streaming(BodyStream),
}

#[derive(Default)]
pub(super) struct Answering {
    /// What has to be over before there is a gate.
    pub competing: Option<Competing>,
    pub gate: Gate,
    pub reply: Reply,
    pub edits: Edits,
}

impl Phase {
    /// The gate of the stage that this phase is at.
    pub fn gate(&self) -> Option<&Gate> {
        match self {
            Self::Admitting(gate) => Some(gate),
            Self::Answering(answering) => Some(&answering.gate),
            Self::Streaming(stream) => Some(&stream.gate),
            Self::ReadingBody
            | Self::Competing(_)
            | Self::Forwarded
            | Self::Broken(_)
            | Self::Received(_)
            | Self::Gathering(_)
            | Self::Examining(..) => None,
        }
    }

    pub fn gate_mut(&mut self) -> Option<&mut Gate> {
        match self {
            Self::Admitting(gate) => Some(gate),
            Self::Answering(answering) => Some(&mut answering.gate),
            Self::Streaming(stream) => Some(&mut stream.gate),
            Self::ReadingBody
            | Self::Competing(_)
            | Self::Forwarded
            | Self::Broken(_)
            | Self::Received(_)
            | Self::Gathering(_)
            | Self::Examining(..) => None,
        }
    }

    /// Whether the request or its reply waits for another client or for the scenario.
    pub fn is_competing(&self) -> bool {
        if let Self::Answering(answering) = self {
            return answering.competing.is_some();
        }
        matches!(self, Self::Competing(_))
    }

    /// The response's body, once there is a response.
    pub fn body(&self) -> Option<&ReplyBody> {
        match self {
            Self::Received(reply) | Self::Gathering(reply) | Self::Examining(reply, _) => {
                Some(&reply.body)
            }
            Self::Answering(answering) => Some(&answering.reply.body),
            Self::Streaming(stream) => Some(&stream.body),
            Self::ReadingBody
            | Self::Competing(_)
            | Self::Admitting(_)
            | Self::Forwarded
            | Self::Broken(_) => None,
        }
    }

    pub fn body_mut(&mut self) -> Option<&mut ReplyBody> {
        match self {
            Self::Received(reply) | Self::Gathering(reply) | Self::Examining(reply, _) => {
                Some(&mut reply.body)
            }
            Self::Answering(answering) => Some(&mut answering.reply.body),
            Self::Streaming(stream) => Some(&mut stream.body),
            Self::ReadingBody
            | Self::Competing(_)
            | Self::Admitting(_)
            | Self::Forwarded
            | Self::Broken(_) => None,
        }
    }

    /// When to advance even if nothing arrives.
    pub fn deadline(&self) -> Option<Duration> {
        match self {
            Self::Admitting(gate) => gate.deadline(),
            Self::Examining(_, edits) => edits.deadline(),
            Self::Answering(answering) => answering.edits.deadline().or(answering.gate.deadline()),
            Self::Streaming(stream) => stream.deadline(),
            Self::ReadingBody
            | Self::Competing(_)
            | Self::Forwarded
            | Self::Broken(_)
            | Self::Received(_)
            | Self::Gathering(_) => None,
        }
    }

    pub fn stream(&self) -> Option<&BodyStream> {
        if let Self::Streaming(stream) = self {
            return Some(stream);
        }
        None
    }
}
