//! The control API: HTTP on a Unix socket, so that tests in any language can steer a proxy.

pub mod client;
mod metrics;
mod routes;
mod server;
mod status;
mod switchboard;

pub use self::server::Server;
pub use self::status::ProxyStatus;
pub use self::switchboard::Switchboard;

/// The socket's name in a proxy's directory.
pub const SOCKET: &str = "control.sock";
