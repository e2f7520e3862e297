//! Which faults an exchange can take, and what each does to it.

use super::{BodyEnd, Effect, Exchange, Gathered, Phase};
use crate::fault::stale::Answer;
use crate::fault::{Backlog, Gate, patch, status};
use crate::k8s::request::Request;
use crate::k8s::status::Status;
use crate::profile::{Fault, GoAway, Stage};
use crate::relay::{CloseKind, ConnContext, Disconnect, Signal};
use crate::wire::head::Head;
use crate::wire::websocket::NORMAL_CLOSE;

/// Whether `fault` means anything for this request. `sized` says that the client has been promised a length.
pub(super) fn suits(fault: &Fault, request: &Request, upgraded: bool, sized: bool) -> bool {
    match fault {
        Fault::GoAway(_) | Fault::RstStream(_) => request.http2,
        Fault::StripUpgrade => request.upgrade != "none",
        Fault::Expire => request.is_watch() || request.is_later_page(),
        Fault::End if upgraded => request.upgrade == "websocket",
        Fault::End => !sized,
        Fault::Rechunk(_) => !upgraded && (request.http2 || !sized),
        _ => true,
    }
}

impl Exchange {
    pub(super) fn can_take(&self, fault: &Fault) -> bool {
        let gathered = self.gathered.as_deref();
        match fault {
            Fault::Stale => gathered.is_some_and(|gathered| gathered.previous.is_some()),
            Fault::Patch(patch) => gathered
                .and_then(|gathered| gathered.document.clone())
                .is_some_and(|mut copy| patch::patch(&mut copy, patch)),
            _ => suits(
                fault,
                &self.request,
                self.facts.upstream_status == Some(101),
                self.length.is_some(),
            ),
        }
    }

    pub(super) fn perform(&mut self, fault: Fault, cx: &ConnContext) -> Option<Effect> {
        match fault {
            Fault::Eof => {
                return Some(Effect::Connection(Signal::Disconnect(
                    Disconnect::injected(CloseKind::Abrupt),
                )));
            }
            Fault::Reset => {
                return Some(Effect::Connection(Signal::Disconnect(
                    Disconnect::injected(CloseKind::Reset),
                )));
            }
            Fault::Blackhole(length) => return Some(Effect::Connection(Signal::Blackhole(length))),
            Fault::GoAway(go_away) => return Some(Effect::GoAway(go_away)),
            Fault::RstStream(code) => return Some(Effect::ResetStream(code)),
            Fault::Status(spec) => {
                let has_token = self.request.head.get("authorization").is_some();
                let user = cx.caller.common_name.unwrap_or(if has_token {
                    "unknown"
                } else {
                    "system:anonymous"
                });
                self.answer(
                    &status::amend(Status::usual(spec.code, &self.request, user), &spec),
                    cx,
                );
                // The apiserver sends an unauthenticated HTTP/2 client away.
                return (spec.code == 401 && self.request.http2)
                    .then(|| Effect::GoAway(GoAway::default()));
            }
            Fault::StripUpgrade => ["connection", "upgrade"]
                .iter()
                .for_each(|name| self.request.head.remove(name)),
            Fault::End => self.ending_early = true,
            Fault::Expire if self.phase == Phase::Streaming => self.expire_watch(cx),
            Fault::Expire if self.request.is_watch() => self.expiring = true,
            Fault::Expire => self.answer(&Status::expired(&self.request), cx),
            Fault::Stale => {
                let gathered = self.gathered.as_mut()?;
                let previous = gathered.previous.clone()?;
                gathered.document = gathered
                    .document
                    .take()
                    .and_then(|_| patch::parse(&previous.head, &previous.body));
                self.replace_body(previous.head.clone(), &previous.body, cx);
            }
            Fault::Patch(patch) => {
                let document = self.gathered.as_mut()?.document.as_mut()?;
                patch::patch(document, &patch);
                let (edited, mut head) = (format!("{document}\n"), self.response.clone()?);
                head.remove("content-encoding");
                self.replace_body(head, edited.as_bytes(), cx);
            }
            // The gate and the watch do the rest themselves, or no exchange meets them.
            _ => {}
        }
        None
    }

