//! One context of a kubeconfig, with its cluster and its user.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::secret::Secret;
use super::url::Url;
use crate::tls::{CertificateFiles, PemPair};

/// Where a pod finds its service account.
pub const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// The name of the cluster's extension that exec plugins receive as their `config`.
pub const PLUGIN_EXTENSION: &str = "client.authentication.k8s.io/exec";

/// One context, with the certificates and keys that it names read in.
#[derive(Clone, Debug)]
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

#[derive(Clone, Debug)]
pub struct Cluster {
    pub server: Url,
    /// The certificate authority, as PEM. With none, the system's roots are trusted.
    pub ca: Option<Vec<u8>>,
    pub insecure: bool,
    pub tls_server_name: Option<String>,
    pub proxy: Option<Url>,
    pub disable_compression: bool,
    /// The contents of its [`PLUGIN_EXTENSION`].
    pub plugin_config: Option<Secret<Value>>,
}

#[derive(Clone, Debug, Default)]
pub struct User {
    pub certificate: Option<ClientCertificate>,
    /// Every other field, known or not, with its paths made absolute.
    pub(super) fields: Secret<Map<String, Value>>,
}

/// A certificate chain and its key, as PEM.
#[derive(Clone, Debug)]
pub struct ClientCertificate {
    pub chain: Vec<u8>,
    pub key: Secret<Vec<u8>>,
    /// Where the two were read, if both are files. Go clients read such files again, so that they
    /// can be renewed, and a written kubeconfig goes on naming them.
    pub files: Option<CertificateFiles>,
}

impl Kubeconfig {
    /// A server with no user, for `--upstream` alone.
    pub fn anonymous(server: Url) -> Self {
        Self {
            context: "kubefault".into(),
            cluster_name: "kubefault".into(),
            user_name: "kubefault".into(),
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
    /// The service account of whichever pod reads the kubeconfig.
    pub fn service_account() -> Self {
        Self::with_field("tokenFile", &format!("{SERVICE_ACCOUNT}/token"))
    }

    pub fn with_certificate(pair: PemPair) -> Self {
        let certificate = ClientCertificate {
            chain: pair.chain,
            key: Secret::new(pair.key),
            files: None,
        };
        Self {
            certificate: Some(certificate),
            ..Self::default()
        }
    }

    pub fn with_token(token: &str) -> Self {
        Self::with_field("token", token)
    }

    /// Has the certificate written as data, for a kubeconfig that will be used away from its files.
    pub fn inline_certificate(&mut self) {
        if let Some(certificate) = &mut self.certificate {
            certificate.files = None;
        }
    }

    fn with_field(key: &str, value: &str) -> Self {
        let mut user = Self::default();
        user.fields.expose_mut().insert(key.into(), value.into());
        user
    }
}
