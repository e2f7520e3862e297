//! Writes one context as one self-contained file.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};

use super::{Cluster, Kubeconfig, User};
use crate::base::yaml;

/// The first line of every kubeconfig we write, which makes it ours to overwrite.
pub const MARK: &str = "# Written by kubefault.\n";
/// Carries the real cluster to a wrapped exec plugin; arguments would show a password in `ps`.
pub const CLUSTER_VARIABLE: &str = "KUBEFAULT_PLUGIN_CLUSTER";

impl Kubeconfig {
    pub fn to_yaml(&self) -> String {
        let mut user = self.user.fields.clone();
        if let Some((chain, key)) = &self.user.identity {
            user.insert(
                "client-certificate-data".into(),
                BASE64_STANDARD.encode(chain).into(),
            );
            user.insert("client-key-data".into(), BASE64_STANDARD.encode(key).into());
        }
        let mut cluster = self.cluster.fields();
        if let Some(config) = &self.cluster.plugin_config {
            let extension =
                json!({"name": "client.authentication.k8s.io/exec", "extension": config});
            cluster.insert("extensions".into(), json!([extension]));
        }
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
            "clusters": [{"name": self.cluster_name, "cluster": cluster}],
            "contexts": [{"name": self.context, "context": context}],
            "users": [{"name": user_name, "user": user}],
        });
        format!("{MARK}{}", yaml::to_string(&document))
    }
}

impl Cluster {
    fn fields(&self) -> Map<String, Value> {
        let fields = [
            ("server", Some(json!(self.server.to_string()))),
            (
                "certificate-authority-data",
                self.ca
                    .as_ref()
                    .map(|pem| json!(BASE64_STANDARD.encode(pem))),
            ),
            (
                "insecure-skip-tls-verify",
                self.insecure.then_some(json!(true)),
            ),
            (
                "tls-server-name",
                self.tls_server_name.as_ref().map(|name| json!(name)),
            ),
            (
                "proxy-url",
                self.proxy
                    .as_ref()
                    .map(|url| json!(url.with_credentials_shown())),
            ),
            (
                "disable-compression",
                self.disable_compression.then_some(json!(true)),
            ),
        ];
        fields
            .into_iter()
            .filter_map(|(key, value)| Some((key.into(), value?)))
            .collect()
    }
}

impl User {
    /// Has the exec plugin, if there is one, run by `wrapper`, which shows it the `real` cluster.
    pub fn wrap_plugin(&mut self, wrapper: &[&str], real: &Cluster) {
        let Some(Value::Object(exec)) = self.fields.get_mut("exec") else {
            return;
        };
        let list = |key| {
            exec.get(key)
                .and_then(Value::as_array)
                .cloned()
                .unwrap_or_default()
        };
        let mut args: Vec<Value> = wrapper[1..].iter().map(|word| json!(word)).collect();
        if let Some(hint) = exec.get("installHint").and_then(Value::as_str) {
            args.insert(1, json!(format!("--hint={hint}")));
        }
        args.extend(exec.get("command").cloned().into_iter().chain(list("args")));
        let mut cluster = real.fields();
        cluster.insert("config".into(), real.plugin_config.clone().into());
        let mut env = list("env");
        // A kubeconfig of ours already names the real cluster.
        if !env.iter().any(|entry| entry["name"] == CLUSTER_VARIABLE) {
            env.push(json!({"name": CLUSTER_VARIABLE, "value": json!(cluster).to_string()}));
        }
        exec.extend([
            ("command".into(), json!(wrapper[0])),
            ("args".into(), json!(args)),
            ("env".into(), json!(env)),
        ]);
    }
}
