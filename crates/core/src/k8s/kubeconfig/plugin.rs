//! Changes to a user's exec plugin, so that it works behind the proxy as it does without it.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::load::default_paths;
use super::model::{Cluster, User};
use super::write::connection_fields;

/// Carries the real cluster to a wrapped exec plugin. An argument would show a password in `ps`.
pub const CLUSTER_VARIABLE: &str = "KUBEFAULT_PLUGIN_CLUSTER";

impl User {
    /// Gives the exec plugin, if there is one, the `KUBECONFIG` that we were started with. It would
    /// otherwise inherit the client's, which has one context and leads to the proxy.
    pub fn pin_plugin_kubeconfig(&mut self) {
        if let Some(exec) = self.exec_mut()
            && let Ok(list) = std::env::join_paths(default_paths())
        {
            set_variable_unless_set(exec, "KUBECONFIG", &list.to_string_lossy());
        }
    }

    /// Whether there is an exec plugin that asks to be told about the cluster.
    pub fn plugin_wants_cluster(&self) -> bool {
        let exec = self.fields.expose().get("exec");
        exec.is_some_and(|exec| exec["provideClusterInfo"] == true)
    }

    /// Has `kubefault credential` run the exec plugin, if there is one, and show it the `real`
    /// cluster. A certificate that the plugin returns is given to the proxy in the folder `tell`.
    pub fn wrap_plugin(&mut self, executable: &Path, tell: Option<&Path>, real: &Cluster) {
        let Some(exec) = self.exec_mut() else {
            return;
        };
        let mut args = vec![json!("credential")];
        if let Some(hint) = exec.get("installHint").and_then(Value::as_str) {
            args.push(json!(format!("--hint={hint}")));
        }
        if let Some(folder) = tell {
            args.push(json!("--tell"));
            args.push(json!(folder.to_string_lossy()));
        }
        args.push(json!("--"));
        args.extend(exec.get("command").cloned());
        args.extend(list_at(exec, "args"));
        exec.insert("command".into(), json!(executable.to_string_lossy()));
        exec.insert("args".into(), args.into());

        let mut cluster = connection_fields(real);
        cluster["config"] = match &real.plugin_config {
            Some(config) => config.expose().clone(),
            None => Value::Null,
        };
        // If the user's kubeconfig is itself one of ours, it names the real cluster already.
        set_variable_unless_set(exec, CLUSTER_VARIABLE, &cluster.to_string());
    }

    fn exec_mut(&mut self) -> Option<&mut Map<String, Value>> {
        self.fields.expose_mut().get_mut("exec")?.as_object_mut()
    }
}

fn set_variable_unless_set(exec: &mut Map<String, Value>, name: &str, value: &str) {
    let mut env = list_at(exec, "env");
    if !env.iter().any(|entry| entry["name"] == name) {
        env.push(json!({"name": name, "value": value}));
    }
    exec.insert("env".into(), env.into());
}

fn list_at(exec: &Map<String, Value>, key: &str) -> Vec<Value> {
    match exec.get(key) {
        Some(Value::Array(items)) => items.clone(),
        _ => Vec::new(),
    }
}
