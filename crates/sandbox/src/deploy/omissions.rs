//! The parts of an installation that could only get in the way, where no container runs.

use serde_json::Value;

use super::workload::is_workload;
use crate::cluster::{Manifest, is_admission_configuration, items_at, name_of, selects, text_at};

/// These kinds tell Prometheus what to watch, and a sandbox has none.
const MONITORING: &str = "monitoring.coreos.com";

/// `running` has the pod templates that a command stands for. Gives a sentence for each thing that the user should know of.
pub fn leave_out(manifests: &mut Vec<Manifest>, running: &[Value]) -> Vec<String> {
    let mut notes = Vec::new();
    let defines_monitoring = manifests
        .iter()
        .any(|it| it.object["spec"]["group"] == MONITORING);
    manifests.retain(|Manifest { object, .. }| {
        if object["kind"] == "APIService" && object["spec"]["service"].is_object() {
            notes.push(format!(
                "the APIService {} is left out, since a sandbox cannot serve an aggregated API",
                name_of(object)
            ));
            return false;
        }
        let is_monitor = text_at(object, "/apiVersion").starts_with(MONITORING);
        is_part_of_install(object) && (defines_monitoring || !is_monitor)
    });

    let idle = idle_services(manifests, running);
    for Manifest { object, .. } in manifests.iter_mut() {
        if !is_admission_configuration(object) {
            continue;
        }
        let Some(Value::Array(webhooks)) = object.get_mut("webhooks") else {
            continue;
        };
        webhooks.retain(|webhook| {
            let service = text_at(webhook, "/clientConfig/service/name");
            let Some((_, workload)) = idle.iter().find(|(name, _)| name == service) else {
                return true;
            };
            let note = format!(
                "the admission webhooks of {workload} are left out, since nothing runs it; \
                 to have them, give --companion '{workload}=COMMAND'"
            );
            if !notes.contains(&note) {
                notes.push(note);
            }
            false
        });
    }
    notes
}

/// helm renders the hooks for an upgrade or an uninstall too.
fn is_part_of_install(object: &Value) -> bool {
    match object["metadata"]["annotations"]["helm.sh/hook"].as_str() {
        Some(occasions) => occasions.contains("install"),
        None => true,
    }
}

/// The Services that lead only to a workload that is simulated, each with that workload's name.
fn idle_services(manifests: &[Manifest], running: &[Value]) -> Vec<(String, String)> {
    let objects = || manifests.iter().map(|it| &it.object);
    let mut idle = Vec::new();
    for service in objects().filter(|object| object["kind"] == "Service") {
        if running.iter().any(|template| selects(service, template)) {
            continue;
        }
        let is_behind = |it: &&Value| is_workload(it) && selects(service, &it["spec"]["template"]);
        if let Some(workload) = objects().find(is_behind) {
            idle.push((name_of(service).into(), name_of(workload).into()));
        }
    }
    idle
}

/// What the pod has that nothing stands for.
pub fn containers_not_run(template: &Value, container: &str) -> Option<String> {
    let others: Vec<&str> = items_at(template, "/spec/initContainers")
        .chain(items_at(template, "/spec/containers"))
        .map(|other| text_at(other, "/name"))
        .filter(|name| *name != container)
        .collect();
    if others.is_empty() {
        return None;
    }
    Some(format!(
        "the command stands for the container {container}, and the rest of its pod does not run: {}",
        others.join(", ")
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_nothing_could_serve_is_left_out() {
        let template = |app: &str| json!({"metadata": {"labels": {"app": app}}});
        let service = |app: &str| json!({"kind": "Service", "metadata": {"name": app}, "spec": {"selector": {"app": app}}});
        let hook = |app: &str| json!({"clientConfig": {"service": {"name": app}}});
        let job = |hook: &str| json!({"kind": "Job", "metadata": {"annotations": {"helm.sh/hook": hook}}});
        let objects = [
            json!({"kind": "ValidatingWebhookConfiguration", "webhooks": [hook("ours"), hook("other"), hook("none")]}),
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": template("other")}}),
            service("ours"),
            service("other"),
            job("pre-install,pre-upgrade"),
            job("pre-delete"),
            json!({"apiVersion": "monitoring.coreos.com/v1", "kind": "ServiceMonitor"}),
            json!({"kind": "APIService", "metadata": {"name": "v1.x"}, "spec": {"service": {}}}),
        ];
        let manifest = |object| Manifest {
            origin: String::new(),
            object,
        };
        let mut manifests = objects.map(manifest).to_vec();
        let notes = leave_out(&mut manifests, &[template("ours")]);
        assert_eq!(manifests.len(), 5);
        let kept = json!([hook("ours"), hook("none")]);
        assert_eq!(manifests[0].object["webhooks"], kept);
        assert!(notes[0].contains("v1.x"));
        assert!(notes[1].ends_with("--companion 'web=COMMAND'"));
    }
}
