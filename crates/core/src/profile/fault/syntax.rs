//! How each fault is written, and the stages at which it can strike. The reader, its error
//! messages and the JSON Schema all come from this one table.

use std::sync::Arc;

use serde_json::{Value, json};

use super::behind::Behind;
use super::codes::{self, HTTP2_ERRORS, TLS_ALERTS};
use super::conflict::RivalChange;
use super::definition::Fault;
use super::goaway::GoAway;
use super::headers::HeaderEdits;
use super::hold::HoldSpec;
use super::patch::Patch;
use super::respond::{self, CannedResponse};
use super::span::Span;
use super::status::StatusSpec;
use crate::base::node::{self, Invalid, Node};
use crate::base::text;
use crate::profile::schema_parts as schema;
use crate::profile::stage::Stage::{
    self, Connection, Event, Handshake, Listen, Request, Response, Stream, Tunnel,
};
use crate::wire::http2::ErrorCode;

pub struct Syntax {
    pub name: &'static str,
    pub stages: &'static [Stage],
    /// Whether it can strike with `direction: upload`.
    pub on_uploads: bool,
    /// What the name alone means, if it may stand alone.
    pub bare: Option<fn() -> Fault>,
    /// What may follow the name, as in `{delay: 2s}`.
    pub argument: Option<Argument>,
}

pub struct Argument {
    pub example: &'static str,
    pub schema: fn() -> Value,
    read: fn(&Node) -> Result<Fault, Invalid>,
}

/// Each watch that a `rewind` may hit keeps this many events.
const MAX_REWIND: u64 = 100;
/// Each response under a `buffer` holds this many MiB.
const MAX_BUFFER_MIB: u64 = 1;

const EVERY_STAGE: &[Stage] = &[
    Listen, Tunnel, Handshake, Connection, Request, Response, Stream, Event,
];
const ALL_BUT_LISTEN: &[Stage] = EVERY_STAGE.split_at(1).1;

