//! The faults as a profile writes them. What they do is in `crate::fault`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Stage::{self, Connection, Event, Handshake, Listen, Request, Response, Stream, Tunnel};
use super::{Patch, name_in, one_or_list, present};
use crate::base::node::{Invalid, Node};
use crate::base::text;
use crate::tls::Flaw;

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    Eof,
    Reset,
    Stall,
    Blackhole(Option<Duration>),
    Refuse,
    Delay(Span),
    Latency(Span),
    Throttle(u64),
    Garbage,
    Alert(u32),
    BadCert(Flaw),
    Status(Arc<StatusSpec>),
    GoAway(GoAway),
    RstStream(u32),
    StripUpgrade,
    End,
    Rechunk(u64),
    Expire,
    Drop,
    Duplicate,
    Stale,
    Patch(Arc<Patch>),
}

/// A duration, or a range to draw one from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span(pub Duration, pub Duration);

/// What is left out is as a real apiserver has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatusSpec {
    pub code: u16,
    pub reason: Option<String>,
    pub message: Option<String>,
    /// `Some(None)` removes the usual header.
    pub retry_after: Option<Option<u64>>,
    pub plain: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GoAway {
    pub code: u32,
    pub debug: String,
    pub unprocessed: bool,
    pub close: bool,
}

/// One row of the language.
pub(super) struct Kind {
    pub name: &'static str,
    pub stages: &'static [Stage],
    /// What its name alone means, if that is enough.
    pub bare: Option<fn() -> Fault>,
    pub argument: Option<Argument>,
}

pub(super) struct Argument {
    pub example: &'static str,
    read: fn(&Node) -> Result<Fault, Invalid>,
}

impl Kind {
    const fn new(name: &'static str, stages: &'static [Stage]) -> Self {
        Self {
            name,
            stages,
            bare: None,
            argument: None,
        }
    }

    const fn bare(self, make: fn() -> Fault) -> Self {
        Self {
            bare: Some(make),
            ..self
        }
    }

    const fn taking(
        self,
        example: &'static str,
        read: fn(&Node) -> Result<Fault, Invalid>,
    ) -> Self {
        Self {
            argument: Some(Argument { example, read }),
            ..self
        }
    }
}

const EVERY_STAGE: &[Stage] = &[
    Listen, Tunnel, Handshake, Connection, Request, Response, Stream, Event,
];
const NOT_LISTEN: &[Stage] = EVERY_STAGE.split_at(1).1;

#[rustfmt::skip]
pub(super) const KINDS: &[Kind] = &[
    Kind::new("eof", NOT_LISTEN).bare(|| Fault::Eof),
    Kind::new("reset", NOT_LISTEN).bare(|| Fault::Reset),
    Kind::new("stall", NOT_LISTEN).bare(|| Fault::Stall),
    Kind::new("blackhole", EVERY_STAGE).bare(|| Fault::Blackhole(None))
        .taking("30s", |node| node.duration().map(Some).map(Fault::Blackhole)),
    Kind::new("refuse", &[Listen]).bare(|| Fault::Refuse),
    Kind::new("delay", NOT_LISTEN).taking("2s", |node| Span::read(node).map(Fault::Delay)),
    Kind::new("latency", &[Connection, Stream]).taking("100ms", |node| Span::read(node).map(Fault::Latency)),
    Kind::new("throttle", &[Connection, Stream]).taking("10KiB", |node| read_size(node).map(Fault::Throttle)),
    Kind::new("garbage", &[Handshake]).bare(|| Fault::Garbage),
    Kind::new("alert", &[Handshake]).taking("internal-error", |node| read_code(node, "alert", ALERTS, 255).map(Fault::Alert)),
    Kind::new("bad-cert", &[Handshake]).taking("expired", |node| node.choice("flaw", FLAWS).map(Fault::BadCert)),
    Kind::new("status", &[Tunnel, Request, Response]).taking("503", |node| StatusSpec::read(node).map(Arc::new).map(Fault::Status)),
    Kind::new("goaway", &[Connection, Request, Response, Stream, Event]).bare(|| Fault::GoAway(GoAway::default()))
        .taking("{close: true}", |node| GoAway::read(node).map(Fault::GoAway)),
    Kind::new("rst-stream", &[Request, Response, Stream, Event]).taking("internal-error", |node| read_h2_code(node).map(Fault::RstStream)),
    Kind::new("strip-upgrade", &[Request]).bare(|| Fault::StripUpgrade),
    Kind::new("end", &[Stream, Event]).bare(|| Fault::End),
    Kind::new("rechunk", &[Stream]).taking("16", |node| read_size(node).map(Fault::Rechunk)),
    Kind::new("expire", &[Request, Event]).bare(|| Fault::Expire),
    Kind::new("drop", &[Event]).bare(|| Fault::Drop),
    Kind::new("duplicate", &[Event]).bare(|| Fault::Duplicate),
    Kind::new("stale", &[Response]).bare(|| Fault::Stale),
    Kind::new("patch", &[Response, Event]).taking("[{op: remove, path: /status}]", |node| Patch::read(node).map(Arc::new).map(Fault::Patch)),
];

