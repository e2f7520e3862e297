//! What the client is doing just now, for a run that must know when it has come to rest.

use std::sync::{Arc, Mutex, OnceLock};

use kubefault_text::conventions::{Role, role};

use crate::base::lock;
use crate::k8s::request::Request;

/// They are taken many times a second, so this is reached only if nobody takes them.
const STORED_KEPT: usize = 10_000;

/// Counts requests once [`ActivityMeter::read`] has been called. Until then they pay nothing for it.
#[derive(Default)]
pub struct ActivityMeter(OnceLock<Arc<Mutex<Readings>>>);

/// Requests for leases, Events and the like are in none of the counts but their own and `requests`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    pub requests: u64,
    /// Each write is counted when it begins and again when it ends, and so is each read.
    pub write_edges: u64,
    pub read_edges: u64,
    pub watches: u64,
    pub open_reads: u64,
    pub open_writes: u64,
    /// The requests for one Lease by its name.
    pub lease_requests: u64,
    /// The writes of a Lease that the apiserver has allowed.
    pub lease_writes: u64,
    /// The writes that the apiserver has refused as invalid.
    pub invalid_writes: u64,
}

/// An object that the client has made, or a Lease that it has written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stored {
    pub group: String,
    pub resource: String,
    pub namespace: String,
    pub name: String,
    /// The resource version that the write gave it.
    pub version: String,
    pub is_new: bool,
}

/// Counts one request as open, until it is dropped.
pub struct OpenRequest {
    readings: Arc<Mutex<Readings>>,
    kind: ActivityKind,
}

#[derive(Default)]
struct Readings {
    activity: Activity,
    stored: Vec<Stored>,
}

#[derive(PartialEq)]
enum ActivityKind {
    Read,
    Write,
    LeaseWrite,
}

impl ActivityMeter {
    pub fn read(&self) -> Activity {
        lock(self.0.get_or_init(Arc::default)).activity
    }

    /// What has been stored since the last call, in the order of the apiserver's answers.
    pub fn take_stored(&self) -> Vec<Stored> {
        std::mem::take(&mut lock(self.0.get_or_init(Arc::default)).stored)
    }

    pub fn begin(&self, request: &Request) -> Option<Box<OpenRequest>> {
        let shared = self.0.get()?;
        let kind = lock(shared).activity.begin(request)?;
        let readings = shared.clone();
        Some(Box::new(OpenRequest { readings, kind }))
    }
}

impl Activity {
    fn begin(&mut self, request: &Request) -> Option<ActivityKind> {
        self.requests += 1;
        if role(request.group(), request.resource()) == Some(Role::Lease) {
            if !request.name().is_empty() {
                self.lease_requests += 1;
            }
            return request.is_write().then_some(ActivityKind::LeaseWrite);
        }
        if request.is_housekeeping() {
            return None;
        }
        if request.is_watch() {
            self.watches += 1;
            return None;
        }
        if request.is_endless() {
            return None;
        }
        if request.is_write() {
            self.write_edges += 1;
            self.open_writes += 1;
            return Some(ActivityKind::Write);
        }
        self.read_edges += 1;
        self.open_reads += 1;
        Some(ActivityKind::Read)
    }
}

impl OpenRequest {
    /// Takes the upstream's status, whatever the client will be told.
    pub fn note_answer(&self, status: u16) {
        if self.kind == ActivityKind::LeaseWrite && status < 300 {
            lock(&self.readings).activity.lease_writes += 1;
        }
        if self.kind == ActivityKind::Write && matches!(status, 400 | 422) {
            lock(&self.readings).activity.invalid_writes += 1;
        }
    }

    /// Takes the name and version of the object in the upstream's answer to a write.
    pub fn note_stored(&self, request: &Request, status: Option<u16>, name: &str, version: &str) {
        let is_new = status == Some(201) && request.subresource().is_empty();
        if !is_new && self.kind != ActivityKind::LeaseWrite {
            return;
        }
        let stored = &mut lock(&self.readings).stored;
        if stored.len() < STORED_KEPT {
            stored.push(Stored {
                group: request.group().to_owned(),
                resource: request.resource().to_owned(),
                namespace: request.namespace().to_owned(),
                name: name.to_owned(),
                version: version.to_owned(),
                is_new,
            });
        }
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        let activity = &mut lock(&self.readings).activity;
        match self.kind {
            ActivityKind::Read => {
                activity.read_edges += 1;
                activity.open_reads -= 1;
            }
            ActivityKind::Write => {
                activity.write_edges += 1;
                activity.open_writes -= 1;
            }
            ActivityKind::LeaseWrite => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(line: &str) -> Activity {
        let meter = ActivityMeter::default();
        meter.read();
        drop(meter.begin(&Request::from_line(line)));
        meter.read()
    }

    #[test]
    fn a_custom_resource_called_leases_is_work_and_no_election() {
        let real = after("PUT /apis/coordination.k8s.io/v1/namespaces/a/leases/b");
        assert_eq!((real.write_edges, real.lease_requests), (0, 1));
        let custom = after("PUT /apis/example.com/v1/namespaces/a/leases/b");
        assert_eq!((custom.write_edges, custom.lease_requests), (2, 0));
        let peering = after("PATCH /apis/kopf.dev/v1/clusterkopfpeerings/default");
        assert_eq!((peering.write_edges, peering.requests), (0, 1));
    }
}
