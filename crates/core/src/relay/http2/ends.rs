//! One stream on both hops, and the request's body on its way from one to the other.

use bytes::{Buf, BytesMut};

use super::flow::Flow;
use super::link::{Links, Side};
use crate::fault::BudgetShare;
use crate::relay::exchange::ExchangeSink;
use crate::relay::request_body::Invitation;
use crate::wire::head::Head;
use crate::wire::http2::StreamId;

pub struct Ends {
    pub client: Flow,
    pub upstream: UpstreamEnd,
    /// The part of the request's body that has not gone to the upstream yet.
    pub upload: BytesMut,
    /// Covers a large body that was gathered, until it has gone to the upstream.
    pub upload_lease: BudgetShare,
    pub upload_trailers: Option<Head>,
    pub invitation: Invitation,
}

pub enum UpstreamEnd {
    /// The request has not been forwarded. A fault may be holding it, or may answer it.
    Unasked,
    /// By the time the request was to be forwarded, the upstream took no more streams.
    Refused,
    AwaitingResponse(Flow),
    /// The head of the response has arrived.
    Responding(Flow),
}

/// Writes what an exchange sends as HTTP/2.
pub struct Http2Sink<'a, 'b> {
    pub ends: &'a mut Ends,
    pub links: &'a mut Links<'b>,
}

impl Ends {
    pub fn new(id: StreamId) -> Self {
        Self {
            client: Flow::open(id, Side::Client),
            upstream: UpstreamEnd::Unasked,
            upload: BytesMut::new(),
            upload_lease: BudgetShare::default(),
            upload_trailers: None,
            invitation: Invitation::default(),
        }
    }

    /// Sends as much of the request's body as the upstream has room for, up to `limit` bytes.
    /// Returns how many that was.
    pub fn relay_upload(&mut self, limit: usize, links: &mut Links) -> usize {
        let Some(upstream) = self.upstream.flow_mut() else {
            return 0;
        };
        if !upstream.can_send() {
            self.release_upload();
            return 0;
        }
        let count = self
            .upload
            .len()
            .min(upstream.room(&links.upstream))
            .min(limit);
        let is_last = !self.client.can_receive() && count == self.upload.len();
        let end = is_last && self.upload_trailers.is_none();
        if count > 0 || end {
            upstream.send_data(&self.upload[..count], end, &mut links.upstream);
            self.upload.advance(count);
        }
        if is_last && let Some(trailers) = self.upload_trailers.take() {
            upstream.send_headers(&trailers, true, &mut links.upstream);
        }
        if self.upload.is_empty() && self.upload_lease.bytes() > 0 {
            self.release_upload();
        }
        self.client
            .give_back_window(self.upload.len(), &mut links.client);
        count
    }

    /// Whether the request has been forwarded, and the upstream is to get no more of it.
    pub fn is_upload_over(&self) -> bool {
        self.upstream.flow().is_some_and(|flow| !flow.can_send())
    }

    fn release_upload(&mut self) {
        self.upload = BytesMut::new();
        self.upload_lease = BudgetShare::default();
    }

    /// Whether the request is over, and has nothing to forward after its head.
    fn is_request_only_a_head(&self) -> bool {
        !self.client.can_receive() && self.upload.is_empty() && self.upload_trailers.is_none()
    }
}

impl UpstreamEnd {
    pub fn flow(&self) -> Option<&Flow> {
        match self {
            Self::AwaitingResponse(flow) | Self::Responding(flow) => Some(flow),
            Self::Unasked | Self::Refused => None,
        }
    }

    pub fn flow_mut(&mut self) -> Option<&mut Flow> {
        match self {
            Self::AwaitingResponse(flow) | Self::Responding(flow) => Some(flow),
            Self::Unasked | Self::Refused => None,
        }
    }

    pub fn receive_response(&mut self) {
        *self = match std::mem::replace(self, Self::Unasked) {
            Self::AwaitingResponse(flow) => Self::Responding(flow),
            unchanged => unchanged,
        };
    }
}

impl ExchangeSink for Http2Sink<'_, '_> {
    fn forward(&mut self, request: &Head) {
        let Some(id) = self.links.upstream.open_stream() else {
            self.ends.upstream = UpstreamEnd::Refused;
            return;
        };
        let mut flow = Flow::open(id, Side::Upstream);
        let end = self.ends.is_request_only_a_head();
        flow.send_headers(request, end, &mut self.links.upstream);
        self.ends.upstream = UpstreamEnd::AwaitingResponse(flow);
    }

    fn respond(&mut self, response: &Head, end: bool) {
        self.ends
            .client
            .send_headers(response, end, &mut self.links.client);
    }

    fn room(&self) -> usize {
        self.ends.client.room(&self.links.client)
    }

    fn send(&mut self, data: &[u8], end: bool) {
        self.ends
            .client
            .send_data(data, end, &mut self.links.client);
    }

    fn end(&mut self, trailers: Option<&Head>) {
        match trailers {
            Some(trailers) => self.respond(trailers, true),
            None => self.send(&[], true),
        }
    }
}
