//! `conflict`: another client really writes the object while an update of it waits. The apiserver
//! then decides by itself whether that is a 409, and sends the watch events that go with one.

use std::sync::{Arc, OnceLock};

use crate::k8s::request::Request;
use crate::profile::RivalChange;

/// Has the write made on another thread, and wakes the connections when it is over.
pub type RivalHook = Box<dyn Fn(Arc<RivalWrite>) + Send + Sync>;

/// A write by the other client.
pub struct RivalWrite {
    /// The object's path on the apiserver.
    pub path: String,
    pub change: RivalChange,
    pub outcome: OnceLock<RivalOutcome>,
}

pub enum RivalOutcome {
    Written,
    NoSuchObject,
    /// It holds the cause.
    Failed(String),
}

impl RivalWrite {
    /// A write to the object that `request` updates, or whose subresource it updates.
    pub fn against(request: &Request, change: RivalChange) -> Self {
        let target = request.head.text(":path");
        let (path, _) = target.split_once('?').unwrap_or((target, ""));
        let path = path.trim_end_matches('/');
        let object = path.strip_suffix(request.subresource()).unwrap_or(path);
        Self {
            path: object.trim_end_matches('/').into(),
            change,
            outcome: OnceLock::new(),
        }
    }
}
