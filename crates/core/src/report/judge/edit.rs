//! Whether a later write to an object does what a lost one was meant to do.
//!
//! The journal has no values. It has the fields that each write changes, and says from which of
//! them the write only takes away.

use crate::journal::{RecordedRequest, Text};
use crate::k8s::object::overlap;

/// A leader that renews its lease leaves this field alone. One that gives up clears it.
const LEASE_HOLDER: &str = "spec.holderIdentity";

/// What an update or a patch that met a fault was meant to do.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Edit {
    changes: Vec<Text>,
    removes: Vec<Text>,
    was_applied: bool,
}

/// How a later write to the same object bears on an [`Edit`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sequel {
    Retry,
    /// It takes away what the edit put in, or puts back what the edit took away.
    Undoing,
}

impl Edit {
    /// `None` unless the journal knows what the request changes.
    pub fn of(request: &RecordedRequest) -> Option<Self> {
        if request.changes.is_empty() {
            return None;
        }
        Some(Self {
            changes: request.changes.clone(),
            removes: request.removes.clone(),
            was_applied: request.applied(),
        })
    }

    /// `None` if `later` is about something else.
    pub fn sequel(&self, later: &RecordedRequest) -> Option<Sequel> {
        if later.changes.is_empty() {
            // It may do anything, and gets the benefit of the doubt.
            return Some(Sequel::Retry);
        }
        if &*later.resource == "leases"
            && !names_holder(&self.changes)
            && names_holder(&later.changes)
        {
            return Some(Sequel::Undoing);
        }
        let mut undoes = false;
        for lost in &self.changes {
            for field in later.changes.iter().filter(|field| overlap(lost, field)) {
                if self.removes.contains(lost) == later.removes.contains(field) {
                    return Some(Sequel::Retry);
                }
                undoes = true;
            }
        }
        if undoes {
            return Some(Sequel::Undoing);
        }
        // The answer to any write shows the client that its edit was applied.
        self.was_applied.then_some(Sequel::Retry)
    }
}

fn names_holder(fields: &[Text]) -> bool {
    fields.iter().any(|field| &**field == LEASE_HOLDER)
}
