//! Reads one context, cluster or user. Each `folder` is that of the file that the entry is in.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};

use super::model::{ClientCertificate, Cluster, PLUGIN_EXTENSION, User};
use super::secret::Secret;
use super::url::Url;
use crate::base::file;
use crate::base::node::{Invalid, Node};
use crate::tls::CertificateFiles;

/// The size limit of a kubeconfig, and of each file that it names.
pub const LIMIT_MIB: u64 = 16;

/// What a context refers to. A name that is left out is empty.
pub struct ContextEntry {
    pub cluster: String,
    pub user: String,
    pub namespace: Option<String>,
}

pub fn read_context(node: &Node) -> Result<ContextEntry, Invalid> {
    Ok(ContextEntry {
        cluster: text_at(node, "cluster")?.unwrap_or_default(),
        user: text_at(node, "user")?.unwrap_or_default(),
        namespace: text_at(node, "namespace")?,
    })
}

pub fn read_cluster(node: &Node, folder: &Path) -> Result<Cluster, Invalid> {
    let Some(server) = url_at(node, "server", &["https", "http"])? else {
        return Err(node.invalid("this cluster has no `server`"));
    };
    let cluster = Cluster {
        server,
        ca: contents_at(node, "certificate-authority", folder)?,
        insecure: flag_at(node, "insecure-skip-tls-verify")?,
        tls_server_name: text_at(node, "tls-server-name")?,
        proxy: url_at(node, "proxy-url", &["http", "https", "socks5"])?,
        disable_compression: flag_at(node, "disable-compression")?,
        plugin_config: extension(node, PLUGIN_EXTENSION).map(Secret::new),
    };
    if cluster.insecure && cluster.ca.is_some() && cluster.server.is_tls() {
        return Err(node.invalid(
            "a certificate authority and insecure-skip-tls-verify are both given; keep one",
        ));
    }
    Ok(cluster)
}

pub fn read_user(node: &Node, folder: &Path) -> Result<User, Invalid> {
    let certificate = read_certificate(node, folder)?;
    if text_at(node, "token")?.is_some() && text_at(node, "username")?.is_some() {
        return Err(node.invalid("this user has both a token and a username; keep one"));
    }
    let mut fields = present_fields(node);
    fields
        .retain(|key, _| !key.starts_with("client-certificate") && !key.starts_with("client-key"));
    if let Some(path) = text_at(node, "tokenFile")? {
        fields.insert("tokenFile".into(), absolute(folder, &path));
    }
    if let Some(exec) = node.get("exec")
        && exec.value.is_object()
    {
        fields.insert("exec".into(), read_exec(&exec, folder)?);
    }
    Ok(User {
        certificate,
        fields: Secret::new(fields),
    })
}

/// The text under `key`. As in Go, an empty string is the same as none.
pub fn text_at(node: &Node, key: &str) -> Result<Option<String>, Invalid> {
    let text = node.optional(key, Node::text)?;
    Ok(text.filter(|text| !text.is_empty()))
}

/// The contents of the extension called `name`.
pub fn extension(node: &Node, name: &str) -> Option<Value> {
    let items = node.get("extensions")?.items();
    let item = items.iter().find(|item| item.value["name"] == name)?;
    Some(item.value["extension"].clone())
}

fn read_certificate(node: &Node, folder: &Path) -> Result<Option<ClientCertificate>, Invalid> {
    let chain = contents_at(node, "client-certificate", folder)?;
    let key = contents_at(node, "client-key", folder)?;
    let Some(chain) = chain else {
        return Ok(None);
    };
    let Some(key) = key else {
        return Err(
            node.invalid("this user has a client certificate but no client-key or client-key-data")
        );
    };
    Ok(Some(ClientCertificate {
        chain,
        key: Secret::new(key),
        files: certificate_files(node, folder)?,
    }))
}

/// The files of the certificate and the key, if both can be read again, as a pipe cannot.
fn certificate_files(node: &Node, folder: &Path) -> Result<Option<CertificateFiles>, Invalid> {
    let Some(chain) = text_at(node, "client-certificate")? else {
        return Ok(None);
    };
    let Some(key) = text_at(node, "client-key")? else {
        return Ok(None);
    };
    let chain = folder.join(chain);
    let key = folder.join(key);
    if !chain.is_file() || !key.is_file() {
        return Ok(None);
    }
    Ok(Some(CertificateFiles { chain, key }))
}

fn read_exec(node: &Node, folder: &Path) -> Result<Value, Invalid> {
    let Some(command) = text_at(node, "command")? else {
        return Err(node.invalid("this exec plugin has no `command`"));
    };
    let mut fields = present_fields(node);
    // A bare name is looked up in PATH, and anything else is relative to the kubeconfig.
    if command.contains('/') {
        fields.insert("command".into(), absolute(folder, &command));
    }
    // It may have been written `yes`, which not every client reads as true.
    if let Some(wanted) = node.optional("provideClusterInfo", Node::flag)? {
        fields.insert("provideClusterInfo".into(), wanted.into());
    }
    Ok(fields.into())
}

/// The fields of a map, without those that are null.
fn present_fields(node: &Node) -> Map<String, Value> {
    let mut fields = node.value.as_object().cloned().unwrap_or_default();
    fields.retain(|_, value| !value.is_null());
    fields
}

/// The contents of the file named under `key`, or the base64 data under `KEY-data`.
fn contents_at(node: &Node, key: &str, folder: &Path) -> Result<Option<Vec<u8>>, Invalid> {
    let data_key = format!("{key}-data");
    match (text_at(node, key)?, text_at(node, &data_key)?) {
        (None, None) => Ok(None),
        (Some(_), Some(_)) => {
            Err(node.invalid(format!("{key} and {data_key} are both given; keep one")))
        }
        (Some(path), None) => node.optional(key, |place| {
            file::read(&folder.join(path), LIMIT_MIB)
                .map_err(|cause| place.invalid(cause.to_string()))
        }),
        (None, Some(data)) => node.optional(&data_key, |place| {
            let data: String = data.split_whitespace().collect();
            BASE64_STANDARD
                .decode(data)
                .map_err(|_| place.invalid(format!("{data_key} is not base64")))
        }),
    }
}

fn url_at(node: &Node, key: &str, schemes: &[&str]) -> Result<Option<Url>, Invalid> {
    if text_at(node, key)?.is_none() {
        return Ok(None);
    }
    node.optional(key, |place| {
        place.parse(|text| Url::parse(text, "http", schemes))
    })
}

fn flag_at(node: &Node, key: &str) -> Result<bool, Invalid> {
    Ok(node.optional(key, Node::flag)?.unwrap_or(false))
}

fn absolute(folder: &Path, path: &str) -> Value {
    folder.join(path).to_string_lossy().into()
}
