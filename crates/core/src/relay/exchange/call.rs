//! The part of an exchange that is the same in every phase: the request, and what the journal will
//! say about it.

use std::sync::Arc;
use std::time::Duration;

use super::secret_tap::SecretTap;
use super::witness::Witness;
use crate::fault::{ConnContext, Gate, OpenRequest, ResponseTraits};
use crate::journal::{self, EndedBy, Record, RequestRecord};
use crate::k8s::request::{Request, Upgrade};
use crate::k8s::status::Status;
use crate::profile::{Fault, Stage, Subject};
use crate::schedule::Pick;
use crate::wire::head::Head;

pub(super) struct Call {
    pub id: u64,
    pub request: Request,
    started: Duration,
    pub upstream_status: Option<u16>,
    /// What the client was told, once it has been.
    told: Option<Told>,
    /// The bytes of body that went to the client.
    pub bytes_sent: u64,
    /// An `expire` or an `error-event` fired at `request`. The watch gets this as its only event,
    /// once the upstream shows the encoding.
    pub watch_error: Option<Box<Status>>,
    /// A `behind` fired, and the list is to be asked for at this version.
    pub past_version: Option<u64>,
    pub witness: Witness,
    pub secret_tap: Option<Box<SecretTap>>,
    pub open: Option<Box<OpenRequest>>,
    /// The scenario's step when the request began.
    step: Option<Arc<str>>,
    /// It is a part of its suite's start-up, which neither the rules nor the journal see.
    is_start_up: bool,
}

struct Told {
    at: Duration,
    status: u16,
    retry_after: Option<u64>,
}

impl Call {
    pub fn new(mut head: Head, has_body: bool, cx: &ConnContext) -> Self {
        strip_prefix(&mut head, &cx.upstream.path);
        let mut request = Request::new(head, cx.client.http2);
        if !has_body {
            request.note_size(0);
        }
        let is_start_up = match &cx.plan.suite {
            Some(suite) => suite.take_as_start_up(&request, cx.now),
            None => false,
        };
        Self {
            id: cx.request_ids.next(),
            is_start_up,
            open: cx.commons.activity.begin(&request),
            step: cx.plan.step().map(|step| step.name),
            witness: Witness::new(&request, cx),
            secret_tap: SecretTap::new(&request, cx),
            request,
            started: cx.now,
            upstream_status: None,
            told: None,
            bytes_sent: 0,
            watch_error: None,
            past_version: None,
        }
    }

    pub fn subject<'a>(&'a self, cx: &ConnContext<'a>) -> Subject<'a> {
        Subject {
            request: Some(&self.request),
            code: self.upstream_status,
            ..cx.subject()
        }
    }

    /// What is known of the response before its body is looked at.
    pub fn response_traits(&self) -> ResponseTraits {
        ResponseTraits {
            upgraded: self.upstream_status == Some(101),
            ..ResponseTraits::default()
        }
    }

    /// Counts the request at `stage`, and returns the rules that picked it.
    pub fn select(
        &self,
        stage: Stage,
        cx: &ConnContext,
        applies: impl Fn(&Fault) -> bool,
    ) -> Vec<Pick> {
        if self.is_start_up {
            return Vec::new();
        }
        let picks = cx.plan.select(stage, &self.subject(cx), cx.now, applies);
        tracing::trace!(
            request = self.id,
            picks = picks.len(),
            "{} stage",
            stage.name()
        );
        for pick in &picks {
            let rule = &cx.plan.rule(pick.rule).name;
            tracing::debug!(request = self.id, ?rule, key = ?pick.key, n = pick.n, "picked at {}", stage.name());
        }
        picks
    }

    /// Whether a rule at `stage` may yet match it.
    pub fn may_meet_rule(&self, stage: Stage, cx: &ConnContext) -> bool {
        let subject = self.subject(cx);
        cx.plan
            .rules_at(stage)
            .any(|(_, rule)| rule.matcher.may_hold(&subject))
    }

