//! What is particular to Kubernetes.

pub mod cbor;
pub mod kubeconfig;
pub mod object;
pub mod protobuf;
pub mod rbac;
pub mod request;
pub mod status;
pub mod watch;
