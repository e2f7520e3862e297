//! A container's `envFrom` and `env`, and `$(VAR)`, as the kubelet resolves them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::downward;
use super::error::Error;
use super::sources::{SourceKind, Sources};
use crate::cluster::{items_at, text_at};
use crate::sandbox::leads_to_a_cluster;

/// These name places in the image, and on this machine would choose which code runs, or which cluster it finds.
const OF_THE_IMAGE: [&str; 14] = [
    "BASH_ENV",
    "CLASSPATH",
    "ENV",
    "GOFLAGS",
    "HOME",
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "KUBECONFIG",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PATH",
    "PYTHONHOME",
    "PYTHONPATH",
    "_JAVA_OPTIONS",
];
const PREFIXES_OF_THE_IMAGE: [&str; 4] = ["BASH_FUNC_", "DYLD_", "KUBEFAULT_", "LD_"];
/// Linux takes no longer variable or argument, and references to references could double without end.
const LONGEST_VALUE: usize = 128 * 1024;

pub type Variables = BTreeMap<String, String>;

pub fn resolve(container: &Value, sources: &dyn Sources) -> Result<Variables, Error> {
    let mut variables = Variables::new();
    for entry in items_at(container, "/envFrom") {
        for (field, kind) in [
            ("configMapRef", SourceKind::ConfigMap),
            ("secretRef", SourceKind::Secret),
        ] {
            let Some(reference) = entry.get(field) else {
                continue;
            };
            for (key, bytes) in sources.data(kind, reference)? {
                let name = format!("{}{key}", text_at(entry, "/prefix"));
                variables.insert(name, String::from_utf8_lossy(&bytes).into());
            }
        }
    }
    for entry in items_at(container, "/env") {
        let value = match entry.get("valueFrom") {
            Some(source) => value_from(source, container, sources)?,
            None => Some(expand(text_at(entry, "/value"), &variables)),
        };
        if let Some(value) = value {
            variables.insert(text_at(entry, "/name").into(), value);
        }
    }
    Ok(variables)
}

/// Whether the command may be given a variable of this name from a manifest.
pub fn is_passed_on(name: &str) -> bool {
    let has_prefix = |prefix: &&str| name.starts_with(prefix);
    !OF_THE_IMAGE.contains(&name)
        && !leads_to_a_cluster(name)
        && !PREFIXES_OF_THE_IMAGE.iter().any(has_prefix)
}

/// `$$` is one `$`, and a reference to nothing stays as it is.
pub fn expand(text: &str, variables: &Variables) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        if let Some(inside) = after.strip_prefix('(') {
            let Some((name, later)) = inside.split_once(')') else {
                return format!("{expanded}${after}");
            };
            match variables.get(name) {
                Some(value) if expanded.len() < LONGEST_VALUE => expanded.push_str(value),
                _ => expanded.push_str(&format!("$({name})")),
            }
            rest = later;
        } else {
            expanded.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
    }
    expanded + rest
}

fn value_from(
    source: &Value,
    container: &Value,
    sources: &dyn Sources,
) -> Result<Option<String>, Error> {
    for (field, kind) in [
        ("configMapKeyRef", SourceKind::ConfigMap),
        ("secretKeyRef", SourceKind::Secret),
    ] {
        if let Some(reference) = source.get(field) {
            let bytes = sources.value(kind, reference, text_at(reference, "/key"))?;
            return Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into()));
        }
    }
    let container = text_at(container, "/name");
    Ok(downward::value(source, sources.pod(), container))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::sources::FakeSources;
    use super::*;

    fn resolved(container: Value) -> Result<Variables, Error> {
        let pod = json!({"metadata": {"name": "p", "namespace": "system"}});
        resolve(&container, &FakeSources(pod))
    }

    #[test]
    fn references_expand_as_the_kubelets_do() {
        let variables = Variables::from([("A".into(), "$(A)x".into())]);
        for (text, expected) in [
            ("$(A)-$(A)", "$(A)x-$(A)x"),
            ("$$(A)", "$(A)"),
            ("$$$(A)", "$$(A)x"),
            ("$(B) $A $", "$(B) $A $"),
            ("$(A", "$(A"),
        ] {
            assert_eq!(expand(text, &variables), expected);
        }
    }

    #[test]
    fn env_overrides_env_from_and_sees_only_what_came_before() {
        let variables = resolved(json!({
            "envFrom": [{"configMapRef": {"name": "c"}}, {"prefix": "DB_", "secretRef": {"name": "s"}}],
            "env": [
                {"name": "a", "value": "$(a)$(NS)"},
                {"name": "NS", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}},
                {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "s", "key": "password"}}},
                {"name": "NONE", "valueFrom": {"secretKeyRef": {"name": "x", "key": "k", "optional": true}}},
            ],
        }));
        let expected = json!({"DB_password": "hush", "KEY": "hush", "NS": "system", "a": "1$(NS)", "b": "$(a)"});
        assert_eq!(json!(variables.unwrap()), expected);
    }

    #[test]
    fn a_missing_object_or_key_is_named() {
        for (name, expected) in [
            ("x", "the Secret system/x, which nothing makes"),
            ("s", "the key `k` of the Secret s"),
        ] {
            let source = json!({"secretKeyRef": {"name": name, "key": "k"}});
            let error = resolved(json!({"env": [{"name": "A", "valueFrom": source}]}));
            assert!(error.unwrap_err().to_string().contains(expected));
        }
    }

    #[test]
    fn a_manifest_does_not_choose_what_code_is_loaded() {
        for name in ["PATH", "LD_PRELOAD", "PYTHONPATH", "KUBECONFIG"] {
            assert!(!is_passed_on(name));
        }
        assert!(is_passed_on("LDAP_URL"));
    }
}
