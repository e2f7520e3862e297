//! Which container of the manifests each command stands for.

use serde_json::Value;

use super::error::Error;
use super::spec::DeploySpec;
use crate::base::text::suggestion;
use crate::cluster::{Manifest, items_at, name_of, text_at};

const WORKLOADS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];
/// What kubebuilder and operator-sdk call the controller's container.
const USUAL_NAME: &str = "manager";
/// It guards the metrics of many operators, and is never the controller.
const USUAL_SIDECAR: &str = "kube-rbac-proxy";

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// The workload's place among the manifests.
    pub index: usize,
    pub workload: String,
    pub container: String,
}

#[derive(Debug, PartialEq)]
pub struct Choices {
    pub controller: Choice,
    pub companions: Vec<CompanionChoice>,
}

#[derive(Debug, PartialEq)]
pub struct CompanionChoice {
    pub words: Vec<String>,
    pub stands_for: Option<Choice>,
}

pub fn is_workload(object: &Value) -> bool {
    object["apiVersion"] == "apps/v1" && WORKLOADS.contains(&text_at(object, "/kind"))
}

pub fn choose(manifests: &[Manifest], spec: &DeploySpec) -> Result<Choices, Error> {
    let all = containers(manifests);
    if all.is_empty() {
        return Err(Error::NoWorkload(spec.path.clone()));
    }
    let mut companions = Vec::new();
    for text in &spec.companions {
        companions.push(companion(text, &all)?);
    }
    let mut taken: Vec<&Choice> = companions
        .iter()
        .filter_map(|companion| companion.stands_for.as_ref())
        .collect();
    let controller = match &spec.container {
        Some(given) => named("--container", given, &all)?,
        None => obvious(&all, &taken, spec)?,
    };
    taken.push(&controller);
    for (position, choice) in taken.iter().enumerate() {
        if taken[..position].iter().any(|it| it.index == choice.index) {
            return Err(Error::WorkloadTaken(choice.workload.clone()));
        }
    }
    Ok(Choices {
        controller,
        companions,
    })
}

fn containers(manifests: &[Manifest]) -> Vec<Choice> {
    let mut all = Vec::new();
    for (index, Manifest { object, .. }) in manifests.iter().enumerate() {
        if !is_workload(object) {
            continue;
        }
        for container in items_at(object, "/spec/template/spec/containers") {
            all.push(Choice {
                index,
                workload: name_of(object).into(),
                container: text_at(container, "/name").into(),
            });
        }
    }
    all
}

/// A container's name has no capitals, which tells `webhook=./bin/webhook` from `DEBUG=1 ./bin/other`.
fn companion(text: &str, all: &[Choice]) -> Result<CompanionChoice, Error> {
    let is_in_name = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-./".contains(c);
    if let Some((name, command)) = text.split_once('=')
        && !name.is_empty()
        && name.chars().all(is_in_name)
    {
        let words = shlex::split(command).filter(|words| !words.is_empty());
        return Ok(CompanionChoice {
            words: words.ok_or_else(|| Error::NotACommand(text.into()))?,
            stands_for: Some(named("--companion", name, all)?),
        });
    }
    if text.trim().is_empty() {
        return Err(Error::NotACommand(text.into()));
    }
    Ok(CompanionChoice {
        words: vec!["sh".into(), "-c".into(), text.into()],
        stands_for: None,
    })
}

fn named(flag: &'static str, given: &str, all: &[Choice]) -> Result<Choice, Error> {
    let mut found: Vec<&Choice> = all.iter().filter(|it| it.container == given).collect();
    if found.is_empty() {
        let is_meant = |it: &&Choice| it.workload == given || it.full_name() == given;
        found = all.iter().filter(is_meant).collect();
    }
    match found[..] {
        [only] => Ok(only.clone()),
        [] => {
            let names: Vec<String> = all.iter().map(|it| it.short_name(all)).collect();
            Err(Error::UnknownContainer {
                flag,
                given: given.into(),
                suggestion: suggestion(given, names.iter().map(String::as_str)),
            })
        }
        _ => Err(Error::AmbiguousContainer {
            flag,
            given: given.into(),
            choices: found.iter().map(|it| it.full_name()).collect(),
        }),
    }
}

