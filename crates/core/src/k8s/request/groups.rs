//! What a group or a resource is for.

/// What comes before `.k8s.io`. Custom resources use that suffix too, as the Gateway API does.
const BUILT_IN: [&str; 17] = [
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
];

/// Whether the group is of Kubernetes itself, and not of a custom resource.
pub fn is_built_in(group: &str) -> bool {
    match group.strip_suffix(".k8s.io") {
        Some(name) => BUILT_IN.contains(&name),
        // The group of a custom resource must have a dot.
        None => !group.contains('.'),
    }
}

/// Programs write Events and leases all the time, and those say nothing of the work that they do.
pub fn is_bookkeeping(group: &str, resource: &str) -> bool {
    matches!(
        (group, resource),
        ("" | "events.k8s.io", "events") | ("coordination.k8s.io", "leases")
    )
}

/// A review is sent as a create, but it only asks a question.
pub fn is_for_reviews(group: &str) -> bool {
    matches!(group, "authentication.k8s.io" | "authorization.k8s.io")
}
