//! The kinds that a cluster serves, and where their objects are.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;

/// What may not stand as it is in one segment of a path. RBAC names can hold most of these.
const SEGMENT: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'/')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'`');

/// One collection, as discovery describes it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    /// Empty for the core group.
    pub group: String,
    pub version: String,
    pub plural: String,
    pub kind: String,
    pub namespaced: bool,
    pub verbs: Vec<String>,
    /// Its singular and its short names.
    pub aliases: Vec<String>,
}

impl Resource {
    /// A kind that is known without discovery, such as `("apps/v1", "Deployment", "deployments")`.
    pub fn known(api_version: &str, kind: &str, plural: &str, namespaced: bool) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self {
            group: group.into(),
            version: version.into(),
            plural: plural.into(),
            kind: kind.into(),
            namespaced,
            verbs: Vec::new(),
            aliases: Vec::new(),
        }
    }

    pub fn definitions() -> Self {
        Self::known(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "customresourcedefinitions",
            false,
        )
    }

    /// The collections in an APIResourceList, without their subresources.
    pub fn all_in(list: &Value) -> Vec<Self> {
        let mut resources = Vec::new();
        for entry in list["resources"].as_array().into_iter().flatten() {
            let plural = text_at(entry, "/name");
            if plural.contains('/') {
                continue;
            }
            let mut resource = Self::known(
                text_at(list, "/groupVersion"),
                text_at(entry, "/kind"),
                plural,
                entry["namespaced"] == true,
            );
            let verbs = entry["verbs"].as_array().into_iter().flatten();
            resource.verbs = verbs.filter_map(Value::as_str).map(String::from).collect();
            let short_names = entry["shortNames"].as_array().into_iter().flatten();
            let aliases = short_names.chain(entry.get("singularName"));
            resource.aliases = aliases
                .filter_map(Value::as_str)
                .map(String::from)
                .collect();
            resources.push(resource);
        }
        resources
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() {
            self.version.clone()
        } else {
            format!("{}/{}", self.group, self.version)
        }
    }

    pub fn allows(&self, verb: &str) -> bool {
        self.verbs.iter().any(|allowed| allowed == verb)
    }

    /// The collection in one namespace, or in all of them if `namespace` is empty.
    pub fn collection_path(&self, namespace: &str) -> String {
        let mut path = version_path(&self.api_version());
        if self.namespaced && !namespace.is_empty() {
            path += &format!("/namespaces/{}", utf8_percent_encode(namespace, SEGMENT));
        }
        format!("{path}/{}", self.plural)
    }

    /// One object. Append `/status` or the like for a subresource.
    pub fn object_path(&self, namespace: &str, name: &str) -> String {
        let name = utf8_percent_encode(name, SEGMENT);
        format!("{}/{name}", self.collection_path(namespace))
    }

    pub fn path_of(&self, object: &Value) -> String {
        self.object_path(namespace_of(object), name_of(object))
    }
}

pub fn version_path(api_version: &str) -> String {
    if api_version.contains('/') {
        format!("/apis/{api_version}")
    } else {
        format!("/api/{api_version}")
    }
}

pub fn name_of(object: &Value) -> &str {
    text_at(object, "/metadata/name")
}

/// Empty for an object that is in no namespace.
pub fn namespace_of(object: &Value) -> &str {
    text_at(object, "/metadata/namespace")
}

/// The string at a JSON pointer. It is empty if there is none, as in Go.
pub fn text_at<'a>(object: &'a Value, pointer: &str) -> &'a str {
    let found = object.pointer(pointer).and_then(Value::as_str);
    found.unwrap_or_default()
}

/// The entry of `status.conditions` that has this type.
pub fn condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let conditions = object["status"]["conditions"].as_array()?;
    conditions.iter().find(|each| each["type"] == name)
}

/// Whether the object has this condition, and it holds.
pub fn is_true(object: &Value, name: &str) -> bool {
    condition(object, name).is_some_and(|found| found["status"] == "True")
}

/// A kind or a plural with its group, such as `Secret` or `deployments.apps`.
pub fn qualified(name: &str, group: &str) -> String {
    if group.is_empty() {
        return name.to_owned();
    }
    format!("{name}.{group}")
}

/// Whether `path` is that of `field` or of something inside it, as `spec.ports[0]` is inside `spec.ports`.
pub fn is_at_or_beneath(path: &str, field: &str) -> bool {
    let rest = path.strip_prefix(field);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_follow_the_group_and_the_scope() {
        let pods = Resource::known("v1", "Pod", "pods", true);
        assert_eq!(pods.collection_path(""), "/api/v1/pods");
        assert_eq!(pods.object_path("a", "b"), "/api/v1/namespaces/a/pods/b");
        let roles = Resource::known("rbac.example/v1", "ClusterRole", "clusterroles", false);
        assert_eq!(
            roles.object_path("ignored", "who: me?"),
            "/apis/rbac.example/v1/clusterroles/who:%20me%3F"
        );
    }
}