fn obvious(all: &[Choice], taken: &[&Choice], spec: &DeploySpec) -> Result<Choice, Error> {
    let is_free = |it: &&Choice| taken.iter().all(|other| other.index != it.index);
    let mut free: Vec<&Choice> = all.iter().filter(is_free).collect();
    free.retain(|it| it.container != USUAL_SIDECAR);
    let mut usual = free.clone();
    usual.retain(|it| it.container == USUAL_NAME);
    match (&free[..], &usual[..]) {
        ([only], _) | (_, [only]) => Ok((*only).clone()),
        ([], _) => Err(Error::WorkloadTaken(all[0].workload.clone())),
        _ => Err(Error::SeveralContainers {
            path: spec.path.clone(),
            choices: free.iter().map(|it| it.short_name(all)).collect(),
        }),
    }
}

impl Choice {
    fn full_name(&self) -> String {
        format!("{}/{}", self.workload, self.container)
    }

    fn short_name(&self, all: &[Choice]) -> String {
        let namesakes = all.iter().filter(|it| it.container == self.container);
        match namesakes.count() {
            1 => self.container.clone(),
            _ => self.full_name(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each workload is written as `NAME CONTAINER…`.
    fn chosen(workloads: &[&str], container: &str, companions: &[&str]) -> Result<Choices, String> {
        let mut manifests = Vec::new();
        for workload in workloads {
            let mut words = workload.split(' ');
            let name = words.next();
            let containers: Value = words.map(|name| json!({"name": name})).collect();
            let object = json!({
                "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name},
                "spec": {"template": {"spec": {"containers": containers}}},
            });
            let origin = String::new();
            manifests.push(Manifest { origin, object });
        }
        let spec = DeploySpec {
            path: "config".into(),
            container: Some(container.to_owned()).filter(|name| !name.is_empty()),
            companions: companions.iter().map(|&text| text.into()).collect(),
            ..DeploySpec::default()
        };
        choose(&manifests, &spec).map_err(|error| error.to_string())
    }

    #[test]
    fn the_only_container_or_the_manager_or_the_named_one_is_the_controller() {
        for (workloads, container, expected) in [
            (&["a only"][..], "", "a/only"),
            (&["a proxy manager", "b web"], "", "a/manager"),
            (&["a kube-rbac-proxy own"], "", "a/own"),
            (&["a manager", "b web"], "web", "b/web"),
            (&["a manager", "b manager"], "b", "b/manager"),
            (&["a x y", "b x y"], "b/x", "b/x"),
        ] {
            let choices = chosen(workloads, container, &[]).unwrap();
            assert_eq!(choices.controller.full_name(), expected);
        }
    }

    #[test]
    fn a_choice_that_cannot_be_made_says_what_to_write() {
        for (workloads, container, expected) in [
            (&[][..], "", "config has no Deployment"),
            (&["a x", "b y"], "", "choose it with --container: x, y"),
            (&["a manager", "b manager"], "", "a/manager, b/manager"),
            (&["a manager"], "manger", "did you mean `manager`?"),
            (&["a x", "b x"], "x", "write one of: a/x, b/x"),
        ] {
            let error = chosen(workloads, container, &[]).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn a_companion_is_a_shell_command_or_takes_a_container() {
        let companions = ["DEBUG=1 ./other --a=b", "web=./web 'two words'"];
        let choices = chosen(&["a main", "b web"], "", &companions).unwrap();
        assert_eq!(choices.controller.full_name(), "a/main");
        assert_eq!(choices.companions[0].words, ["sh", "-c", companions[0]]);
        assert_eq!(choices.companions[0].stands_for, None);
        assert_eq!(choices.companions[1].words, ["./web", "two words"]);
        for (companion, expected) in [
            ("wbe=./web", "did you mean `web`?"),
            ("web=", "is not a command"),
            ("main=./main", "already stands for a container of a"),
        ] {
            let error = chosen(&["a main", "b web"], "main", &[companion]).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