    /// Whether a `stale` or `patch` may want this response, and it is one that ends.
    pub(super) fn should_gather(&self, cx: &ConnContext) -> bool {
        let endless = || self.request.is_endless() || self.request.subresource() == "proxy";
        (self.may_be_stale(cx) || self.may_be_patched(cx)) && !endless()
    }

    pub(super) fn examine_body(&mut self, cx: &ConnContext) {
        let (Some(head), Some((BodyEnd::Complete(_), _))) = (&self.response, &self.ending) else {
            if self.ending.is_none() {
                cx.note("a response over the limit of 16 MiB passes without stale or patch");
            }
            return;
        };
        let mut gathered = Gathered::default();
        if self.may_be_stale(cx) {
            let fresh = Answer {
                head: head.clone(),
                body: self.body.bytes().into(),
            };
            gathered.previous = cx
                .stale
                .swap(&self.request.head, cx.caller.certificate, fresh);
        }
        if self.may_be_patched(cx) && !self.body.is_empty() {
            gathered.document = patch::parse(head, self.body.bytes());
            if gathered.document.is_none() {
                cx
                    .note("a response that is not JSON, or unzips to over the limit of 16 MiB, passes without patch");
            }
        }
        self.gathered = Some(Box::new(gathered));
    }

    pub(super) fn expire_watch(&mut self, cx: &ConnContext) {
        if let Some(watch) = &self.watch {
            self.end_with(&watch.error_event(&Status::expired(&self.request)), cx);
        }
    }

    /// Makes `last` the rest of the stream.
    pub(super) fn end_with(&mut self, last: &[u8], cx: &ConnContext) {
        (self.body, self.watch, self.gate) = (Backlog::default(), None, Gate::default());
        self.body.push(last, cx.now);
        if self.websocket.take().is_some() {
            self.body.push(&NORMAL_CLOSE, cx.now);
        }
        (self.ending, self.injected, self.ending_early) =
            (Some((BodyEnd::Complete(None), cx.now)), true, false);
    }

    fn may_be_stale(&self, cx: &ConnContext) -> bool {
        cx.plan
            .may_edit(&self.subject(cx), |_, fault| *fault == Fault::Stale)
            && self.request.method() == "GET"
            && matches!(self.facts.upstream_status, Some(200..300))
    }

    fn may_be_patched(&self, cx: &ConnContext) -> bool {
        cx.plan.may_edit(&self.subject(cx), |at, fault| {
            at == Stage::Response && matches!(fault, Fault::Patch(_))
        }) && self.response.as_ref().is_some_and(patch::is_json)
            && self.request.method() != "HEAD"
    }

    /// Answers in the upstream's place.
    fn answer(&mut self, status: &Status, cx: &ConnContext) {
        let (head, body) = status::response(status, Some(&self.request), self.id);
        self.end_with(
            if self.request.method() == "HEAD" {
                &[]
            } else {
                &body
            },
            cx,
        );
        (self.response, self.phase) = (Some(head), Phase::Answering);
    }

    fn replace_body(&mut self, mut head: Head, body: &[u8], cx: &ConnContext) {
        // A stale head may have come over the other protocol.
        for name in [
            ":reason",
            ":version",
            "connection",
            "keep-alive",
            "transfer-encoding",
            "content-length",
        ] {
            head.remove(name);
        }
        head.push("Content-Length", body.len().to_string());
        if self.response.as_ref().is_some_and(Head::is_last) {
            head.push("Connection", "close");
        }
        (self.response, self.body) = (Some(head), Backlog::default());
        self.body.push(body, cx.now);
    }
}