#[rustfmt::skip]
pub(super) const H2_CODES: &[(&str, u32)] = &[
    ("no-error", 0), ("protocol-error", 1), ("internal-error", 2), ("flow-control-error", 3), ("settings-timeout", 4),
    ("stream-closed", 5), ("frame-size-error", 6), ("refused-stream", 7), ("cancel", 8), ("compression-error", 9),
    ("connect-error", 10), ("enhance-your-calm", 11), ("inadequate-security", 12), ("http-1-1-required", 13),
];

#[rustfmt::skip]
pub(super) const ALERTS: &[(&str, u32)] = &[
    ("close-notify", 0), ("unexpected-message", 10), ("bad-record-mac", 20), ("record-overflow", 22),
    ("handshake-failure", 40), ("bad-certificate", 42), ("unsupported-certificate", 43), ("certificate-revoked", 44),
    ("certificate-expired", 45), ("certificate-unknown", 46), ("illegal-parameter", 47), ("unknown-ca", 48),
    ("access-denied", 49), ("decode-error", 50), ("decrypt-error", 51), ("protocol-version", 70),
    ("insufficient-security", 71), ("internal-error", 80), ("unrecognized-name", 112), ("certificate-required", 116),
    ("no-application-protocol", 120),
];

pub(super) const FLAWS: &[(&str, Flaw)] = &[
    ("expired", Flaw::Expired),
    ("not-yet-valid", Flaw::NotYetValid),
    ("unknown-ca", Flaw::UnknownCa),
    ("wrong-name", Flaw::WrongName),
];

impl Fault {
    /// Reads one fault or a list of them.
    pub fn read_list(node: &Node) -> Result<Vec<Self>, Invalid> {
        let faults = node.each(Self::read)?;
        match faults[..faults.len() - 1].iter().position(Self::is_final) {
            Some(index) => Err(node.items()[index + 1].invalid(format!(
                "nothing can follow `{}`; put this before it",
                faults[index].name()
            ))),
            None => Ok(faults),
        }
    }

    pub fn list_value(faults: &[Self]) -> Value {
        one_or_list(faults.iter().map(Self::to_value))
    }

    /// For people: `delay 2s, status 503`.
    pub fn describe(faults: &[Self]) -> String {
        let describe = |fault: &Self| match (fault, fault.parts()) {
            (Self::Status(spec), _) => format!("status {}", spec.code),
            (_, (name, Value::String(text))) => format!("{name} {text}"),
            (_, (name, Value::Number(number))) => format!("{name} {number}"),
            (_, (name, _)) => name.into(),
        };
        faults.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    pub fn name(&self) -> &'static str {
        self.parts().0
    }

    /// Whether its subject is over after it, so that only one such fault can fire.
    pub fn is_final(&self) -> bool {
        match self {
            Self::Blackhole(length) => length.is_none(),
            Self::GoAway(go_away) => go_away.close || go_away.unprocessed,
            Self::Delay(_) | Self::Latency(_) | Self::Throttle(_) | Self::Rechunk(_) => false,
            Self::StripUpgrade | Self::Duplicate | Self::Stale | Self::Patch(_) => false,
            _ => true,
        }
    }

