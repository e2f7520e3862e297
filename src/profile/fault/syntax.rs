//! How each fault is written, and the stages at which it can strike. The reader, its error
//! messages and the JSON Schema all come from this one table.

use std::sync::Arc;

use serde_json::Value;

use super::behind::Behind;
use super::codes::{self, HTTP2_ERRORS, TLS_ALERTS};
use super::definition::Fault;
use super::goaway::GoAway;
use super::hold::HoldSpec;
use super::patch::Patch;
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

const EVERY_STAGE: &[Stage] = &[
    Listen, Tunnel, Handshake, Connection, Request, Response, Stream, Event,
];
const ALL_BUT_LISTEN: &[Stage] = EVERY_STAGE.split_at(1).1;

pub const SYNTAX: &[Syntax] = &[
    Syntax::new("eof", ALL_BUT_LISTEN).bare(|| Fault::Eof),
    Syntax::new("reset", ALL_BUT_LISTEN).bare(|| Fault::Reset),
    Syntax::new("stall", ALL_BUT_LISTEN).bare(|| Fault::Stall),
    Syntax::new("blackhole", EVERY_STAGE)
        .bare(|| Fault::Blackhole(None))
        .taking(Argument {
            example: "30s",
            schema: schema::time,
            read: |node| Ok(Fault::Blackhole(Some(node.duration()?))),
        }),
    Syntax::new("refuse", &[Listen]).bare(|| Fault::Refuse),
    Syntax::new("delay", ALL_BUT_LISTEN).taking(Argument {
        example: "2s",
        schema: schema::time,
        read: |node| Ok(Fault::Delay(Span::read(node)?)),
    }),
    Syntax::new("latency", &[Connection, Stream]).taking(Argument {
        example: "100ms",
        schema: schema::time,
        read: |node| Ok(Fault::Latency(Span::read(node)?)),
    }),
    Syntax::new("throttle", &[Connection, Stream]).taking(Argument {
        example: "10KiB",
        schema: schema::size,
        read: |node| Ok(Fault::Throttle(read_size(node)?)),
    }),
    Syntax::new("garbage", &[Handshake]).bare(|| Fault::Garbage),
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
        .bare(|| Fault::GoAway(GoAway::default()))
        .taking(Argument {
            example: "{close: true}",
            schema: GoAway::schema,
            read: |node| Ok(Fault::GoAway(GoAway::read(node)?)),
        }),
    Syntax::new("rst-stream", &[Request, Response, Stream, Event]).taking(Argument {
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
    Syntax::new("conflict", &[Request]).bare(|| Fault::Conflict),
    Syntax::new("behind", &[Request]).taking(Argument {
        example: "10s",
        schema: Behind::schema,
        read: |node| Ok(Fault::Behind(Behind::read(node)?)),
    }),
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
}

impl Syntax {
    const fn new(name: &'static str, stages: &'static [Stage]) -> Self {
        Self {
            name,
            stages,
            bare: None,
            argument: None,
        }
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

fn read_size(node: &Node) -> Result<u64, Invalid> {
    let size = node.parse(|given| text::parse_size(given.trim_end_matches("/s")))?;
    if size == 0 {
        return Err(node.invalid("write 1 byte or more"));
    }
    Ok(size)
}
