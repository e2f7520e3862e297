//! A bound on the memory that many requests hold together.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Leases grow and shrink in steps of this many bytes, so that small changes leave the shared count alone.
const STEP: usize = 1 << 10;

/// A clone draws on the same bytes.
#[derive(Clone)]
pub struct Budget {
    bytes_left: Arc<AtomicUsize>,
}

/// A share of one budget, which goes back when this is dropped.
#[derive(Default)]
pub struct BudgetShare {
    bytes: usize,
    /// It is `None` until anything has been taken.
    source: Option<Arc<AtomicUsize>>,
}

impl Budget {
    pub fn of_mib(mib: usize) -> Self {
        Self {
            bytes_left: Arc::new(AtomicUsize::new(mib << 20)),
        }
    }
}

impl BudgetShare {
    /// Makes the share just enough for `bytes`. Returns false, and keeps what it has, if `budget`
    /// has too little left.
    pub fn resize(&mut self, budget: &Budget, bytes: usize) -> bool {
        let wanted = bytes.next_multiple_of(STEP);
        let left = &budget.bytes_left;
        if wanted > self.bytes {
            let take = |left: usize| left.checked_sub(wanted - self.bytes);
            if left
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
                .is_err()
            {
                return false;
            }
            self.source.get_or_insert_with(|| left.clone());
        } else if wanted < self.bytes {
            left.fetch_add(self.bytes - wanted, Ordering::Relaxed);
        }
        self.bytes = wanted;
        true
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for BudgetShare {
    fn drop(&mut self) {
        if let Some(left) = &self.source {
            left.fetch_add(self.bytes, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_one_lease_gives_back_another_can_take() {
        let budget = Budget::of_mib(2);
        let mut first = BudgetShare::default();
        let mut second = BudgetShare::default();
        assert!(first.resize(&budget, 2 << 20));
        assert!(!second.resize(&budget, 1));
        assert!(first.resize(&budget, 1 << 20));
        assert!(second.resize(&budget, 1 << 20));
        drop(first);
        assert!(second.resize(&budget, 2 << 20));
    }
}
