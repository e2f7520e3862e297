//! What RBAC is asked to allow.

use serde::{Deserialize, Serialize};

/// The fields are those of a SubjectAccessReview's `resourceAttributes`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Permission {
    pub verb: String,
    pub group: String,
    pub resource: String,
    pub subresource: String,
    /// It is empty for a request about the whole cluster.
    pub namespace: String,
    pub name: String,
}

impl Permission {
    /// The rule that a Role would need, as it is written there.
    pub fn rule(&self) -> String {
        let mut resource = self.resource.clone();
        if !self.subresource.is_empty() {
            resource = format!("{resource}/{}", self.subresource);
        }
        format!(
            r#"{{apiGroups: ["{}"], resources: [{resource}], verbs: [{}]}}"#,
            self.group, self.verb
        )
    }

    /// A sentence with the rule, and where it belongs.
    pub fn refusal(&self) -> String {
        let role = match self.namespace.as_str() {
            "" => "a ClusterRole".to_owned(),
            namespace => format!("a role that holds in the namespace {namespace}"),
        };
        format!(
            "RBAC refuses a request of the controller's; its ServiceAccount needs the rule {} in {role}",
            self.rule()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subresource_is_written_as_a_role_has_it() {
        let permission = Permission {
            verb: "update".into(),
            group: "apps".into(),
            resource: "deployments".into(),
            subresource: "status".into(),
            ..Permission::default()
        };
        let rule = r#"{apiGroups: ["apps"], resources: [deployments/status], verbs: [update]}"#;
        assert!(
            permission
                .refusal()
                .ends_with(&format!("{rule} in a ClusterRole"))
        );
    }
}
