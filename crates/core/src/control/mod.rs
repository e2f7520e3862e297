//! The control API: HTTP on a Unix socket, so that tests in any language can steer a proxy.
//!
//! A [`ControlClient`] asks for a `route`. The [`ControlServer`] gives it to one of the
//! `handlers`, which acts on the [`Switchboard`].

mod client;
mod discovery;
mod handlers;
mod judgement;
mod metrics;
mod route;
mod server;
pub mod socket;
mod status;
mod switchboard;

pub use self::client::{ControlClient, Error as ClientError};
pub use self::discovery::resolve_names;
pub use self::judgement::History;
pub use self::server::ControlServer;
pub use self::status::ProxyStatus;
pub use self::switchboard::{BoardSetup, ProxyOwner, ResetHook, Switchboard};
