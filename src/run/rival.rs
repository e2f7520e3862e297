//! The other client of the `conflict` fault. It puts a label on an object and takes it off again,
//! which leaves the object as it was but for its resource version.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::cluster::{self, Client};
use crate::fault::conflict::RivalOutcome;

const LABEL: &str = "kubefault.dev/conflict";

pub struct Rival {
    kubeconfig: PathBuf,
    /// It is made on first use, since most runs have no `conflict`.
    client: Option<Client>,
}

impl Rival {
    /// `kubeconfig` must lead straight to the cluster, and not through the proxy.
    pub fn new(kubeconfig: PathBuf) -> Self {
        Self {
            kubeconfig,
            client: None,
        }
    }

    pub fn write(&mut self, path: &str) -> RivalOutcome {
        match self.label_and_unlabel(path) {
            Ok(()) => RivalOutcome::Written,
            Err(cause) if cause.code() == Some(404) => RivalOutcome::NoSuchObject,
            Err(cause) => RivalOutcome::Failed(cause.to_string()),
        }
    }

    fn label_and_unlabel(&mut self, path: &str) -> Result<(), cluster::Error> {
        let client = match &self.client {
            Some(client) => client,
            None => self
                .client
                .insert(Client::from_kubeconfig(&self.kubeconfig)?),
        };
        for value in [json!("true"), Value::Null] {
            client.patch(path, &json!({"metadata": {"labels": {LABEL: value}}}))?;
        }
        Ok(())
    }
}
