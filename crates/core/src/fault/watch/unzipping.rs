//! Reads a gzipped watch. Until a rule wants its events, the client gets the upstream's own bytes.

use std::time::Duration;

use crate::fault::Backlog;
use crate::fault::gzip::Inflater;

#[derive(Default)]
pub(super) struct Unzipping {
    mode: Passage,
    inflater: Inflater,
    /// What has been inflated and not yet cut into events.
    plain: Backlog,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Passage {
    /// The client gets the upstream's members, which are inflated only to see where events begin.
    #[default]
    Following,
    /// The client gets members of ours.
    Rewriting,
    /// The stream is not valid gzip, and passes unread.
    Broken,
}

pub(super) enum Unzipped<'a> {
    NeedsInput,
    /// Some input was inflated. Step again.
    Again,
    /// These bytes wait to be cut into events.
    Plain(&'a mut Backlog),
    /// The first piece of the input is to go to the client as it is.
    PassPiece,
    /// A stream that was being rewritten has turned out not to be gzip.
    Invalid,
}

impl Unzipping {
    pub fn is_empty(&self) -> bool {
        self.plain.is_empty()
    }

    /// Whether the client has had part of one of the upstream's members, and needs the rest.
    pub fn is_client_mid_member(&self) -> bool {
        self.mode != Passage::Rewriting && !self.inflater.between_members()
    }

    /// Starts rewriting, unless the client is in the middle of one of the upstream's members.
    pub fn take_over(&mut self) {
        if self.mode == Passage::Following && self.inflater.between_members() {
            self.mode = Passage::Rewriting;
        }
    }

    /// `follow` is shown the plain text of whatever is to pass as it is.
    pub fn step(
        &mut self,
        input: &mut Backlog,
        now: Duration,
        follow: impl FnMut(&[u8]),
    ) -> Unzipped<'_> {
        if self.mode == Passage::Rewriting {
            return self.inflate(input, now);
        }
        let Some((piece, _)) = input.front() else {
            return Unzipped::NeedsInput;
        };
        if self.mode == Passage::Following {
            self.look_through(piece, follow);
        }
        Unzipped::PassPiece
    }

    fn inflate(&mut self, input: &mut Backlog, now: Duration) -> Unzipped<'_> {
        if !self.plain.is_empty() {
            return Unzipped::Plain(&mut self.plain);
        }
        // The inflater may have more to give even when there is no input.
        let (piece, arrived) = input.front().unwrap_or((&[], now));
        match self.inflater.step(piece) {
            Ok(None) => Unzipped::NeedsInput,
            Ok(Some(inflated)) => {
                input.consume(inflated.used);
                self.plain.push(&inflated.plain, arrived);
                Unzipped::Again
            }
            Err(_) => {
                self.mode = Passage::Broken;
                Unzipped::Invalid
            }
        }
    }

    fn look_through(&mut self, mut piece: &[u8], mut follow: impl FnMut(&[u8])) {
        loop {
            match self.inflater.step(piece) {
                Ok(None) => return,
                Ok(Some(inflated)) => {
                    piece = &piece[inflated.used..];
                    follow(&inflated.plain);
                }
                Err(_) => {
                    self.mode = Passage::Broken;
                    return;
                }
            }
        }
    }
}
