//! Writes one context as one file.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};

use super::entries::{LIMIT_MIB, extension};
use super::model::{Cluster, Kubeconfig, PLUGIN_EXTENSION, User};
use crate::base::file;
use crate::base::node::Node;
use crate::base::yaml::{self, Dialect, Document};

/// A kubeconfig of ours is marked twice. The first line is for people and for earlier releases. The
/// extension, on the cluster, survives `kubectl config`, which drops comments.
const MARK_LINE: &str = "# Written by kubefault.\n";
const MARK_EXTENSION: &str = "kubefault";

impl Kubeconfig {
    pub fn to_yaml(&self) -> String {
        let user_name = if self.user_name.is_empty() {
            "anonymous"
        } else {
            &self.user_name
        };
        let mut context = json!({"cluster": self.cluster_name, "user": user_name});
        if let Some(namespace) = &self.namespace {
            context["namespace"] = json!(namespace);
        }
        let document = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": self.context,
            "clusters": [{"name": self.cluster_name, "cluster": cluster_entry(&self.cluster)}],
            "contexts": [{"name": self.context, "context": context}],
            "users": [{"name": user_name, "user": user_entry(&self.user)}],
        });
        format!("{MARK_LINE}{}", yaml::to_string(&document))
    }
}

/// Whether `path` holds anything but a kubeconfig of ours, and so is not ours to replace or remove.
pub fn is_foreign(path: &Path) -> bool {
    let is_empty = path.metadata().is_ok_and(|found| found.len() == 0);
    if is_empty || file::is_stream(path) || !path.exists() {
        return false;
    }
    let Ok(bytes) = file::read(path, LIMIT_MIB) else {
        return true;
    };
    let Ok(document) = Document::parse("", &bytes, Dialect::Kubectl) else {
        return true;
    };
    let has_mark_line = bytes.starts_with(MARK_LINE.as_bytes());
    !holds_only_ours(&document.root(), has_mark_line)
}

/// A file into which ours was merged, or which somebody has added to, bears the mark too, but has
/// other clusters or users beside it.
fn holds_only_ours(root: &Node, has_mark_line: bool) -> bool {
    let list = |key| root.get(key).map(|list| list.items()).unwrap_or_default();
    let clusters = list("clusters");
    let [only] = clusters.as_slice() else {
        return false;
    };
    let mark = only
        .get("cluster")
        .and_then(|cluster| extension(&cluster, MARK_EXTENSION));
    (has_mark_line || mark.is_some()) && list("users").len() <= 1
}

/// The fields that say how to reach a cluster, which kubeconfigs and exec plugins name alike.
pub fn connection_fields(cluster: &Cluster) -> Value {
    let mut fields = json!({"server": cluster.server.to_string()});
    if let Some(pem) = &cluster.ca {
        fields["certificate-authority-data"] = encoded(pem);
    }
    if cluster.insecure {
        fields["insecure-skip-tls-verify"] = json!(true);
    }
    if let Some(name) = &cluster.tls_server_name {
        fields["tls-server-name"] = json!(name);
    }
    if let Some(proxy) = &cluster.proxy {
        fields["proxy-url"] = json!(proxy.with_credentials().expose());
    }
    if cluster.disable_compression {
        fields["disable-compression"] = json!(true);
    }
    fields
}

fn cluster_entry(cluster: &Cluster) -> Value {
    let mut fields = connection_fields(cluster);
    let mut extensions =
        vec![json!({"name": MARK_EXTENSION, "extension": {"written-by": "kubefault"}})];
    if let Some(config) = &cluster.plugin_config {
        extensions.push(json!({"name": PLUGIN_EXTENSION, "extension": config.expose()}));
    }
    fields["extensions"] = extensions.into();
    fields
}

fn user_entry(user: &User) -> Map<String, Value> {
    let mut fields = user.fields.expose().clone();
    let Some(certificate) = &user.certificate else {
        return fields;
    };
    if let Some(files) = &certificate.files {
        fields.insert(
            "client-certificate".into(),
            json!(files.chain.to_string_lossy()),
        );
        fields.insert("client-key".into(), json!(files.key.to_string_lossy()));
    } else {
        fields.insert(
            "client-certificate-data".into(),
            encoded(&certificate.chain),
        );
        fields.insert("client-key-data".into(), encoded(certificate.key.expose()));
    }
    fields
}

fn encoded(bytes: &[u8]) -> Value {
    BASE64_STANDARD.encode(bytes).into()
}
