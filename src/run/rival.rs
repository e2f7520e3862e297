//! The other client of the `conflict` fault. Whatever it puts on an object it takes off again,
//! which leaves the object as it was but for its resource version.

use std::io;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use kubefault_text::conventions::RIVAL_MARK;
use serde_json::{Value, json};

use crate::cluster::{self, Client, StaticHeaders, items_at};
use crate::fault::conflict::{RivalOutcome, RivalWrite};
use crate::profile::RivalChange;
use crate::proxy::ProxyHandle;

const FINALIZERS: &str = "/metadata/finalizers";
/// How long the finalizer waits for the controller's own. It is less than a glance's patience.
const LONGEST_STAY: Duration = Duration::from_secs(3);
const LOOK_PERIOD: Duration = Duration::from_millis(50);

struct Rival {
    kubeconfig: PathBuf,
    headers: StaticHeaders,
    /// It is made on first use, since most runs have no `conflict`.
    client: Option<Client>,
}

/// Gives `proxy` a rival. `kubeconfig` must lead straight to the cluster, and not through the proxy.
pub fn install(proxy: &ProxyHandle, kubeconfig: PathBuf, headers: StaticHeaders) -> io::Result<()> {
    let mut rival = Rival {
        kubeconfig,
        headers,
        client: None,
    };
    proxy.on_conflict(move |write| match rival.make(write) {
        Ok(()) => RivalOutcome::Written,
        Err(cause) if cause.code() == Some(404) => RivalOutcome::NoSuchObject,
        Err(cause) => RivalOutcome::Failed(cause.to_string()),
    })
}

impl Rival {
    fn make(&mut self, write: &RivalWrite) -> Result<(), cluster::Error> {
        let client = match &self.client {
            Some(client) => client,
            None => self
                .client
                .insert(Client::with_headers(&self.kubeconfig, self.headers)?),
        };
        match write.change {
            RivalChange::Label => label_and_unlabel(client, &write.path),
            RivalChange::Finalizer => hold_by_finalizer(client, &write.path),
        }
    }
}

fn label_and_unlabel(client: &Client, path: &str) -> Result<(), cluster::Error> {
    for value in [json!("true"), Value::Null] {
        client.patch(path, &json!({"metadata": {"labels": {RIVAL_MARK: value}}}))?;
    }
    Ok(())
}

/// Returns once the finalizer is on. Another thread takes it off.
fn hold_by_finalizer(client: &Client, path: &str) -> Result<(), cluster::Error> {
    let held = match set_finalizer(client, path, true) {
        // The apiserver allows no new finalizer on an object that is being deleted.
        Err(refusal) if refusal.code() == Some(422) => return label_and_unlabel(client, path),
        written => written?,
    };
    let (client, path) = (client.clone(), path.to_owned());
    thread::spawn(move || match let_go(&client, &path, &held) {
        Err(cause) if cause.code() != Some(404) => {
            tracing::warn!("cannot take the finalizer {RIVAL_MARK} off {path}: {cause}");
        }
        _ => {}
    });
    Ok(())
}

/// Takes the finalizer off once someone else has changed the list, or has had the time to.
fn let_go(client: &Client, path: &str, held: &Value) -> Result<(), cluster::Error> {
    let deadline = Instant::now() + LONGEST_STAY;
    while Instant::now() < deadline {
        if client.get(path)?.pointer(FINALIZERS) != held.pointer(FINALIZERS) {
            break;
        }
        thread::sleep(LOOK_PERIOD);
    }
    set_finalizer(client, path, false)?;
    Ok(())
}

/// Changes no other finalizer, since the oracle tells the rival's writes from others by that.
fn set_finalizer(client: &Client, path: &str, is_wanted: bool) -> Result<Value, cluster::Error> {
    loop {
        let object = client.get(path)?;
        let mut finalizers = Vec::from_iter(items_at(&object, FINALIZERS).cloned());
        if finalizers.contains(&json!(RIVAL_MARK)) == is_wanted {
            return Ok(object);
        }
        if is_wanted {
            finalizers.push(json!(RIVAL_MARK));
        } else {
            finalizers.retain(|name| name != RIVAL_MARK);
        }
        let version = &object["metadata"]["resourceVersion"];
        let patch = json!({"metadata": {"resourceVersion": version, "finalizers": finalizers}});
        match client.patch(path, &patch) {
            Err(conflict) if conflict.code() == Some(409) => {}
            written => return written,
        }
    }
}
