//! The thread that watches a sandbox: it makes the simulator's writes, and restarts the controllers for a new CRD.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::busy::{self, BusyMarker};
use super::control_plane::ControlPlane;
use super::controllers::Controllers;
use super::error::Error;
use super::jobs::{HeldJobs, JobHold};
use super::simulator::{self, ObjectKey, Objects, SimulatedKind, SimulatedWrite};
use crate::cluster::{self, Client, WatchHandle, WatchUpdate};

/// How long to wait after a failed watch or a refused write, such as one that a webhook denies.
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// With no change for this long, the controllers are stuck rather than pausing.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// How often to look whether the pods of Jobs may finish.
const HOLD_PAUSE: Duration = Duration::from_millis(50);

/// Dropping it stops the thread, and waits for that.
pub struct Caretaker {
    messages: Sender<CaretakerMessage>,
    thread: Option<JoinHandle<()>>,
}

enum CaretakerMessage {
    Seen(SimulatedKind, Result<WatchUpdate, cluster::Error>),
    Stop,
}

struct Worker {
    client: Client,
    controllers: Arc<Controllers>,
    marker: BusyMarker,
    sender: Sender<CaretakerMessage>,
    messages: Receiver<CaretakerMessage>,
    watches: Vec<(SimulatedKind, WatchHandle)>,
    objects: Objects,
    /// The objects to look at again.
    pending: BTreeSet<ObjectKey>,
    hold: JobHold,
    /// The pods that the hold keeps running.
    held: BTreeSet<ObjectKey>,
}

impl Caretaker {
    pub fn start(plane: &ControlPlane, controllers: Arc<Controllers>) -> Result<Self, Error> {
        let (sender, messages) = mpsc::channel();
        let worker = Worker {
            client: plane.client.clone(),
            controllers,
            marker: BusyMarker::beside(&plane.kubeconfig),
            sender: sender.clone(),
            messages,
            watches: Vec::new(),
            objects: Objects::default(),
            pending: BTreeSet::new(),
            hold: JobHold::beside(&plane.kubeconfig),
            held: BTreeSet::new(),
        };
        // A run that was killed has not ended its hold.
        worker.hold.set(HeldJobs::None);
        let thread = thread::Builder::new()
            .name("sandbox".into())
            .spawn(move || worker.run());
        let thread = thread.map_err(|source| Error::Prepare {
            what: "simulator",
            source,
        })?;
        Ok(Self {
            messages: sender,
            thread: Some(thread),
        })
    }
}

