//! Finds and merges kubeconfig files by kubectl's rules.

use std::env;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::{Cluster, Kubeconfig, SERVICE_ACCOUNT, Url, User};
use crate::base::node::{Invalid, Node};
use crate::base::yaml::{self, Dialect, Document};
use crate::base::{file, text};

const LIMIT_MIB: u64 = 16;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(transparent)]
    Invalid(#[from] yaml::Error),
    #[error("no kubeconfig found at {0}; give --kubeconfig FILE or --upstream HOST:PORT")]
    NotFound(String),
    #[error("{0} has no current-context; give --context NAME")]
    NoCurrentContext(String),
    #[error("{kind} `{name}` is not in {files}; {hint}")]
    Missing {
        kind: &'static str,
        name: String,
        files: String,
        hint: String,
    },
}

pub fn load(explicit: Option<&Path>, context: Option<&str>) -> Result<Kubeconfig, Error> {
    let candidates = match (
        explicit,
        env::var_os("KUBECONFIG").filter(|list| !list.is_empty()),
    ) {
        (Some(path), _) => vec![path.into()],
        (None, Some(list)) => env::split_paths(&list).collect(),
        (None, None) => env::home_dir()
            .map(|home| home.join(".kube/config"))
            .into_iter()
            .collect(),
    };
    let mut files = Files(Vec::new());
    for path in candidates
        .iter()
        .filter(|path| explicit.is_some() || path.exists())
    {
        let bytes = file::read(path, LIMIT_MIB)?;
        files.0.push((
            path.clone(),
            Document::parse(&path.display().to_string(), &bytes, Dialect::Kubectl)?,
        ));
    }
    let context = match context.filter(|name| !name.is_empty()) {
        Some(name) => Some(name.to_owned()),
        None => files.current_context()?,
    };
    match (context, in_cluster_server()) {
        (None, Some(server)) => in_cluster(server),
        _ if files.0.is_empty() => Err(Error::NotFound(listed(&candidates))),
        (None, None) => Err(Error::NoCurrentContext(listed(files.paths()))),
        (Some(context), _) => files.resolve(context),
    }
}

struct Files(Vec<(PathBuf, Document)>);

impl Files {
    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().map(|file| &file.0)
    }

    fn current_context(&self) -> Result<Option<String>, Error> {
        let read = |(_, document): &(_, Document)| {
            document
                .read(|root| string(&root, "current-context"))
                .transpose()
        };
        Ok(self.0.iter().find_map(read).transpose()?)
    }

    fn resolve(&self, context: String) -> Result<Kubeconfig, Error> {
        let names = |node: &Node, _: &Path| {
            Ok((
                string(node, "cluster")?,
                string(node, "user")?,
                string(node, "namespace")?,
            ))
        };
        let (cluster_name, user_name, namespace) = self.entry("context", &context, names)?;
        let (cluster_name, user_name) = (
            cluster_name.unwrap_or_default(),
            user_name.unwrap_or_default(),
        );
        let cluster = self.entry("cluster", &cluster_name, read_cluster)?;
        let user = match self.entry("user", &user_name, read_user) {
            // kubectl goes on anonymously.
            Err(Error::Missing { .. }) => User::default(),
            user => user?,
        };
        let sources = self.paths().cloned().collect();
        Ok(Kubeconfig {
            context,
            cluster_name,
            user_name,
            namespace,
            cluster,
            user,
            sources,
        })
    }

    /// Reads the entry from the first file that has one by this name.
    fn entry<T>(
        &self,
        kind: &'static str,
        name: &str,
        read: impl Fn(&Node, &Path) -> Result<T, Invalid>,
    ) -> Result<T, Error> {
        let mut others = Vec::new();
        for (path, document) in &self.0 {
            let folder = std::path::absolute(path)
                .ok()
                .and_then(|path| Some(path.parent()?.to_owned()));
            let found = document.read(|root| {
                for item in root.get(&format!("{kind}s")).iter().flat_map(Node::items) {
                    match string(&item, "name")?.unwrap_or_default() {
                        other if other != name => others.push(other),
                        _ => {
                            let body = item.get(kind).unwrap_or(Node::root(&Value::Null));
                            return read(&body, &folder.unwrap_or_default()).map(Some);
                        }
                    }
                }
                Ok(None)
            })?;
            if let Some(found) = found {
                return Ok(found);
            }
        }
        let hint = text::suggestion(name, others.iter().map(String::as_str));
        Err(Error::Missing {
            kind,
            name: name.into(),
            files: listed(self.paths()),
            hint,
        })
    }
}

