//! Which of a controller's requests RBAC has refused.
//!
//! The journal has no bodies, so a 403 does not say who refused. At the end of a run the apiserver is asked, and
//! each rule that is missing becomes a note in the journal.

use std::collections::BTreeSet;
use std::path::Path;

use super::error::Error;
use crate::base::text::printable;
use crate::journal::{Journal, Note, Record};
use crate::k8s::rbac::Permission;
use crate::kubelet::Kubelet;
use crate::proxy::ProxyHandle;

pub fn note(kubelet: &Kubelet, proxy: &ProxyHandle, journal: &Path) -> Result<(), Error> {
    proxy.flush_journal()?;
    let mut noted = BTreeSet::new();
    for permission in answered_403(&Journal::read(journal)?) {
        let message = printable(&permission.refusal()).to_string();
        if noted.contains(&message) || kubelet.may(&permission)? {
            continue;
        }
        noted.insert(message.clone());
        proxy.record(|t, epoch| {
            Record::Note(Note {
                t,
                epoch,
                conn: None,
                message,
                untested: false,
            })
        });
    }
    Ok(())
}

/// One for each missing rule, in the order of their first refusals.
pub fn refusals(journal: &Journal) -> Vec<Permission> {
    let mut seen = BTreeSet::new();
    let mut refused = answered_403(journal);
    refused.retain(|permission| {
        let rule = permission.rule();
        let mut notes = journal.notes.iter();
        seen.insert(rule.clone()) && notes.any(|note| note.message.contains(&rule))
    });
    refused
}

fn answered_403(journal: &Journal) -> Vec<Permission> {
    let mut seen = BTreeSet::new();
    let mut permissions = Vec::new();
    for request in &journal.requests {
        if request.upstream_status.or(request.status) != Some(403) || request.resource.is_empty() {
            continue;
        }
        let permission = Permission {
            verb: request.verb.to_string(),
            group: request.group.to_string(),
            resource: request.resource.to_string(),
            subresource: request.subresource.to_string(),
            namespace: request.namespace.to_string(),
            name: request.name.to_string(),
        };
        if seen.insert(permission.clone()) {
            permissions.push(permission);
        }
    }
    permissions
}