impl Drop for Caretaker {
    fn drop(&mut self) {
        _ = self.messages.send(CaretakerMessage::Stop);
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}

impl Worker {
    fn run(mut self) {
        self.start_missing_watches();
        loop {
            let has_retries =
                !self.pending.is_empty() || self.watches.len() < SimulatedKind::ALL.len();
            let patience = if has_retries {
                RETRY_PAUSE
            } else {
                LONGEST_PAUSE
            };
            let first = match self.receive(patience) {
                Ok(message) => message,
                Err(RecvTimeoutError::Timeout) => {
                    self.marker.clear();
                    self.start_missing_watches();
                    self.work();
                    continue;
                }
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let batch: Vec<CaretakerMessage> = std::iter::once(first)
                .chain(self.messages.try_iter())
                .collect();
            for message in batch {
                match message {
                    CaretakerMessage::Seen(kind, event) => self.note(kind, event),
                    CaretakerMessage::Stop => return self.marker.clear(),
                }
            }
            self.marker.set();
            self.work();
            if !busy::controllers_are_pausing(&self.controllers, &self.objects) {
                self.marker.clear();
            }
        }
    }

    /// No message tells of the end of the hold, so that counts as the end of the wait.
    fn receive(&mut self, patience: Duration) -> Result<CaretakerMessage, RecvTimeoutError> {
        let deadline = Instant::now() + patience;
        while !self.held.is_empty() {
            if !self.hold.is_on() {
                self.pending.append(&mut self.held);
                return Err(RecvTimeoutError::Timeout);
            }
            match self.messages.recv_timeout(HOLD_PAUSE) {
                Err(RecvTimeoutError::Timeout) if Instant::now() < deadline => {}
                received => return received,
            }
        }
        self.messages.recv_timeout(patience)
    }

    fn start_missing_watches(&mut self) {
        for kind in SimulatedKind::ALL {
            if self.watches.iter().all(|(watched, _)| *watched != kind) {
                let sender = self.sender.clone();
                let deliver = move |event| _ = sender.send(CaretakerMessage::Seen(kind, event));
                self.watches
                    .push((kind, self.client.watch(&kind.resource(), "", deliver)));
            }
        }
    }

    fn note(&mut self, kind: SimulatedKind, event: Result<WatchUpdate, cluster::Error>) {
        match event {
            Ok(WatchUpdate::Added(mut object) | WatchUpdate::Modified(mut object)) => {
                // A CRD's schema can take tens of megabytes, in each sandbox of a search.
                if kind == SimulatedKind::Definition
                    && let Some(spec) = object.get_mut("spec")
                {
                    *spec = Value::Null;
                }
                self.pending.insert(ObjectKey::of(kind, &object));
                self.pending
                    .extend(simulator::dependents(kind, &object, &self.objects));
                self.objects.insert(kind, object);
            }
            Ok(WatchUpdate::Deleted(object)) => {
                self.pending
                    .extend(simulator::dependents(kind, &object, &self.objects));
                self.objects.remove(&ObjectKey::of(kind, &object));
            }
            Err(error) => {
                tracing::debug!("the sandbox's watch of {kind:?} ended: {error}");
                self.watches.retain(|(watched, _)| *watched != kind);
                self.objects.forget(kind);
            }
        }
    }

    fn work(&mut self) {
        for key in std::mem::take(&mut self.pending) {
            if let Err(error) = self.look_after(&key) {
                tracing::debug!("the sandbox will try {key:?} again: {error}");
                self.pending.insert(key);
            }
        }
    }

    fn look_after(&mut self, key: &ObjectKey) -> Result<(), Error> {
        let Some(object) = self.objects.get(key) else {
            return Ok(());
        };
        if key.kind == SimulatedKind::Definition && self.controllers.is_new(object) {
            self.controllers.restart()?;
            return self.controllers.catch_up();
        }
        let was_held = self.held.contains(&ObjectKey::of(key.kind, object));
        if key.kind == SimulatedKind::Pod && self.hold.holds(object, was_held) {
            self.held.insert(ObjectKey::of(key.kind, object));
            return Ok(());
        }
        let Some(write) = simulator::next_write(key.kind, object, &self.objects) else {
            return Ok(());
        };
        // What the watches have yet to deliver will bring us back to this object.
        if simulator::rests_on_absence(object, &write) && !self.knows_all_storage()? {
            return Ok(());
        }
        match self.make(key.kind, object, write) {
            // The next object must not be given the same address before the watch tells us of this one's.
            Ok(Some(updated)) => self.objects.insert(key.kind, updated),
            Ok(None) => {}
            // Our copy is out of date, so an event for it is on its way.
            Err(stale) if matches!(stale.code(), Some(404 | 409)) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Whether the watches have told us of every class and volume that there is now.
    fn knows_all_storage(&self) -> Result<bool, cluster::Error> {
        let kinds = [SimulatedKind::Class, SimulatedKind::Volume];
        let lists = self.client.list_all(&kinds.map(SimulatedKind::resource));
        for (kind, list) in kinds.into_iter().zip(lists) {
            let is_known = |item: &Value| self.objects.get(&ObjectKey::of(kind, item)).is_some();
            if !list?.items.iter().all(is_known) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Gives the object as it now is, if its status was written. No write can land on a later object of the same name.
    fn make(
        &self,
        kind: SimulatedKind,
        object: &Value,
        write: SimulatedWrite,
    ) -> Result<Option<Value>, cluster::Error> {
        let path = kind.resource().path_of(object);
        let metadata = &object["metadata"];
        let identity = json!({"name": metadata["name"], "uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]});
        match write {
            SimulatedWrite::Status(status) => {
                let patch = json!({"metadata": identity, "status": status});
                return self
                    .client
                    .patch(&format!("{path}/status"), &patch)
                    .map(Some);
            }
            SimulatedWrite::Bind(node) => {
                let binding =
                    json!({"metadata": identity, "target": {"kind": "Node", "name": node}});
                self.client.post(&format!("{path}/binding"), &binding)?;
            }
            SimulatedWrite::Delete => {
                let options =
                    json!({"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}});
                self.client.delete_with(&path, &options)?;
            }
            SimulatedWrite::Annotate(name, value) => {
                let mut patch = json!({"metadata": identity});
                patch["metadata"]["annotations"] = json!({name: value});
                self.client.patch(&path, &patch)?;
            }
            SimulatedWrite::Reserve { volume, patch } => {
                let path = SimulatedKind::Volume.resource().object_path("", &volume);
                self.client.patch(&path, &patch)?;
            }
            SimulatedWrite::Provision(volume) => {
                _ = self
                    .client
                    .create(&SimulatedKind::Volume.resource(), &volume)?
            }
        }
        Ok(None)
    }
}
