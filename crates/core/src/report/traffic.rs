//! Totals over all of a run's traffic, kept in constant memory.

use std::collections::BTreeSet;
use std::fmt;

use crate::journal::{ConnectionRecord, RequestRecord, Text};

const KINDS_KEPT: usize = 10;

#[derive(Default)]
pub struct Traffic {
    pub connections: usize,
    pub requests: usize,
    pub real_errors: usize,
    /// When the last connection or request ended.
    pub last_time: f64,
    pub kinds: RequestKinds,
}

/// The first few kinds of request for resources, in alphabetical order.
#[derive(Default)]
pub struct RequestKinds {
    first: BTreeSet<RequestKind>,
    has_more: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RequestKind {
    verb: Text,
    resource: Text,
    subresource: Text,
}

impl Traffic {
    pub fn count_connection(&mut self, connection: &ConnectionRecord<Text>) {
        self.connections += 1;
        self.last_time = self.last_time.max(connection.t);
    }

    pub fn count_request(&mut self, request: &RequestRecord<Text>) {
        self.requests += 1;
        self.last_time = self.last_time.max(request.t);
        if request.is_real_error() {
            self.real_errors += 1;
        }
        if !request.resource.is_empty() {
            self.kinds.add(request);
        }
    }
}

impl RequestKinds {
    pub fn is_empty(&self) -> bool {
        self.first.is_empty()
    }

    fn add(&mut self, request: &RequestRecord<Text>) {
        self.first.insert(RequestKind {
            verb: request.verb.clone(),
            resource: request.resource.clone(),
            subresource: request.subresource.clone(),
        });
        if self.first.len() > KINDS_KEPT {
            self.first.pop_last();
            self.has_more = true;
        }
    }
}

/// `create pods/exec, list pods`.
impl fmt::Display for RequestKinds {
    fn fmt(&self, output: &mut fmt::Formatter) -> fmt::Result {
        for (index, kind) in self.first.iter().enumerate() {
            if index > 0 {
                output.write_str(", ")?;
            }
            write!(output, "{} {}", kind.verb, kind.resource)?;
            if !kind.subresource.is_empty() {
                write!(output, "/{}", kind.subresource)?;
            }
        }
        if self.has_more {
            output.write_str(", …")?;
        }
        Ok(())
    }
}
