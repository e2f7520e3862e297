//! The objects by which a workload that a command stands for shows in the cluster.
//!
//! Kubernetes would name its pods at random, and a request for one would then differ from sandbox to sandbox. So the
//! pods are made first, under fixed names, and the workload adopts them.

use serde_json::{Value, json};

use crate::cluster::{name_of, namespace_of};

/// A Deployment takes any value for this, as long as its ReplicaSet's template is otherwise its own.
const TEMPLATE_HASH: &str = "kubefault";

pub struct WorkloadObjects {
    pub pods: Vec<Value>,
    /// In the order in which to create them, once the pods run.
    pub owners: Vec<Value>,
}

pub fn objects(workload: &Value, replicas: u16) -> WorkloadObjects {
    let mut workload = workload.clone();
    let mut template = workload["spec"]["template"].clone();
    let mut prefix = name_of(&workload).to_owned();
    let mut owners = Vec::new();
    if workload["kind"] != "DaemonSet" {
        workload["spec"]["replicas"] = replicas.into();
    }
    if workload["kind"] == "Deployment" {
        prefix = format!("{prefix}-{TEMPLATE_HASH}");
        let hash = json!({"pod-template-hash": TEMPLATE_HASH});
        let mut selector = workload["spec"]["selector"].clone();
        json_patch::merge(&mut selector, &json!({"matchLabels": hash}));
        json_patch::merge(&mut template, &json!({"metadata": {"labels": hash}}));
        owners.push(json!({
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "metadata": {"name": prefix, "namespace": namespace_of(&workload), "labels": template["metadata"]["labels"]},
            "spec": {"replicas": replicas, "selector": selector, "template": template},
        }));
    } else {
        // Otherwise it would replace the pods, which lack the label of its revision.
        workload["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    }
    let pod = |number: u16| {
        let mut pod = template.clone();
        let metadata =
            json!({"name": format!("{prefix}-{number}"), "namespace": namespace_of(&workload)});
        let head = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata});
        json_patch::merge(&mut pod, &head);
        pod
    };
    let pods = (0..replicas).map(pod).collect();
    owners.push(workload);
    WorkloadObjects { pods, owners }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deployments_pods_have_fixed_names_and_match_its_replica_set() {
        let labels = json!({"app": "a"});
        let deployment = json!({
            "kind": "Deployment",
            "metadata": {"name": "a", "namespace": "system"},
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {}}},
        });
        let WorkloadObjects { pods, owners } = objects(&deployment, 2);
        let names: Vec<&str> = pods.iter().chain(&owners).map(name_of).collect();
        assert_eq!(
            names,
            ["a-kubefault-0", "a-kubefault-1", "a-kubefault", "a"]
        );
        let selected = &owners[0]["spec"]["selector"]["matchLabels"];
        assert_eq!(pods[1]["metadata"]["labels"], *selected);
        assert_eq!(owners[1]["spec"]["replicas"], 2);
    }
}
