//! Cuts the plain bytes of a watch into whole events.

use std::time::Duration;

use crate::fault::{Backlog, MAX_EDITED};
use crate::k8s::watch::{Framing, Splitter};

/// The most that is copied of an event that only passes by. No object in etcd is larger.
const MAX_GLIMPSE: usize = 2 << 20;

pub(super) struct Cutter {
    splitter: Splitter,
    /// The start of an event that is held back until the rest arrives.
    partial: Vec<u8>,
    /// A copy of the start of an event that is passing to the client in pieces.
    glimpse: Vec<u8>,
}

/// The result of one step. The bytes come with the time at which the last of them arrived.
pub(super) enum Cut {
    /// Some input was used, and there is nothing for the caller yet.
    Partial,
    Event(Vec<u8>, Duration),
    /// Part of an event that is not being gathered.
    Passing(Vec<u8>, Duration),
    /// The start of an event that is too large to gather. The rest comes as `Passing`.
    TooLarge(Vec<u8>, Duration),
}

impl Cutter {
    pub fn new(framing: Framing) -> Self {
        Self {
            splitter: Splitter::new(framing),
            partial: Vec::new(),
            glimpse: Vec::new(),
        }
    }

    pub fn between_events(&self) -> bool {
        self.splitter.between_events()
    }

    /// Whether no bytes are held back.
    pub fn is_empty(&self) -> bool {
        self.partial.is_empty()
    }

    pub fn take_partial(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.partial)
    }

    /// Keeps track of where events begin in bytes that go to the client untouched. With `peek`,
    /// `see` is shown each event as it ends.
    pub fn follow(&mut self, mut bytes: &[u8], peek: bool, see: &mut impl FnMut(&[u8])) {
        while !bytes.is_empty() {
            let used = self.splitter.advance(bytes);
            if peek {
                self.peek_at(&bytes[..used], see);
            }
            bytes = &bytes[used..];
        }
    }

    /// Takes from `input` up to the end of one event. With `gather`, an event that begins here is
    /// held back until it is whole. Any other passes, as in [`Self::follow`]. Returns `None` if
    /// `input` is empty.
    pub fn cut(
        &mut self,
        input: &mut Backlog,
        gather: bool,
        peek: bool,
        see: &mut impl FnMut(&[u8]),
    ) -> Option<Cut> {
        let (piece, arrived) = input.front()?;
        let gathering = !self.is_empty() || (gather && self.between_events());
        let used = self.splitter.advance(piece);
        if peek && !gathering {
            self.peek_at(&piece[..used], see);
        }
        self.partial.extend_from_slice(&piece[..used]);
        input.consume(used);
        Some(if !gathering {
            Cut::Passing(self.take_partial(), arrived)
        } else if self.partial.len() > MAX_EDITED {
            Cut::TooLarge(self.take_partial(), arrived)
        } else if self.between_events() {
            Cut::Event(self.take_partial(), arrived)
        } else {
            Cut::Partial
        })
    }

    /// Looks at `part` of an event, which the splitter has just read.
    fn peek_at(&mut self, part: &[u8], see: &mut impl FnMut(&[u8])) {
        if self.between_events() && self.glimpse.is_empty() {
            see(part);
            return;
        }
        let room = MAX_GLIMPSE - self.glimpse.len();
        self.glimpse
            .extend_from_slice(&part[..part.len().min(room)]);
        if self.between_events() {
            see(&std::mem::take(&mut self.glimpse));
        }
    }
}