    pub(super) fn stages(&self) -> &'static [Stage] {
        KINDS
            .iter()
            .find(|kind| kind.name == self.name())
            .map_or(&[], |kind| kind.stages)
    }

    fn read(node: &Node) -> Result<Self, Invalid> {
        let kinds: Vec<_> = KINDS.iter().map(|kind| (kind.name, kind)).collect();
        let (kind, argument) = match node
            .value
            .as_object()
            .map(|_| node.entries())
            .transpose()?
            .as_deref()
        {
            None if let Some(code) = node.text().ok().and_then(|text| text.parse::<u16>().ok()) => {
                return Err(node.invalid(format!(
                    "a status code is not a fault by itself; write {{status: {code}}}"
                )));
            }
            None => (node.choice("fault", &kinds)?, None),
            Some([(name, argument)]) => {
                let kind = Node::root(&json!(name))
                    .choice("fault", &kinds)
                    .map_err(|e| argument.invalid_key(e.message))?;
                (
                    kind,
                    Some(argument.clone()).filter(|argument| !argument.value.is_null()),
                )
            }
            Some(_) => {
                return Err(
                    node.invalid("a fault is one name with its settings; write several as a list: [{delay: 1s}, eof]")
                );
            }
        };
        let name = kind.name;
        match (argument, &kind.argument, kind.bare) {
            (Some(argument), Some(taken), _) => (taken.read)(&argument),
            (None, _, Some(make)) => Ok(make()),
            (None, Some(taken), None) => Err(node.invalid(format!(
                "`{name}` needs a value; write {{{name}: {}}}",
                taken.example
            ))),
            (_, None, _) => {
                Err(node.invalid(format!("`{name}` takes no value; write `fault: {name}`")))
            }
        }
    }

    fn to_value(&self) -> Value {
        match self.parts() {
            (name, Value::Null) => json!(name),
            (name, argument) => json!({name: argument}),
        }
    }

    fn parts(&self) -> (&'static str, Value) {
        match self {
            Self::Eof => ("eof", Value::Null),
            Self::Reset => ("reset", Value::Null),
            Self::Stall => ("stall", Value::Null),
            Self::Blackhole(length) => ("blackhole", length.map(text::duration).into()),
            Self::Refuse => ("refuse", Value::Null),
            Self::Delay(span) => ("delay", span.to_value()),
            Self::Latency(span) => ("latency", span.to_value()),
            Self::Throttle(rate) => ("throttle", json!(rate)),
            Self::Garbage => ("garbage", Value::Null),
            Self::Alert(code) => ("alert", code_value(ALERTS, *code)),
            Self::BadCert(flaw) => ("bad-cert", name_in(FLAWS, flaw).into()),
            Self::Status(spec) => ("status", spec.to_value()),
            Self::GoAway(go_away) => ("goaway", go_away.to_value()),
            Self::RstStream(code) => ("rst-stream", code_value(H2_CODES, *code)),
            Self::StripUpgrade => ("strip-upgrade", Value::Null),
            Self::End => ("end", Value::Null),
            Self::Rechunk(size) => ("rechunk", json!(size)),
            Self::Expire => ("expire", Value::Null),
            Self::Drop => ("drop", Value::Null),
            Self::Duplicate => ("duplicate", Value::Null),
            Self::Stale => ("stale", Value::Null),
            Self::Patch(patch) => ("patch", json!(patch.0)),
        }
    }
}

impl Span {
    fn read(node: &Node) -> Result<Self, Invalid> {
        node.parse(|given| {
            let (least, most) = given.split_once("..").unwrap_or((given, given));
            let span = Self(text::parse_duration(least)?, text::parse_duration(most)?);
            if span.0 <= span.1 {
                Ok(span)
            } else {
                Err(format!("put the shorter time first: {most}..{least}"))
            }
        })
    }

