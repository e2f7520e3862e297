//! Gives up the lease of a leader that has ended, so that its successor need not wait it out.
//!
//! No real crash releases anything, so this is done only where it can change nothing but the time:
//! for the Lease of an election, and only while nobody else has written it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::cluster::{self, Client, Resource, text_at};
use crate::fault::Stored;

#[derive(Default)]
pub struct Leases {
    /// An election is held before there is any work. A Lease that is first taken later is a lock.
    taken_at_start: BTreeSet<Path>,
    elections: BTreeSet<Path>,
    /// What the present process has written.
    written: BTreeMap<Path, Writes>,
}

type Path = String;

#[derive(Default)]
struct Writes {
    count: usize,
    last_version: String,
}

impl Leases {
    pub fn note(&mut self, lease: &Stored, is_start: bool) {
        let leases = Resource::known("coordination.k8s.io/v1", "Lease", "leases", true);
        let path = leases.object_path(&lease.namespace, &lease.name);
        if is_start {
            self.taken_at_start.insert(path.clone());
        }
        if self.taken_at_start.contains(&path) {
            let writes = self.written.entry(path).or_default();
            writes.count += 1;
            writes.last_version.clone_from(&lease.version);
        }
    }

    /// Does for a process that has ended what client-go's `ReleaseOnCancel` does for one that stops.
    ///
    /// Of several replicas, only the one whose host name is in a Lease is taken for its holder.
    pub fn release(&mut self, client: &Client, replica: Option<&str>) {
        for (path, writes) in std::mem::take(&mut self.written) {
            if let Err(error) = self.release_one(client, &path, &writes, replica) {
                tracing::debug!("cannot release the lease {path}: {error}");
            }
        }
    }

    fn release_one(
        &mut self,
        client: &Client,
        path: &str,
        writes: &Writes,
        replica: Option<&str>,
    ) -> Result<(), cluster::Error> {
        let Some(lease) = client.find(path)? else {
            return Ok(());
        };
        if replica.is_some_and(|name| !text_at(&lease, "/spec/holderIdentity").contains(name)) {
            return Ok(());
        }
        if let Some(patch) = self.releasing_patch(path, &lease, writes) {
            client.patch(path, &patch)?;
        }
        Ok(())
    }

    fn releasing_patch(&mut self, path: &str, lease: &Value, writes: &Writes) -> Option<Value> {
        if text_at(lease, "/metadata/resourceVersion") != writes.last_version {
            return None;
        }
        if writes.count > 1 && is_renewed(&lease["spec"]) {
            self.elections.insert(path.to_owned());
        }
        if !self.elections.contains(path) {
            return None;
        }
        Some(json!({
            "metadata": {"resourceVersion": writes.last_version},
            "spec": {"holderIdentity": "", "leaseDurationSeconds": 1},
        }))
    }
}

/// Whether it has a holder who has renewed it, and would lose it by not doing so again.
fn is_renewed(spec: &Value) -> bool {
    !text_at(spec, "/holderIdentity").is_empty()
        && spec["leaseDurationSeconds"].is_number()
        && spec["renewTime"].is_string()
        && spec["renewTime"] != spec["acquireTime"]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Has a process write the Lease at each of `versions`, and end. The Lease is then at `now`.
    fn end(leases: &mut Leases, is_start: bool, versions: &[&str], now: &Value) -> Option<Value> {
        for version in versions {
            let stored = Stored {
                version: (*version).to_owned(),
                ..Stored::default()
            };
            leases.note(&stored, is_start);
        }
        let (path, writes) = leases.written.pop_first()?;
        leases.releasing_patch(&path, now, &writes)
    }

    fn lease(version: &str, renewed: &str) -> Value {
        json!({
            "metadata": {"resourceVersion": version},
            "spec": {"holderIdentity": "a", "leaseDurationSeconds": 15, "acquireTime": "0", "renewTime": renewed},
        })
    }

    #[test]
    fn an_election_is_released_at_the_version_that_the_leader_last_wrote() {
        let leases = &mut Leases::default();
        let patch = end(leases, true, &["5", "6"], &lease("6", "2")).unwrap();
        assert_eq!(patch["metadata"]["resourceVersion"], "6");
        assert_eq!(patch["spec"]["holderIdentity"], "");
        assert!(end(leases, false, &["8"], &lease("8", "0")).is_some());
        assert_eq!(end(leases, false, &["9", "10"], &lease("11", "2")), None);
    }

    #[test]
    fn a_lock_stays_held() {
        let mut endless = lease("6", "2");
        endless["spec"]["leaseDurationSeconds"].take();
        for (is_start, versions, now) in [
            (false, &["5", "6"][..], lease("6", "2")),
            (true, &["6"], lease("6", "2")),
            (true, &["5", "6"], lease("6", "0")),
            (true, &["5", "6"], endless),
        ] {
            assert_eq!(end(&mut Leases::default(), is_start, versions, &now), None);
        }
    }
}
