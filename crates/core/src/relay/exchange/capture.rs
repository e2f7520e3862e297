//! A bounded copy of a body that is passing through.

use crate::fault::{Budget, BudgetShare};

/// A copy this small takes nothing from the budget. The limits on streams bound those well enough.
const UNCOUNTED: usize = 16 << 10;

pub(super) struct Capture {
    pub bytes: Vec<u8>,
    limit: usize,
    lease: BudgetShare,
}

impl Capture {
    pub fn new(limit: usize) -> Self {
        Self {
            bytes: Vec::new(),
            limit,
            lease: BudgetShare::default(),
        }
    }

    /// Adds `data`. Returns false if that is over its limit or the budget, so that it is of no use.
    pub fn add(&mut self, data: &[u8], budget: &Budget) -> bool {
        let length = self.bytes.len() + data.len();
        if length > self.limit || (length > UNCOUNTED && !self.lease.resize(budget, length)) {
            return false;
        }
        self.bytes.extend_from_slice(data);
        true
    }
}
