//! Reads a request's body ahead of time, for a rule that matches on it.

use crate::fault::BudgetShare;
use crate::relay::request_body::{MAX_GATHERED, may_gather};
use crate::relay::{Buffers, ConnContext};
use crate::wire::http1::{Body, Piece};

/// Chunk lines and trailers take room too, so the inbox needs a bound of its own.
const MAX_FRAMED: usize = 2 * MAX_GATHERED;

/// Decodes a body and leaves it in the inbox, so that it is forwarded later in its own chunks.
pub struct Preview {
    body: Body,
    /// How much of the client's inbox has been decoded.
    scanned: usize,
    decoded: Vec<u8>,
    lease: BudgetShare,
}

pub enum Previewed<'a> {
    Whole(&'a [u8]),
    Partial,
    /// It is too large, malformed or cut short. Forwarding it will deal with the last two.
    Unavailable {
        seen: usize,
    },
}

impl Preview {
    pub fn new(body: Body) -> Self {
        Self {
            body,
            scanned: 0,
            decoded: Vec::new(),
            lease: BudgetShare::default(),
        }
    }

    pub fn read(&mut self, client: &Buffers, cx: &ConnContext) -> Previewed<'_> {
        let mut input = &client.inbox[self.scanned..];
        loop {
            match self.body.next(&mut input, client.closed.is_some()) {
                Ok(Some(Piece::Data(data))) => self.decoded.extend_from_slice(data),
                Ok(Some(Piece::End(_))) => return Previewed::Whole(&self.decoded),
                Ok(None) => break,
                Err(_) => return self.unavailable(),
            }
            if self.decoded.len() > MAX_GATHERED {
                return self.unavailable();
            }
        }
        self.scanned = client.inbox.len() - input.len();
        if client.closed.is_some() || client.inbox.len() > MAX_FRAMED {
            return self.unavailable();
        }
        if !may_gather(client.inbox.len() + self.decoded.len(), &mut self.lease, cx) {
            return self.unavailable();
        }
        Previewed::Partial
    }

    fn unavailable(&self) -> Previewed<'static> {
        Previewed::Unavailable {
            seen: self.decoded.len(),
        }
    }
}
