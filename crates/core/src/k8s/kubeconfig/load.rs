//! Finds and merges kubeconfig files by kubectl's rules.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use super::entries::{LIMIT_MIB, read_cluster, read_context, read_user, text_at};
use super::model::{Kubeconfig, SERVICE_ACCOUNT, User};
use super::url::Url;
use crate::base::node::{Invalid, Node};
use crate::base::yaml::{self, Dialect, Document};
use crate::base::{file, text};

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

/// Loads `context`, or else the current one, from `explicit`, or else from the usual places: the
/// files in `KUBECONFIG`, `~/.kube/config`, and a pod's service account.
pub fn load(explicit: Option<&Path>, context: Option<&str>) -> Result<Kubeconfig, Error> {
    let candidates = match explicit {
        Some(path) => vec![path.to_owned()],
        None => default_paths(),
    };
    let mut paths = candidates.clone();
    if explicit.is_none() {
        paths.retain(|path| path.exists());
    }
    let files = Files::read(&paths)?;
    let context = match context {
        None | Some("") => files.current_context()?,
        Some(name) => Some(name.to_owned()),
    };
    if context.is_none()
        && let Some(server) = in_cluster_server()
    {
        return in_cluster(server);
    }
    if paths.is_empty() {
        return Err(Error::NotFound(listed(&candidates)));
    }
    match context {
        Some(context) => files.resolve(&context),
        None => Err(Error::NoCurrentContext(listed(&paths))),
    }
}

/// Loads `context` from exactly these files.
pub fn load_from(paths: &[PathBuf], context: &str) -> Result<Kubeconfig, Error> {
    Files::read(paths)?.resolve(context)
}

/// The files that kubectl reads when it is given no `--kubeconfig`.
pub fn default_paths() -> Vec<PathBuf> {
    if let Some(list) = env::var_os("KUBECONFIG")
        && !list.is_empty()
    {
        return env::split_paths(&list).collect();
    }
    match env::home_dir() {
        Some(home) => vec![home.join(".kube/config")],
        None => Vec::new(),
    }
}

/// Several kubeconfigs read as one. The first file to set something wins.
struct Files(Vec<SourceFile>);

struct SourceFile {
    path: PathBuf,
    document: Document,
}

impl Files {
    fn read(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut files = Vec::new();
        for path in paths {
            let bytes = file::read(path, LIMIT_MIB)?;
            let origin = path.display().to_string();
            files.push(SourceFile {
                path: path.clone(),
                document: Document::parse(&origin, &bytes, Dialect::Kubectl)?,
            });
        }
        Ok(Self(files))
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.0.iter().map(|file| file.path.clone()).collect()
    }

    fn current_context(&self) -> Result<Option<String>, Error> {
        for file in &self.0 {
            let name = file
                .document
                .read(|root| text_at(&root, "current-context"))?;
            if name.is_some() {
                return Ok(name);
            }
        }
        Ok(None)
    }

    fn resolve(&self, context: &str) -> Result<Kubeconfig, Error> {
        let names = self.entry("context", context, |node, _| read_context(node))?;
        let cluster = self.entry("cluster", &names.cluster, read_cluster)?;
        let user = match self.entry("user", &names.user, read_user) {
            // kubectl goes on anonymously.
            Err(Error::Missing { .. }) => User::default(),
            result => result?,
        };
        Ok(Kubeconfig {
            context: context.into(),
            cluster_name: names.cluster,
            user_name: names.user,
            namespace: names.namespace,
            cluster,
            user,
            sources: self.paths(),
        })
    }

    /// Reads the context, cluster or user called `name` from the first file that has one. `read` is
    /// also given that file's folder, against which paths are resolved.
    fn entry<T>(
        &self,
        kind: &'static str,
        name: &str,
        read: impl Fn(&Node, &Path) -> Result<T, Invalid>,
    ) -> Result<T, Error> {
        let mut other_names = Vec::new();
        for file in &self.0 {
            let found = file.document.read(|root| {
                let Some(item) = find_item(&root, kind, name, &mut other_names)? else {
                    return Ok(None);
                };
                let body = item.get(kind).unwrap_or(Node::root(&Value::Null));
                read(&body, &file.folder()).map(Some)
            })?;
            if let Some(found) = found {
                return Ok(found);
            }
        }
        Err(Error::Missing {
            kind,
            name: name.into(),
            files: listed(&self.paths()),
            hint: text::suggestion(name, other_names.iter().map(String::as_str)),
        })
    }
}

impl SourceFile {
    fn folder(&self) -> PathBuf {
        let mut path = std::path::absolute(&self.path).unwrap_or_default();
        path.pop();
        path
    }
}

/// Finds `name` in the list of `kind`s, and adds the names that it passes over to `other_names`.
fn find_item<'a>(
    root: &Node<'a>,
    kind: &str,
    name: &str,
    other_names: &mut Vec<String>,
) -> Result<Option<Node<'a>>, Invalid> {
    let Some(list) = root.get(&format!("{kind}s")) else {
        return Ok(None);
    };
    for item in list.items() {
        let item_name = text_at(&item, "name")?.unwrap_or_default();
        if item_name == name {
            return Ok(Some(item));
        }
        other_names.push(item_name);
    }
    Ok(None)
}

fn in_cluster_server() -> Option<Url> {
    let host = env::var("KUBERNETES_SERVICE_HOST").ok()?;
    let port = env::var("KUBERNETES_SERVICE_PORT").ok()?.parse().ok()?;
    if host.is_empty() || !Path::new(SERVICE_ACCOUNT).join("token").exists() {
        return None;
    }
    Some(Url::new("https", &host, port))
}

fn in_cluster(server: Url) -> Result<Kubeconfig, Error> {
    let folder = Path::new(SERVICE_ACCOUNT);
    let mut config = Kubeconfig::anonymous(server);
    config.cluster.ca = Some(file::read(&folder.join("ca.crt"), LIMIT_MIB)?);
    config.user = User::service_account();
    if let Ok(namespace) = fs::read_to_string(folder.join("namespace")) {
        config.namespace = Some(namespace.trim().into());
    }
    Ok(config)
}

fn listed(paths: &[PathBuf]) -> String {
    let shown: Vec<_> = paths
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    shown.join(", ")
}
