//! Which process made each connection.

use std::collections::{BTreeMap, HashMap};

use crate::journal::{ConnectionRecord, Text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ConnectionOwner {
    /// A process that met a fault, by its pid.
    Faulted(u32),
    /// Any process that met none.
    Other,
    /// The journal does not say: it is old, or the system did not tell, or the connection is open.
    Unknown,
}

#[derive(Default)]
pub struct Owners {
    /// Consecutive connections with one owner, by the first of their ids. A client that connects
    /// a million times thus takes one entry.
    ranges: BTreeMap<u64, IdRange>,
    /// For each process that met a fault, when the last of its connections ended.
    last_seen: HashMap<u32, f64>,
}

struct IdRange {
    last: u64,
    owner: ConnectionOwner,
}

impl Owners {
    /// All such calls come before any `record`.
    pub fn mark_faulted(&mut self, pid: u32) {
        self.last_seen.insert(pid, 0.0);
    }

    pub fn record(&mut self, connection: &ConnectionRecord<Text>) {
        let Some(pid) = connection.pid else {
            return;
        };
        let owner = match self.last_seen.get_mut(&pid) {
            Some(last_seen) => {
                *last_seen = last_seen.max(connection.t);
                ConnectionOwner::Faulted(pid)
            }
            None => ConnectionOwner::Other,
        };
        self.insert(connection.conn, owner);
    }

    pub fn owner(&self, conn: u64) -> ConnectionOwner {
        match self.ranges.range(..=conn).next_back() {
            Some((_, range)) if conn <= range.last => range.owner,
            _ => ConnectionOwner::Unknown,
        }
    }

    /// Whether a process that met a fault had closed all its connections by `time`, for good.
    pub fn had_left_by(&self, pid: u32, time: f64) -> bool {
        self.last_seen
            .get(&pid)
            .is_some_and(|last_seen| *last_seen <= time)
    }

    fn insert(&mut self, conn: u64, owner: ConnectionOwner) {
        let mut last = conn;
        let next = conn.saturating_add(1);
        if let Some(following) = self.ranges.get(&next)
            && following.owner == owner
        {
            last = following.last;
            self.ranges.remove(&next);
        }
        if let Some((_, preceding)) = self.ranges.range_mut(..conn).next_back()
            && preceding.last == conn - 1
            && preceding.owner == owner
        {
            preceding.last = last;
        } else {
            self.ranges.insert(conn, IdRange { last, owner });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_with_one_owner_merge_in_any_order() {
        let mut owners = Owners::default();
        owners.mark_faulted(7);
        for (conn, pid) in [(3, 7), (1, 7), (2, 7), (5, 9), (4, 8), (7, 7)] {
            owners.record(&ConnectionRecord {
                conn,
                pid: Some(pid),
                ..Default::default()
            });
        }
        assert_eq!(owners.ranges.len(), 3);
        assert_eq!(owners.owner(2), ConnectionOwner::Faulted(7));
        assert_eq!(owners.owner(5), ConnectionOwner::Other);
        assert_eq!(owners.owner(6), ConnectionOwner::Unknown);
    }
}
