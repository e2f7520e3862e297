//! A response that has not all gone to the client yet.

use std::time::Duration;

use super::sink::BodyEnd;
use crate::fault::{Backlog, BudgetShare, ConnContext, MAX_EDITED};
use crate::wire::head::Head;

/// A response of which the client has seen nothing.
#[derive(Default)]
pub(super) struct Reply {
    pub head: Head,
    pub body: ReplyBody,
}

/// The part of a response's body that has arrived and has not been sent.
#[derive(Default)]
pub(super) struct ReplyBody {
    pub unsent: Backlog,
    /// How the body ended, and when that arrived.
    pub end: Option<(BodyEnd, Duration)>,
    /// Whether we made it up, so that the upstream is no longer heard.
    pub injected: bool,
    /// Its share of the budget, if it has been gathered. It goes back when the exchange ends.
    lease: BudgetShare,
}

impl Reply {
    /// Swaps in another whole response.
    pub fn replace(&mut self, mut head: Head, body: &[u8], cx: &ConnContext) {
        // A stale head may have come over the other version of HTTP.
        let framing = [
            ":reason",
            ":version",
            "connection",
            "keep-alive",
            "transfer-encoding",
            "content-length",
        ];
        for name in framing {
            head.remove(name);
        }
        head.push("Content-Length", body.len().to_string());
        if self.head.is_last() {
            head.push("Connection", "close");
        }
        self.head = head;
        self.body.unsent = Backlog::default();
        self.body.unsent.push(body, cx.now);
        // The fault has fired by now, so it goes ahead even if the new body is over the budget.
        self.body.lease.resize(&cx.commons.gathered, body.len());
    }
}

impl ReplyBody {
    /// A whole body of our own.
    pub fn injected(bytes: &[u8], now: Duration) -> Self {
        let mut unsent = Backlog::default();
        unsent.push(bytes, now);
        Self {
            unsent,
            end: Some((BodyEnd::Complete(None), now)),
            injected: true,
            lease: BudgetShare::default(),
        }
    }

    /// Counts what has been gathered against the budget. Returns whether to wait for more.
    pub fn keep_gathering(&mut self, cx: &ConnContext) -> bool {
        let is_affordable = self.lease.resize(&cx.commons.gathered, self.unsent.len());
        self.end.is_none() && self.unsent.len() <= MAX_EDITED && is_affordable
    }

    /// Whether all of it has arrived.
    pub fn is_complete(&self) -> bool {
        matches!(self.end, Some((BodyEnd::Complete(_), _)))
    }

    /// Whether all of it has arrived and no trailers follow, so that its last byte can end it.
    pub fn ends_with_last_byte(&self) -> bool {
        matches!(self.end, Some((BodyEnd::Complete(None), _)))
    }
}
