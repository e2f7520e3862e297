//! `rewind`: keeps the latest events that a watch has sent, so as to send them again.

use std::collections::VecDeque;

use crate::fault::{BudgetShare, ConnContext, GATHERED_MIB, MAX_EDITED, MAX_EDITED_MIB};
use crate::profile::{Fault, Rule};

#[derive(Default)]
pub(super) struct SentEvents {
    /// How many to keep.
    depth: usize,
    /// Oldest first.
    frames: VecDeque<Vec<u8>>,
    bytes: usize,
    lease: BudgetShare,
    /// Whether one was forgotten for want of memory.
    is_short: bool,
}

impl SentEvents {
    /// It is `None` unless one of `rules` has a `rewind`.
    pub fn for_rules<'a>(rules: impl Iterator<Item = &'a Rule>) -> Option<Box<Self>> {
        let mut depth = None;
        for fault in rules.flat_map(|rule| &rule.faults) {
            if let Fault::Rewind(events) = fault {
                depth = depth.max(Some(*events as usize));
            }
        }
        Some(Box::new(Self {
            depth: depth?,
            ..Self::default()
        }))
    }

    pub fn add(&mut self, frame: Vec<u8>, cx: &ConnContext) {
        self.bytes += frame.len();
        self.frames.push_back(frame);
        if self.frames.len() > self.depth {
            self.forget_oldest();
        }
        while self.bytes > MAX_EDITED || !self.lease.resize(&cx.commons.gathered, self.bytes) {
            self.forget_oldest();
            self.is_short = true;
        }
    }

    /// The last `count` of them, or all if there are fewer, oldest first.
    pub fn latest(&self, count: usize, cx: &ConnContext) -> Vec<Vec<u8>> {
        if count > self.frames.len() && self.is_short {
            cx.note(&format!(
                "`rewind` goes back less far than asked, because it keeps at most {MAX_EDITED_MIB} MiB of a watch and {GATHERED_MIB} MiB in all"
            ));
        }
        let first = self.frames.len().saturating_sub(count);
        self.frames.range(first..).cloned().collect()
    }

    fn forget_oldest(&mut self) {
        if let Some(frame) = self.frames.pop_front() {
            self.bytes -= frame.len();
        }
    }
}