fn read_cluster(node: &Node, folder: &Path) -> Result<Cluster, Invalid> {
    let url = |key, schemes: &[&str]| match string(node, key)? {
        Some(_) => node.optional(key, |value| {
            value.parse(|text| Url::parse(text, "http", schemes))
        }),
        None => Ok(None),
    };
    let plugin_config = node
        .get("extensions")
        .iter()
        .flat_map(Node::items)
        .find_map(|item| {
            let for_plugins = item.value["name"] == "client.authentication.k8s.io/exec";
            for_plugins.then(|| item.value["extension"].clone())
        });
    let cluster = Cluster {
        server: url("server", &["https", "http"])?
            .ok_or_else(|| node.invalid("this cluster has no `server`"))?,
        ca: inlined(node, "certificate-authority", folder)?,
        insecure: node
            .optional("insecure-skip-tls-verify", Node::flag)?
            .unwrap_or(false),
        tls_server_name: string(node, "tls-server-name")?,
        proxy: url("proxy-url", &["http", "https", "socks5"])?,
        disable_compression: node
            .optional("disable-compression", Node::flag)?
            .unwrap_or(false),
        plugin_config,
    };
    if cluster.insecure && cluster.ca.is_some() && cluster.server.is_tls() {
        return Err(node.invalid(
            "a certificate authority and insecure-skip-tls-verify are both given; keep one",
        ));
    }
    Ok(cluster)
}

fn read_user(node: &Node, folder: &Path) -> Result<User, Invalid> {
    let identity = match (
        inlined(node, "client-certificate", folder)?,
        inlined(node, "client-key", folder)?,
    ) {
        (Some(_), None) => {
            return Err(node.invalid(
                "this user has a client certificate but no client-key or client-key-data",
            ));
        }
        (chain, key) => chain.zip(key),
    };
    if string(node, "token")?.is_some() && string(node, "username")?.is_some() {
        return Err(node.invalid("this user has both a token and a username; keep one"));
    }
    let mut fields = node.value.as_object().cloned().unwrap_or_default();
    fields.retain(|key, value| {
        !value.is_null() && !key.starts_with("client-certificate") && !key.starts_with("client-key")
    });
    let absolute = |path: String| Value::from(folder.join(path).to_string_lossy());
    if let Some(path) = string(node, "tokenFile")? {
        fields.insert("tokenFile".into(), absolute(path));
    }
    if let (Some(exec), Some(Value::Object(written))) = (node.get("exec"), fields.get_mut("exec")) {
        let command = string(&exec, "command")?
            .ok_or_else(|| exec.invalid("this exec plugin has no `command`"))?;
        if command.contains('/') {
            written.insert("command".into(), absolute(command));
        }
        if let Some(wanted) = exec.optional("provideClusterInfo", Node::flag)? {
            written.insert("provideClusterInfo".into(), wanted.into());
        }
        written.retain(|_, value| !value.is_null());
    }
    Ok(User { identity, fields })
}

/// The contents of the file under `key`, or of its base64 twin.
fn inlined(node: &Node, key: &str, folder: &Path) -> Result<Option<Vec<u8>>, Invalid> {
    let data_key = format!("{key}-data");
    match (string(node, key)?, string(node, &data_key)?) {
        (None, None) => Ok(None),
        (Some(_), Some(_)) => {
            Err(node.invalid(format!("{key} and {data_key} are both given; keep one")))
        }
        (Some(path), None) => node.optional(key, |at| {
            file::read(&folder.join(path), LIMIT_MIB).map_err(|e| at.invalid(e.to_string()))
        }),
        (None, Some(data)) => node.optional(&data_key, |at| {
            let data: String = data.split_whitespace().collect();
            BASE64_STANDARD
                .decode(data)
                .map_err(|_| at.invalid(format!("{data_key} is not base64")))
        }),
    }
}

/// Go does not tell an empty string from an absent one.
fn string(node: &Node, key: &str) -> Result<Option<String>, Invalid> {
    Ok(node
        .optional(key, Node::text)?
        .filter(|text| !text.is_empty()))
}

fn in_cluster_server() -> Option<Url> {
    let host = env::var("KUBERNETES_SERVICE_HOST")
        .ok()
        .filter(|host| !host.is_empty())?;
    let port = env::var("KUBERNETES_SERVICE_PORT").ok()?.parse().ok()?;
    Path::new(SERVICE_ACCOUNT)
        .join("token")
        .exists()
        .then(|| Url::new("https", &host, port))
}

fn in_cluster(server: Url) -> Result<Kubeconfig, Error> {
    let folder = Path::new(SERVICE_ACCOUNT);
    let mut config = Kubeconfig::anonymous(server);
    config.cluster.ca = Some(file::read(&folder.join("ca.crt"), LIMIT_MIB)?);
    config.namespace = std::fs::read_to_string(folder.join("namespace"))
        .ok()
        .map(|name| name.trim().into());
    config.user = User::service_account();
    Ok(config)
}

fn listed<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    paths
        .into_iter()
        .map(|path| path.display().to_string())
        .collect::<Vec<_>>()
        .join(", ")
}
