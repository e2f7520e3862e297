//! What the client is doing just now, for a run that must know when it has come to rest.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};

use crate::base::lock;
use crate::k8s::request::Request;

/// A client chooses the names of leases, and an election needs only one or two.
const LEASES_KEPT: usize = 64;

/// Counts requests once [`ActivityMeter::read`] has been called. Until then they pay nothing for it.
#[derive(Default)]
pub struct ActivityMeter(OnceLock<Arc<Mutex<Activity>>>);

/// Requests for leases, Events and the like are in none of the counts but `requests`.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    pub requests: u64,
    /// Each write is counted when it begins and again when it ends.
    pub write_edges: u64,
    pub watches: u64,
    pub open_reads: u64,
    pub open_writes: u64,
    /// The lease that the client last asked for by name.
    pub lease_wanted: Option<LeaseName>,
    /// The leases that the apiserver has let the client write.
    pub leases_held: BTreeSet<LeaseName>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LeaseName {
    pub namespace: String,
    pub name: String,
}

/// Counts one request as open, until it is dropped.
pub struct OpenRequest {
    activity: Arc<Mutex<Activity>>,
    kind: ActivityKind,
}

enum ActivityKind {
    Read,
    Write,
    LeaseWrite(LeaseName),
}

impl ActivityMeter {
    pub fn read(&self) -> Activity {
        lock(self.0.get_or_init(Arc::default)).clone()
    }

    /// Forgets the client's leases, as it has ended, and returns those that it held.
    pub fn take_leases(&self) -> BTreeSet<LeaseName> {
        let mut activity = lock(self.0.get_or_init(Arc::default));
        activity.lease_wanted = None;
        std::mem::take(&mut activity.leases_held)
    }

    pub fn begin(&self, request: &Request) -> Option<Box<OpenRequest>> {
        let shared = self.0.get()?;
        let kind = lock(shared).begin(request)?;
        let activity = shared.clone();
        Some(Box::new(OpenRequest { activity, kind }))
    }
}

impl Activity {
    fn begin(&mut self, request: &Request) -> Option<ActivityKind> {
        self.requests += 1;
        match request.resource() {
            "leases" => self.begin_lease(request),
            "kopfpeerings" | "clusterkopfpeerings" => None,
            _ if request.is_housekeeping() => None,
            _ if request.is_watch() => {
                self.watches += 1;
                None
            }
            _ if request.is_endless() => None,
            _ if request.is_write() => {
                self.write_edges += 1;
                self.open_writes += 1;
                Some(ActivityKind::Write)
            }
            _ => {
                self.open_reads += 1;
                Some(ActivityKind::Read)
            }
        }
    }

    fn begin_lease(&mut self, request: &Request) -> Option<ActivityKind> {
        if !request.name().is_empty() {
            self.lease_wanted = Some(LeaseName {
                namespace: request.namespace().to_owned(),
                name: request.name().to_owned(),
            });
        }
        if !request.is_write() {
            return None;
        }
        // A create has no name in its URL, but follows a read that found nothing.
        self.lease_wanted.clone().map(ActivityKind::LeaseWrite)
    }
}

impl OpenRequest {
    /// Takes the upstream's status, whatever the client will be told.
    pub fn note_answer(&self, status: u16) {
        if let ActivityKind::LeaseWrite(lease) = &self.kind {
            let mut activity = lock(&self.activity);
            if status < 300 && activity.leases_held.len() < LEASES_KEPT {
                activity.leases_held.insert(lease.clone());
            }
        }
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        let mut activity = lock(&self.activity);
        match self.kind {
            ActivityKind::Read => activity.open_reads -= 1,
            ActivityKind::Write => {
                activity.write_edges += 1;
                activity.open_writes -= 1;
            }
            ActivityKind::LeaseWrite(_) => {}
        }
    }
}
