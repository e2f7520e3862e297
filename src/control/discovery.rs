//! Asks the cluster what a profile's names for custom resources mean.

use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::base::text::{duration, printable};
use crate::cluster::{Client, Resource};
use crate::profile::{Profile, ServedResource};

/// A healthy cluster answers in well under a second. A run must start even if it never does.
const TIMEOUT: Duration = Duration::from_secs(10);

/// Rewrites the short names and kinds in `profile` that only the cluster knows. For a profile that
/// has none, the cluster is not asked.
pub fn resolve_names(profile: &mut Profile, direct_kubeconfig: &Path) {
    if !profile.needs_discovery() {
        return;
    }
    match discover(direct_kubeconfig) {
        Ok(served) => profile.resolve(&served),
        Err(cause) => tracing::warn!(
            "cannot read the cluster's discovery, so the short names of custom resources will not \
             match; write `plural.group` for them: {}",
            printable(&cause)
        ),
    }
}

fn discover(kubeconfig: &Path) -> Result<Vec<ServedResource>, String> {
    let kubeconfig = kubeconfig.to_owned();
    let (sender, receiver) = mpsc::channel();
    // The client blocks, and may not be called from the control server's async code.
    thread::spawn(move || {
        let found = Client::from_kubeconfig(&kubeconfig).and_then(|client| client.discover());
        _ = sender.send(found);
    });
    match receiver.recv_timeout(TIMEOUT) {
        Ok(Ok(resources)) => Ok(resources.into_iter().map(served).collect()),
        Ok(Err(cause)) => Err(cause.to_string()),
        Err(_) => Err(format!("no answer in {}", duration(TIMEOUT))),
    }
}

fn served(resource: Resource) -> ServedResource {
    ServedResource {
        group: resource.group,
        plural: resource.plural,
        kind: resource.kind,
        aliases: resource.aliases,
    }
}
