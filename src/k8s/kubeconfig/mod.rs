//! Kubeconfigs: read as kubectl reads them, written as plainly as can be.

mod load;
mod secret;
mod url;
mod write;

use std::path::PathBuf;

use serde_json::{Map, Value};

pub use self::load::{Error, load};
pub use self::url::{Url, host_port};
pub use self::write::{CLUSTER_VARIABLE, MARK};

/// Where a pod finds its service account.
const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// One context, with every file that it names read in.
#[derive(Clone)]
pub struct Kubeconfig {
    pub context: String,
    pub cluster_name: String,
    pub user_name: String,
    pub namespace: Option<String>,
    pub cluster: Cluster,
    pub user: User,
    /// The files it came from, which must never be written.
    pub sources: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct Cluster {
    pub server: Url,
    /// PEM. With none, the system's roots are trusted.
    pub ca: Option<Vec<u8>>,
    pub insecure: bool,
    pub tls_server_name: Option<String>,
    pub proxy: Option<Url>,
    pub disable_compression: bool,
    /// The extension that exec plugins receive as their `config`.
    pub plugin_config: Option<Value>,
}

#[derive(Clone, Default)]
pub struct User {
    /// A certificate chain and its key, as PEM.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    /// Every other field, known or not, with its paths made absolute.
    pub fields: Map<String, Value>,
}

impl Kubeconfig {
    /// A server with no user, for `--upstream` alone.
    pub fn anonymous(server: Url) -> Self {
        let name = || "kubefault".to_owned();
        Self {
            context: name(),
            cluster_name: name(),
            user_name: name(),
            namespace: None,
            cluster: Cluster::at(server),
            user: User::default(),
            sources: Vec::new(),
        }
    }
}

impl Cluster {
    pub fn at(server: Url) -> Self {
        Self {
            server,
            ca: None,
            insecure: false,
            tls_server_name: None,
            proxy: None,
            disable_compression: false,
            plugin_config: None,
        }
    }

    /// The name that the server's certificate must bear.
    pub fn server_name(&self) -> &str {
        self.tls_server_name.as_deref().unwrap_or(&self.server.host)
    }
}

impl User {
    pub fn service_account() -> Self {
        let fields = Map::from_iter([(
            "tokenFile".into(),
            format!("{SERVICE_ACCOUNT}/token").into(),
        )]);
        Self {
            identity: None,
            fields,
        }
    }
}
