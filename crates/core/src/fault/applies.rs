//! Which faults mean something for which requests. A rule neither counts nor picks a request that
//! one of its faults does not apply to, so these answers are part of what a seed means.

use crate::k8s::request::{Request, Upgrade, Verb};
use crate::profile::Fault;

/// What is known about the response to a request.
#[derive(Clone, Copy, Default)]
pub struct ResponseTraits {
    /// The upstream answered 101.
    pub upgraded: bool,
    /// The client has been promised a Content-Length.
    pub sized: bool,
    /// It is a watch whose events we can read.
    pub has_events: bool,
}

/// Whether `fault` can be done to this request.
pub fn applies(fault: &Fault, request: &Request, response: ResponseTraits) -> bool {
    match fault {
        Fault::GoAway(_) | Fault::RstStream(_) => request.http2,
        Fault::StripUpgrade => request.upgrade() != Upgrade::None,
        Fault::Expire => request.is_watch() || request.is_later_page(),
        // SPDY has no clean way to end early.
        Fault::End if response.upgraded => request.upgrade() == Upgrade::WebSocket,
        Fault::End => !response.sized,
        Fault::Rechunk(_) => !response.upgraded && (request.http2 || !response.sized),
        Fault::Hold(_) => response.has_events && !response.sized,
        Fault::ErrorEvent(_) => request.is_watch(),
        Fault::Conflict(_) => {
            (request.is(Verb::Update) || request.is(Verb::Patch))
                && request.sends_object()
                && !request.name().is_empty()
        }
        // This depends on what is known of the past. See `behind::past_version`.
        Fault::Behind(_) => false,
        // These depend on the body, and whoever holds the body answers for them.
        Fault::Stale | Fault::Patch(_) => false,
        // These depend on the head at the rule's stage and on the credential, and the stage answers.
        Fault::Headers(_) | Fault::Revoke => false,
        Fault::Eof
        | Fault::Reset
        | Fault::Stall
        | Fault::Blackhole(_)
        | Fault::Delay(_)
        | Fault::Latency(_)
        | Fault::Throttle(_)
        | Fault::Status(_)
        | Fault::Drop
        | Fault::Duplicate
        | Fault::Kill
        | Fault::Overlap(_)
        | Fault::Freeze
        | Fault::CutOff
        | Fault::Respond(_)
        | Fault::Rewind(_)
        | Fault::Buffer(_) => true,
        // These strike before there is a request.
        Fault::Refuse
        | Fault::Garbage(_)
        | Fault::Alert(_)
        | Fault::BadCert(_)
        | Fault::Corrupt => false,
    }
}
