//! What the simulator can do to an object.

use serde_json::Value;

#[derive(Debug, PartialEq)]
pub enum SimulatedWrite {
    /// Binds a pod to this node.
    Bind(String),
    /// Merges these fields into the status.
    Status(Value),
    /// Deletes with no grace period.
    Delete,
    /// Creates this volume for a claim.
    Provision(Value),
    /// Gives the object this annotation.
    Annotate(&'static str, String),
    /// Sets a volume aside for a claim, with this merge patch.
    Reserve { volume: String, patch: Value },
}
