//! Observes the cluster during a run, and takes a controller through a scenario.

mod spec;

pub use spec::{ControllerSpec, DEFAULT_PATIENCE, DEFAULT_SETTLE_TIME, ObserveSpec};
