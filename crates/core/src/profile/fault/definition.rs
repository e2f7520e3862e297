//! Every fault, and what the rest of the program may ask about one.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::behind::Behind;
use super::codes;
use super::conflict::RivalChange;
use super::goaway::GoAway;
use super::headers::HeaderEdits;
use super::hold::HoldSpec;
use super::patch::Patch;
use super::respond::CannedResponse;
use super::span::Span;
use super::status::StatusSpec;
use crate::base::text;
use crate::profile::value::one_or_list;
use crate::tls::Flaw;
use crate::wire::http2::ErrorCode;

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    Eof,
    Reset,
    Stall,
    /// With a duration, the connection heals by itself.
    Blackhole(Option<Duration>),
    Refuse,
    Delay(Span),
    Latency(Span),
    /// Bytes a second.
    Throttle(u64),
    /// With text, that is sent in place of the usual bytes.
    Garbage(Option<Arc<str>>),
    /// The number of a TLS alert.
    Alert(u32),
    BadCert(Flaw),
    Status(Arc<StatusSpec>),
    GoAway(GoAway),
    /// An HTTP/2 error code.
    RstStream(ErrorCode),
    StripUpgrade,
    End,
    /// The size of each piece, in bytes.
    Rechunk(u64),
    Expire,
    Drop,
    Duplicate,
    Stale,
    Patch(Arc<Patch>),
    Kill,
    Hold(HoldSpec),
    Behind(Behind),
    Conflict(RivalChange),
    /// The later step that the scenario takes at once.
    Overlap(Arc<str>),
    Freeze,
    CutOff,
    ErrorEvent(Arc<StatusSpec>),
    Respond(Arc<CannedResponse>),
    Headers(Arc<HeaderEdits>),
    Revoke,
    /// How many events are sent again.
    Rewind(u64),
    /// The size of the buffer, in bytes.
    Buffer(u64),
    Corrupt,
}

/// What traffic must be like for a fault to apply to it. Other traffic is not counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    Nothing,
    Http2,
    Upgrade,
    Watch,
    /// A watch in an encoding whose events can be told apart.
    ReadableWatch,
    List,
    WatchOrList,
    UpdateOrPatch,
    GetOrList,
    /// Something that a match cannot express, such as an object that a patch fits.
    SuitableBody,
}

