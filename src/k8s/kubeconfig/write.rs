//! Writes one context as one file.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};

use super::model::{Cluster, Kubeconfig, PLUGIN_EXTENSION, User};
use crate::base::yaml;

/// The first line of every kubeconfig we write, which makes it ours to overwrite.
pub const MARK: &str = "# Written by kubefault.\n";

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
        format!("{MARK}{}", yaml::to_string(&document))
    }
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
    if let Some(config) = &cluster.plugin_config {
        fields["extensions"] = json!([{"name": PLUGIN_EXTENSION, "extension": config.expose()}]);
    }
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