    fn to_value(self) -> Value {
        let [least, most] = [self.0, self.1].map(text::duration);
        if least == most {
            json!(least)
        } else {
            json!(format!("{least}..{most}"))
        }
    }
}

impl StatusSpec {
    fn read(node: &Node) -> Result<Self, Invalid> {
        let code = |node: &Node| {
            let code = node.number().ok().filter(|code| (400..600).contains(code));
            code.map(|code| code as u16)
                .ok_or_else(|| node.invalid("write an error code, from 400 to 599"))
        };
        if !node.value.is_object() {
            return Ok(Self {
                code: code(node)?,
                ..Self::default()
            });
        }
        node.only(&["code", "reason", "message", "retry-after", "plain"])?;
        let seconds = |node: &Node| match (
            node.text()?.to_lowercase().as_str(),
            node.number(),
            node.duration(),
        ) {
            ("none" | "false", ..) => Ok(None),
            (_, Ok(seconds), _) => Ok(Some(seconds)),
            (_, _, Ok(time)) if time.subsec_nanos() == 0 => Ok(Some(time.as_secs())),
            _ => Err(node.invalid("write whole seconds, such as 5, or `none`")),
        };
        Ok(Self {
            code: node
                .optional("code", code)?
                .ok_or_else(|| node.invalid("this status has no `code`"))?,
            reason: node.optional("reason", Node::text)?,
            message: node.optional("message", Node::text)?,
            retry_after: node.optional("retry-after", seconds)?,
            plain: node.optional("plain", Node::flag)?,
        })
    }

    fn to_value(&self) -> Value {
        if *self
            == (Self {
                code: self.code,
                ..Self::default()
            })
        {
            return json!(self.code);
        }
        present([
            ("code", Some(json!(self.code))),
            ("reason", self.reason.clone().map(Value::from)),
            ("message", self.message.clone().map(Value::from)),
            (
                "retry-after",
                self.retry_after
                    .map(|seconds| seconds.map_or(json!("none"), Value::from)),
            ),
            ("plain", self.plain.map(Value::from)),
        ])
    }
}

impl GoAway {
    fn read(node: &Node) -> Result<Self, Invalid> {
        if !node.value.is_object() {
            return Ok(Self {
                code: read_h2_code(node)?,
                ..Self::default()
            });
        }
        node.only(&["code", "debug", "unprocessed", "close"])?;
        Ok(Self {
            code: node.optional("code", read_h2_code)?.unwrap_or(0),
            debug: node.optional("debug", Node::text)?.unwrap_or_default(),
            unprocessed: node.optional("unprocessed", Node::flag)?.unwrap_or(false),
            close: node.optional("close", Node::flag)?.unwrap_or(false),
        })
    }

    fn to_value(&self) -> Value {
        if *self == Self::default() {
            return Value::Null;
        }
        present([
            (
                "code",
                (self.code != 0).then(|| code_value(H2_CODES, self.code)),
            ),
            ("debug", (!self.debug.is_empty()).then(|| json!(self.debug))),
            ("unprocessed", self.unprocessed.then_some(json!(true))),
            ("close", self.close.then_some(json!(true))),
        ])
    }
}

fn read_size(node: &Node) -> Result<u64, Invalid> {
    match node.parse(|given| text::parse_size(given.trim_end_matches("/s")))? {
        0 => Err(node.invalid("write 1 byte or more")),
        size => Ok(size),
    }
}

fn read_h2_code(node: &Node) -> Result<u32, Invalid> {
    read_code(node, "HTTP/2 error code", H2_CODES, u32::MAX)
}

fn read_code(node: &Node, what: &str, names: &[(&str, u32)], largest: u32) -> Result<u32, Invalid> {
    let number = node
        .number()
        .ok()
        .filter(|number| *number <= largest.into());
    number.map_or_else(|| node.choice(what, names), |number| Ok(number as u32))
}

fn code_value(names: &[(&'static str, u32)], code: u32) -> Value {
    name_in(names, &code).map_or(json!(code), Value::from)
}