pub const SYNTAX: &[Syntax] = &[
    Syntax::new("eof", ALL_BUT_LISTEN)
        .on_uploads()
        .bare(|| Fault::Eof),
    Syntax::new("reset", ALL_BUT_LISTEN)
        .on_uploads()
        .bare(|| Fault::Reset),
    Syntax::new("stall", ALL_BUT_LISTEN)
        .on_uploads()
        .bare(|| Fault::Stall),
    Syntax::new("blackhole", EVERY_STAGE)
        .on_uploads()
        .bare(|| Fault::Blackhole(None))
        .taking(Argument {
            example: "30s",
            schema: schema::time,
            read: |node| Ok(Fault::Blackhole(Some(node.duration()?))),
        }),
    Syntax::new("refuse", &[Listen]).bare(|| Fault::Refuse),
    Syntax::new("delay", ALL_BUT_LISTEN)
        .on_uploads()
        .taking(Argument {
            example: "2s",
            schema: schema::time,
            read: |node| Ok(Fault::Delay(Span::read(node)?)),
        }),
    Syntax::new("latency", &[Connection, Stream])
        .on_uploads()
        .taking(Argument {
            example: "100ms",
            schema: schema::time,
            read: |node| Ok(Fault::Latency(Span::read(node)?)),
        }),
    Syntax::new("throttle", &[Connection, Stream])
        .on_uploads()
        .taking(Argument {
            example: "10KiB",
            schema: schema::size,
            read: |node| Ok(Fault::Throttle(read_size(node)?)),
        }),
    Syntax::new("garbage", &[Handshake])
        .bare(|| Fault::Garbage(None))
        .taking(Argument {
            example: r#""HTTP/1.1 400 Bad Request\r\n\r\n""#,
            schema: schema::text,
            read: read_garbage,
        }),
    Syntax::new("alert", &[Handshake]).taking(Argument {
        example: "internal-error",
        schema: || TLS_ALERTS.schema(),
        read: |node| Ok(Fault::Alert(TLS_ALERTS.read(node)?)),
    }),
    Syntax::new("bad-cert", &[Handshake]).taking(Argument {
        example: "expired",
        schema: || schema::names(codes::FLAWS),
        read: |node| Ok(Fault::BadCert(node.choice("flaw", codes::FLAWS)?)),
    }),
    Syntax::new("status", &[Tunnel, Request, Response]).taking(Argument {
        example: "503",
        schema: StatusSpec::schema,
        read: |node| Ok(Fault::Status(Arc::new(StatusSpec::read(node)?))),
    }),
    Syntax::new("goaway", &[Connection, Request, Response, Stream, Event])
        .on_uploads()
        .bare(|| Fault::GoAway(GoAway::default()))
        .taking(Argument {
            example: "{close: true}",
            schema: GoAway::schema,
            read: |node| Ok(Fault::GoAway(GoAway::read(node)?)),
        }),
    Syntax::new("rst-stream", &[Request, Response, Stream, Event])
        .on_uploads()
        .taking(Argument {
            example: "internal-error",
            schema: || HTTP2_ERRORS.schema(),
            read: |node| Ok(Fault::RstStream(ErrorCode(HTTP2_ERRORS.read(node)?))),
        }),
    Syntax::new("strip-upgrade", &[Request]).bare(|| Fault::StripUpgrade),
    Syntax::new("end", &[Stream, Event]).bare(|| Fault::End),
    Syntax::new("rechunk", &[Stream]).taking(Argument {
        example: "16",
        schema: schema::size,
        read: |node| Ok(Fault::Rechunk(read_size(node)?)),
    }),
    Syntax::new("expire", &[Request, Event]).bare(|| Fault::Expire),
    Syntax::new("drop", &[Event]).bare(|| Fault::Drop),
    Syntax::new("duplicate", &[Event]).bare(|| Fault::Duplicate),
    Syntax::new("stale", &[Response]).bare(|| Fault::Stale),
    Syntax::new("patch", &[Response, Event]).taking(Argument {
        example: "[{op: remove, path: /status}]",
        schema: Patch::schema,
        read: |node| Ok(Fault::Patch(Arc::new(Patch::read(node)?))),
    }),
    Syntax::new("kill", &[Request, Response, Event]).bare(|| Fault::Kill),
    Syntax::new("hold", &[Stream, Event])
        .bare(|| Fault::Hold(HoldSpec::default()))
        .taking(Argument {
            example: "5s",
            schema: HoldSpec::schema,
            read: |node| Ok(Fault::Hold(HoldSpec::read(node)?)),
        }),
    Syntax::new("conflict", &[Request])
        .bare(|| Fault::Conflict(RivalChange::Label))
        .taking(Argument {
            example: "finalizer",
            schema: RivalChange::schema,
            read: |node| Ok(Fault::Conflict(RivalChange::read(node)?)),
        }),
    Syntax::new("overlap", &[Request, Response]).taking(Argument {
        example: "delete",
        schema: schema::text,
        read: |node| Ok(Fault::Overlap(node.text()?.into())),
    }),
    Syntax::new("freeze", &[Request]).bare(|| Fault::Freeze),
    Syntax::new("cut-off", &[Request]).bare(|| Fault::CutOff),
    Syntax::new("behind", &[Request]).taking(Argument {
        example: "10s",
        schema: Behind::schema,
        read: |node| Ok(Fault::Behind(Behind::read(node)?)),
    }),
    Syntax::new("error-event", &[Request, Event]).taking(Argument {
        example: "504",
        schema: StatusSpec::event_schema,
        read: |node| Ok(Fault::ErrorEvent(Arc::new(StatusSpec::read_event(node)?))),
    }),
    Syntax::new("respond", &[Tunnel, Request, Response]).taking(Argument {
        example: "{code: 200, body: hello}",
        schema: CannedResponse::schema,
        read: |node| Ok(Fault::Respond(Arc::new(CannedResponse::read(node)?))),
    }),
    Syntax::new("headers", &[Request, Response]).taking(Argument {
        example: "{remove: [Accept]}",
        schema: HeaderEdits::schema,
        read: |node| Ok(Fault::Headers(Arc::new(HeaderEdits::read(node)?))),
    }),
    Syntax::new("revoke", &[Request]).bare(|| Fault::Revoke),
    Syntax::new("rewind", &[Event]).taking(Argument {
        example: "3",
        schema: || json!({"type": "integer", "minimum": 1, "maximum": MAX_REWIND}),
        read: read_rewind,
    }),
    Syntax::new("buffer", &[Stream]).taking(Argument {
        example: "4KiB",
        schema: schema::size,
        read: read_buffer,
    }),
    Syntax::new("corrupt", &[Connection]).bare(|| Fault::Corrupt),
];

