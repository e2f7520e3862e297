//! Why a proxy could not start.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use crate::base::file;
use crate::k8s::kubeconfig;
use crate::profile;
use crate::proxy::UpstreamError;
use crate::tls;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Kubeconfig(#[from] kubeconfig::Error),
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(transparent)]
    Profile(#[from] profile::Error),
    #[error(transparent)]
    Tls(#[from] tls::Error),
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
    /// A flag, and what is wrong with its value.
    #[error("{0}: {1}")]
    Address(&'static str, String),
    #[error("cannot listen on {0}: {1}{hint}", hint = listen_hint(.1))]
    Listen(String, #[source] io::Error),
    #[error(
        "the upstream {0} is this proxy's own address; use the cluster's kubeconfig, not one that kubefault wrote"
    )]
    Loop(String),
    #[error(
        "the proxy-url has a password, which anyone who can reach {0} could use; listen on a loopback address"
    )]
    PasswordExposed(SocketAddr),
    #[error("--envtest must see requests to tell where a suite's start-up ends; leave out --mode")]
    EnvtestInPassthrough,
    #[error("a proxy is already running in {0}; `kubefault stop` it, or give another --dir")]
    AlreadyRunning(PathBuf),
    #[error("cannot open the control socket in {0}: {1}")]
    ControlSocket(PathBuf, #[source] io::Error),
    #[error("cannot start the proxy: {0}")]
    System(#[from] io::Error),
}

fn listen_hint(cause: &io::Error) -> &'static str {
    if cause.kind() == io::ErrorKind::AddrInUse {
        "; choose another address"
    } else {
        ""
    }
}
