//! An exchange's line in the journal.

use std::time::Duration;

use super::Exchange;
use crate::journal::{self, EndedBy, Record};
use crate::relay::ConnContext;
use crate::wire::head::Head;

#[derive(Default)]
pub(super) struct Facts {
    pub started: Duration,
    pub upstream_status: Option<u16>,
    /// Of body, to the client.
    pub bytes: u64,
    pub status: Option<u16>,
    pub answered: Option<Duration>,
    pub retry_after: Option<u64>,
}

impl Facts {
    pub fn answer(&mut self, head: &Head, now: Duration) {
        let status = head.status();
        (self.status, self.answered) = (Some(status), Some(now));
        self.retry_after = (status >= 400)
            .then(|| head.text("retry-after").parse().ok())
            .flatten();
    }
}

impl Exchange {
    /// Whether we made up the end of the response, so that the upstream's may be unread.
    pub fn is_injected(&self) -> bool {
        self.injected
    }

    pub fn record(&self, by: EndedBy, at_stop: bool, cx: &ConnContext) {
        let (request, facts, mut user_agent) = (&self.request, &self.facts, None);
        let user_agent = &mut user_agent;
        cx.recorder.write(move || {
            Record::Request(journal::RequestRecord {
                t: journal::seconds(cx.now),
                epoch: cx.plan.epoch,
                request: self.id,
                conn: cx.conn,
                started: journal::seconds(facts.started),
                method: request.method(),
                verb: request.verb(),
                group: request.group(),
                resource: request.resource(),
                subresource: request.subresource(),
                namespace: request.namespace(),
                name: request.name(),
                path: request.path(),
                protocol: request.protocol(),
                user_agent: user_agent.insert(request.user_agent()),
                status: facts.status,
                bytes: facts.bytes,
                ended_by: if self.injected && by == EndedBy::Complete {
                    EndedBy::Injected
                } else {
                    by
                },
                answered: facts.answered.map(journal::seconds),
                upstream_status: facts
                    .upstream_status
                    .filter(|_| facts.upstream_status != facts.status),
                retry_after: facts.retry_after,
                upgrade: Some(request.upgrade).filter(|upgrade| *upgrade != "none"),
                resumed: request.resumes(),
                at_stop,
                ..Default::default()
            })
        });
    }
}