impl Fault {
    /// Reads one fault or a list of them.
    pub fn read_list(node: &Node) -> Result<Vec<Self>, Invalid> {
        let faults = node.each(read_fault)?;
        for (fault, next) in faults.iter().zip(node.items().iter().skip(1)) {
            if fault.is_final() {
                let name = fault.name();
                return Err(
                    next.invalid(format!("nothing can follow `{name}`; put this before it"))
                );
            }
        }
        Ok(faults)
    }

    pub fn can_strike_at(&self, stage: Stage) -> bool {
        SYNTAX
            .iter()
            .any(|syntax| syntax.name == self.name() && syntax.stages.contains(&stage))
    }

    pub fn can_strike_upload(&self) -> bool {
        SYNTAX
            .iter()
            .any(|syntax| syntax.name == self.name() && syntax.on_uploads)
    }
}

impl Syntax {
    const fn new(name: &'static str, stages: &'static [Stage]) -> Self {
        Self {
            name,
            stages,
            on_uploads: false,
            bare: None,
            argument: None,
        }
    }

    const fn on_uploads(mut self) -> Self {
        self.on_uploads = true;
        self
    }

    const fn bare(mut self, make: fn() -> Fault) -> Self {
        self.bare = Some(make);
        self
    }

    const fn taking(mut self, argument: Argument) -> Self {
        self.argument = Some(argument);
        self
    }

    fn named(name: &str) -> Result<&'static Self, String> {
        let options: Vec<_> = SYNTAX.iter().map(|syntax| (syntax.name, syntax)).collect();
        node::choose("fault", name, &options)
    }

    fn read_bare(&self, node: &Node) -> Result<Fault, Invalid> {
        if let Some(make) = self.bare {
            return Ok(make());
        }
        let name = self.name;
        let example = self.argument.as_ref().map_or("", |taken| taken.example);
        Err(node.invalid(format!(
            "`{name}` needs a value; write {{{name}: {example}}}"
        )))
    }
}

/// Reads `eof` or `{delay: 2s}`.
fn read_fault(node: &Node) -> Result<Fault, Invalid> {
    if !node.value.is_object() {
        if let Ok(code) = node.text()?.parse::<u16>() {
            return Err(node.invalid(format!(
                "a status code is not a fault by itself; write {{status: {code}}}"
            )));
        }
        return node.parse(Syntax::named)?.read_bare(node);
    }

    let entries = node.entries()?;
    let [(name, given)] = entries.as_slice() else {
        return Err(node.invalid(
            "a fault is one name with its settings; write several as a list: [{delay: 1s}, eof]",
        ));
    };
    let syntax = Syntax::named(name).map_err(|message| given.invalid_key(message))?;
    if given.value.is_null() {
        return syntax.read_bare(node);
    }
    match &syntax.argument {
        Some(argument) => (argument.read)(given),
        None => {
            let name = syntax.name;
            Err(node.invalid(format!("`{name}` takes no value; write `fault: {name}`")))
        }
    }
}

fn read_garbage(node: &Node) -> Result<Fault, Invalid> {
    let text = respond::read_text(node)?;
    if text.is_empty() {
        return Err(node.invalid("to send nothing, write `fault: eof`"));
    }
    Ok(Fault::Garbage(Some(text.into())))
}

fn read_rewind(node: &Node) -> Result<Fault, Invalid> {
    match node.number() {
        Ok(events @ 1..=MAX_REWIND) => Ok(Fault::Rewind(events)),
        _ => Err(node.invalid(format!("write a number of events, from 1 to {MAX_REWIND}"))),
    }
}

fn read_buffer(node: &Node) -> Result<Fault, Invalid> {
    let size = read_size(node)?;
    if size > MAX_BUFFER_MIB << 20 {
        return Err(node.invalid(format!("this is over the limit of {MAX_BUFFER_MIB} MiB")));
    }
    Ok(Fault::Buffer(size))
}

fn read_size(node: &Node) -> Result<u64, Invalid> {
    let size = node.parse(|given| text::parse_size(given.trim_end_matches("/s")))?;
    if size == 0 {
        return Err(node.invalid("write 1 byte or more"));
    }
    Ok(size)
}
