//! The control API: HTTP on a Unix socket, so that tests in any language can steer a proxy.
//!
//! A [`Client`] asks for a `route`. The [`Server`] gives it to one of the `handlers`, which acts on
//! the [`Switchboard`].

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

pub use self::client::{Client, Error as ClientError};
pub use self::discovery::resolve_names;
pub use self::judgement::History;
pub use self::server::Server;
pub use self::status::ProxyStatus;
pub use self::switchboard::{BoardSetup, Switchboard};