impl Fault {
    /// The name under which a profile writes it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Eof => "eof",
            Self::Reset => "reset",
            Self::Stall => "stall",
            Self::Blackhole(_) => "blackhole",
            Self::Refuse => "refuse",
            Self::Delay(_) => "delay",
            Self::Latency(_) => "latency",
            Self::Throttle(_) => "throttle",
            Self::Garbage(_) => "garbage",
            Self::Alert(_) => "alert",
            Self::BadCert(_) => "bad-cert",
            Self::Status(_) => "status",
            Self::GoAway(_) => "goaway",
            Self::RstStream(_) => "rst-stream",
            Self::StripUpgrade => "strip-upgrade",
            Self::End => "end",
            Self::Rechunk(_) => "rechunk",
            Self::Expire => "expire",
            Self::Drop => "drop",
            Self::Duplicate => "duplicate",
            Self::Stale => "stale",
            Self::Patch(_) => "patch",
            Self::Kill => "kill",
            Self::Hold(_) => "hold",
            Self::Behind(_) => "behind",
            Self::Conflict(_) => "conflict",
            Self::Overlap(_) => "overlap",
            Self::Freeze => "freeze",
            Self::CutOff => "cut-off",
            Self::ErrorEvent(_) => "error-event",
            Self::Respond(_) => "respond",
            Self::Headers(_) => "headers",
            Self::Revoke => "revoke",
            Self::Rewind(_) => "rewind",
            Self::Buffer(_) => "buffer",
            Self::Corrupt => "corrupt",
        }
    }

    /// Whether the connection, request or event is over after it. Nothing may follow such a fault
    /// in a list, and only one rule that has one can fire on the same traffic.
    pub fn is_final(&self) -> bool {
        match self {
            Self::Blackhole(length) => length.is_none(),
            Self::GoAway(go_away) => go_away.close || go_away.unprocessed,
            Self::Hold(hold) => hold.expires,
            Self::Delay(_)
            | Self::Latency(_)
            | Self::Throttle(_)
            | Self::Rechunk(_)
            | Self::StripUpgrade
            | Self::Duplicate
            | Self::Stale
            | Self::Patch(_)
            | Self::Behind(_)
            | Self::Conflict(_)
            | Self::Overlap(_)
            | Self::Freeze
            | Self::Headers(_)
            | Self::Rewind(_)
            | Self::Buffer(_) => false,
            Self::Eof
            | Self::Reset
            | Self::Stall
            | Self::Refuse
            | Self::Garbage(_)
            | Self::Alert(_)
            | Self::BadCert(_)
            | Self::Status(_)
            | Self::RstStream(_)
            | Self::End
            | Self::Expire
            | Self::Drop
            | Self::Kill
            | Self::ErrorEvent(_)
            | Self::Respond(_)
            | Self::Revoke
            | Self::CutOff
            | Self::Corrupt => true,
        }
    }

    /// Whether a controller's scenario does it, and the proxy only says when.
    pub fn is_cue(&self) -> bool {
        matches!(self, Self::Overlap(_) | Self::Freeze | Self::CutOff)
    }

    /// The scenario's steps also give a rival the time to take its finalizer off again.
    pub fn needs_scenario(&self) -> bool {
        self.is_cue() || *self == Self::Conflict(RivalChange::Finalizer)
    }

    pub fn need(&self) -> Need {
        match self {
            Self::GoAway(_) | Self::RstStream(_) => Need::Http2,
            Self::StripUpgrade => Need::Upgrade,
            Self::Expire => Need::WatchOrList,
            Self::ErrorEvent(_) => Need::Watch,
            Self::Hold(_) => Need::ReadableWatch,
            Self::Behind(_) => Need::List,
            Self::Conflict(_) => Need::UpdateOrPatch,
            Self::Stale => Need::GetOrList,
            Self::Patch(_) | Self::End | Self::Rechunk(_) | Self::Headers(_) | Self::Revoke => {
                Need::SuitableBody
            }
            Self::Eof
            | Self::Reset
            | Self::Stall
            | Self::Blackhole(_)
            | Self::Refuse
            | Self::Delay(_)
            | Self::Latency(_)
            | Self::Throttle(_)
            | Self::Garbage(_)
            | Self::Alert(_)
            | Self::BadCert(_)
            | Self::Status(_)
            | Self::Drop
            | Self::Duplicate
            | Self::Kill
            | Self::Overlap(_)
            | Self::Freeze
            | Self::CutOff
            | Self::Respond(_)
            | Self::Rewind(_)
            | Self::Buffer(_)
            | Self::Corrupt => Need::Nothing,
        }
    }

    /// A rule's faults for people, such as `delay 2s, status 503`.
    pub fn describe(faults: &[Self]) -> String {
        let descriptions: Vec<String> = faults.iter().map(Self::description).collect();
        descriptions.join(", ")
    }

    /// A rule's faults as a profile writes them.
    pub fn list_value(faults: &[Self]) -> Value {
        one_or_list(faults.iter().map(Self::to_value))
    }

    fn description(&self) -> String {
        let name = self.name();
        if let Self::Status(spec) | Self::ErrorEvent(spec) = self {
            return format!("{name} {}", spec.code);
        }
        if let Self::Respond(response) = self {
            return format!("{name} {}", response.code);
        }
        // Its text may be long, and may hold anything.
        if let Self::Garbage(_) = self {
            return name.into();
        }
        if let Self::Hold(hold) = self
            && hold.expires
        {
            let waiting = Self::Hold(HoldSpec {
                expires: false,
                ..*hold
            });
            return format!("{} then expire", waiting.description());
        }
        if let Self::Behind(Behind::AtStep { step, .. }) = self {
            return format!("{name} at step {step:?}");
        }
        match self.argument() {
            Value::String(text) => format!("{name} {text}"),
            Value::Number(number) => format!("{name} {number}"),
            _ => name.into(),
        }
    }

    fn to_value(&self) -> Value {
        match self.argument() {
            Value::Null => json!(self.name()),
            argument => json!({self.name(): argument}),
        }
    }

    /// What follows the name in a profile, or null if the name stands alone. Default rule names
    /// hash this, so its form may not change for a fault that has been released.
    fn argument(&self) -> Value {
        match self {
            Self::Eof
            | Self::Reset
            | Self::Stall
            | Self::Refuse
            | Self::StripUpgrade
            | Self::End
            | Self::Expire
            | Self::Drop
            | Self::Duplicate
            | Self::Stale
            | Self::Kill
            | Self::Freeze
            | Self::CutOff
            | Self::Revoke
            | Self::Corrupt => Value::Null,
            Self::Garbage(text) => json!(text.as_deref()),
            Self::Conflict(change) => change.to_value(),
            Self::Overlap(step) => json!(&**step),
            Self::Blackhole(length) => json!(length.map(text::duration)),
            Self::Delay(span) | Self::Latency(span) => span.to_value(),
            Self::Throttle(bytes) | Self::Rechunk(bytes) | Self::Buffer(bytes) => json!(bytes),
            Self::Rewind(events) => json!(events),
            Self::Alert(code) => codes::TLS_ALERTS.value_of(*code),
            Self::BadCert(flaw) => codes::flaw_value(*flaw),
            Self::Status(spec) | Self::ErrorEvent(spec) => spec.to_value(),
            Self::Respond(response) => response.to_value(),
            Self::Headers(edits) => edits.to_value(),
            Self::GoAway(go_away) => go_away.to_value(),
            Self::RstStream(code) => codes::HTTP2_ERRORS.value_of(code.0),
            Self::Patch(patch) => patch.to_value(),
            Self::Hold(hold) => hold.to_value(),
            Self::Behind(behind) => behind.to_value(),
        }
    }
}
