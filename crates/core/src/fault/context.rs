//! What gates, exchanges and relays may know about their connection. All of it is plain data.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::revoke::CredentialId;
use super::sightings::Sighting;
use super::{Commons, Recorder, stale};
use crate::k8s::kubeconfig::Url;
use crate::k8s::request::Request;
use crate::profile::{ClientFacts, Fault, Subject};
use crate::schedule::suite::Suite;
use crate::schedule::{Pick, Plan};
use crate::tls::Attestation;

/// One connection at one moment, borrowed for one call.
#[derive(Clone, Copy)]
pub struct ConnContext<'a> {
    pub plan: &'a Plan,
    pub recorder: &'a Recorder,
    pub client: &'a ClientFacts,
    pub caller: Caller<'a>,
    /// The server that this connection's requests go to.
    pub upstream: &'a Url,
    pub stale: &'a stale::Cache,
    pub request_ids: &'a Counter,
    pub commons: &'a Commons,
    pub conn: u64,
    /// The time since the proxy started.
    pub now: Duration,
}

/// Who the client proved to be in its TLS handshake.
#[derive(Clone, Copy, Default)]
pub struct Caller<'a> {
    /// The client's certificate in DER, which is empty if it presented none.
    pub certificate: &'a [u8],
    pub common_name: Option<&'a str>,
    /// What each request must tell the upstream, which was not shown the client's own certificate.
    pub attestation: Option<&'a Attestation>,
}

/// Hands out the numbers 1, 2, 3 and so on to any thread.
#[derive(Default)]
pub struct Counter(AtomicU64);

impl<'a> ConnContext<'a> {
    /// The connection itself, for the stages before any request.
    pub fn subject(&self) -> Subject<'a> {
        Subject {
            client: self.client,
            request: None,
            code: None,
            event: None,
        }
    }

    /// Whether `request` has a credential, and it has not been revoked yet.
    pub fn can_revoke(&self, request: &Request) -> bool {
        let credential = self.credential(request);
        credential.is_some_and(|id| !self.commons.revocations.is_revoked(id))
    }

    pub fn revoke(&self, request: &Request) {
        if let Some(id) = self.credential(request) {
            self.commons.revocations.revoke(id);
        }
    }

    pub fn is_revoked(&self, request: &Request) -> bool {
        let credential = self.credential(request);
        credential.is_some_and(|id| self.commons.revocations.is_revoked(id))
    }

    fn credential(&self, request: &Request) -> Option<CredentialId> {
        CredentialId::of(request, self.caller.certificate, self.plan.epoch)
    }

    /// The name of the suite that the connection belongs to, under `--envtest`.
    pub fn suite(&self) -> Option<&'a str> {
        self.plan.suite.as_deref().map(Suite::name)
    }

    /// Tells the log and the journal about something that could not be done as asked.
    pub fn note(&self, message: &str) {
        self.recorder
            .note(self.plan, self.now, Some(self.conn), message);
    }

    /// Whether the journal or a rule has a use for what bodies say about their objects.
    pub fn observes_objects(&self) -> bool {
        self.recorder.has_journal() || self.plan.needs_objects()
    }

    /// Remembers a body that the client has been shown.
    pub fn remember(&self, sighting: Sighting) {
        self.commons
            .sightings
            .add(sighting, self.plan.needs_changes());
    }

    /// Records that `pick` fires on this connection, and returns its faults. See [`Recorder::fire`].
    pub fn fire(&self, pick: &Pick, request: Option<u64>) -> Option<Vec<Fault>> {
        self.recorder
            .fire(self.plan, pick, self.now, Some(self.conn), request)
    }
}

impl Counter {
    /// Counts one more, and returns its number.
    pub fn next(&self) -> u64 {
        self.0.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn total(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// Owns what a context borrows, for tests that have no proxy.
#[cfg(any(test, fuzzing))]
pub struct Fixture {
    pub recorder: Recorder,
    pub client: ClientFacts,
    pub upstream: Url,
    pub commons: Commons,
    pub attestation: Option<Attestation>,
    stale: stale::Cache,
    request_ids: Counter,
}

#[cfg(any(test, fuzzing))]
impl Fixture {
    pub fn new(client: ClientFacts) -> Self {
        Self {
            recorder: Recorder::new(Vec::new()),
            client,
            upstream: Url::new("https", "localhost", 1),
            commons: Commons::default(),
            attestation: None,
            stale: stale::Cache::default(),
            request_ids: Counter::default(),
        }
    }

    pub fn context<'a>(&'a self, plan: &'a Plan, now: Duration) -> ConnContext<'a> {
        ConnContext {
            plan,
            recorder: &self.recorder,
            client: &self.client,
            caller: Caller {
                attestation: self.attestation.as_ref(),
                ..Caller::default()
            },
            upstream: &self.upstream,
            stale: &self.stale,
            request_ids: &self.request_ids,
            commons: &self.commons,
            conn: 1,
            now,
        }
    }
}