    pub fn gate(&self, picks: Vec<Pick>, cx: &ConnContext) -> Gate {
        Gate::new(picks, Some(self.id), cx.now)
    }

    /// Notes the head that is going to the client.
    pub fn note_response(&mut self, head: &Head, now: Duration) {
        let status = head.status();
        let mut retry_after = None;
        if status >= 400 {
            retry_after = head.text("retry-after").parse().ok();
        }
        self.told = Some(Told {
            at: now,
            status,
            retry_after,
        });
    }

    /// Lets a report that is made meanwhile count a watch, which may stay open to the very end.
    pub fn note_open_watch(&self, cx: &ConnContext) {
        if cx.recorder.has_journal() && self.request.is_watch() {
            self.with_record(EndedBy::Client, true, cx, |record| {
                cx.recorder.note_watch_opened(self.id, &record);
            });
        }
    }

    pub fn record(&mut self, ended_by: EndedBy, at_stop: bool, cx: &ConnContext) {
        self.witness.finish_upload(&mut self.request, cx);
        self.secret_tap = None;
        tracing::debug!(
            request = self.id,
            status = self.told.as_ref().map(|told| told.status),
            bytes = self.bytes_sent,
            ?ended_by,
            "request ended"
        );
        if !cx.recorder.has_journal() || self.is_start_up {
            return;
        }
        self.with_record(ended_by, at_stop, cx, |record| cx.recorder.write(|| record));
        if self.request.is_watch() {
            cx.recorder.note_watch_ended(self.id);
        }
    }

    /// Gives `take` the record that the request has if it ends now.
    fn with_record(
        &self,
        ended_by: EndedBy,
        at_stop: bool,
        cx: &ConnContext,
        take: impl FnOnce(Record),
    ) {
        let request = &self.request;
        let told = self.told.as_ref();
        let status = told.map(|told| told.status);
        let user_agent = request.user_agent();
        let mut record = RequestRecord {
            t: journal::seconds(cx.now),
            epoch: cx.plan.epoch,
            request: self.id,
            conn: cx.conn,
            started: journal::seconds(self.started),
            method: request.method(),
            verb: request.verb(),
            group: request.group(),
            resource: request.resource(),
            subresource: request.subresource(),
            namespace: request.namespace(),
            name: request.name(),
            path: request.path(),
            protocol: request.protocol(),
            user_agent: &user_agent,
            status,
            bytes: self.bytes_sent,
            ended_by,
            answered: told.map(|told| journal::seconds(told.at)),
            retry_after: told.and_then(|told| told.retry_after),
            resumed: request.resumes(),
            cached: request.allows_cached_answer(),
            step: self.step.as_deref(),
            suite: cx.suite(),
            created: self.witness.created(),
            changed: self.witness.changed(request, self.upstream_status),
            changes: request.changes().iter().map(String::as_str).collect(),
            removes: self.witness.removes().iter().map(String::as_str).collect(),
            at_stop,
            ..RequestRecord::default()
        };
        if self.upstream_status != status {
            record.upstream_status = self.upstream_status;
        }
        if request.object() != request.name() {
            record.object = Some(request.object());
        }
        if request.upgrade() != Upgrade::None {
            record.upgrade = Some(request.upgrade().name());
        }
        take(Record::Request(record));
    }
}

/// Takes the upstream's path prefix off a request that has it already, since forwarding adds it.
/// Some versions of kubectl send a `--raw` path as it is, so their users write the prefix in it.
fn strip_prefix(request: &mut Head, prefix: &str) {
    // With a prefix that ordinary paths begin with too, the two cannot be told apart.
    if matches!(prefix, "" | "/api" | "/api/v1" | "/apis" | "/openapi") {
        return;
    }
    if let Some(rest) = request.text(":path").strip_prefix(prefix)
        && rest.starts_with('/')
    {
        let rest = rest.to_owned();
        request.replace(":path", rest.as_bytes());
    }
}
