//! Keeps the pods' volumes up to date with their Secrets and ConfigMaps.

use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use super::pod::Pod;
use super::sources::{SourceKind, Sources};
use crate::cluster::{Client, WatchHandle, WatchUpdate, name_of};

pub struct VolumeWatch {
    watches: Vec<WatchHandle>,
    thread: Option<JoinHandle<()>>,
}

impl VolumeWatch {
    pub fn start(client: &Client, pods: Vec<Arc<Pod>>) -> Self {
        // Any text in a volume may be a name. One that is not costs only a needless look.
        let volumes = pods.iter().map(|it| &it.account.pod()["spec"]["volumes"]);
        let volumes: Arc<str> = volumes.map(ToString::to_string).collect::<String>().into();
        let (sender, changes) = mpsc::channel();
        let mut watches = Vec::new();
        for kind in [SourceKind::Secret, SourceKind::ConfigMap] {
            let sender = sender.clone();
            let volumes = volumes.clone();
            let deliver = move |update| match update {
                Ok(
                    WatchUpdate::Added(it) | WatchUpdate::Modified(it) | WatchUpdate::Deleted(it),
                ) => {
                    if volumes.contains(&format!("\"{}\"", name_of(&it))) {
                        _ = sender.send(());
                    }
                }
                Err(error) => tracing::warn!("the pod's volumes are no longer updated: {error}"),
            };
            watches.push(client.watch(&kind.resource(), "", deliver));
        }
        let thread = thread::spawn(move || {
            while changes.recv().is_ok() {
                changes.try_iter().for_each(drop);
                for pod in &pods {
                    if let Err(error) = pod.sync_volumes() {
                        tracing::debug!("a volume is not updated: {error}");
                    }
                }
            }
        });
        Self {
            watches,
            thread: Some(thread),
        }
    }
}

impl Drop for VolumeWatch {
    /// Nothing may be written to the run's folder while that is being removed.
    fn drop(&mut self) {
        self.watches.clear();
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}
