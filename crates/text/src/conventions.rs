//! What Kubernetes and well-known programs do by convention, as data.
//!
//! The planner, the waiting for a step to end and the oracle all read these tables, so that they
//! agree. To teach kubefault another program's habits, add a row.

use crate::glob;
use crate::resource::is_at_or_beneath;

/// The label or the finalizer that the other client of a `conflict` puts on an object.
pub const RIVAL_MARK: &str = "kubefault.dev/conflict";

/// What a collection is for, if it does not hold the work that a program does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Notes for people, which programs write all the time and may drop.
    Event,
    /// Leader election and heartbeats.
    Lease,
    /// kopf's way to learn of other operators, which it writes on a timer.
    Peering,
    /// It is sent as a create, but it only asks a question.
    Review,
    /// It records the way to the present state, and a retry may take another way.
    History,
    /// The apiserver computes it, and no program writes it.
    Computed,
    /// The control plane keeps some of its objects for itself. The others are state.
    Shared,
}

/// The group, the plural and the role. `*` stands for every plural of the group.
const COLLECTIONS: [(&str, &str, Role); 20] = [
    ("", "events", Role::Event),
    ("events.k8s.io", "events", Role::Event),
    ("coordination.k8s.io", "leases", Role::Lease),
    ("coordination.k8s.io", "leasecandidates", Role::Lease),
    ("kopf.dev", "clusterkopfpeerings", Role::Peering),
    ("kopf.dev", "kopfpeerings", Role::Peering),
    ("zalando.org", "clusterkopfpeerings", Role::Peering),
    ("zalando.org", "kopfpeerings", Role::Peering),
    ("authentication.k8s.io", "*", Role::Review),
    ("authorization.k8s.io", "*", Role::Review),
    ("apps", "controllerrevisions", Role::History),
    ("", "componentstatuses", Role::Computed),
    ("internal.apiserver.k8s.io", "*", Role::Computed),
    ("metrics.k8s.io", "*", Role::Computed),
    ("", "endpoints", Role::Shared),
    ("apiregistration.k8s.io", "apiservices", Role::Shared),
    ("discovery.k8s.io", "endpointslices", Role::Shared),
    ("flowcontrol.apiserver.k8s.io", "*", Role::Shared),
    ("networking.k8s.io", "ipaddresses", Role::Shared),
    ("networking.k8s.io", "servicecidrs", Role::Shared),
];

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

/// The annotation by which a ConfigMap or an Endpoints serves as a lock for leader election.
pub const LOCK_ANNOTATION: &str = "control-plane.alpha.kubernetes.io/leader";

/// The field managers of the control plane.
pub const CONTROL_PLANE: [&str; 4] = [
    "api-priority-and-fairness-config-producer-v1",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
];

/// How a program keeps each revision of what it installs in an object of its own.
#[derive(Debug)]
pub struct Revisions {
    /// A kind of the core group.
    pub kind: &'static str,
    /// How each object's name begins.
    pub prefix: &'static str,
    /// What stands between the release's name and the revision's number.
    pub separator: &'static str,
    /// The label that says what became of the revision.
    pub status_label: &'static str,
    /// The values of that label that a revision keeps once another follows it.
    pub ended: &'static [&'static str],
}

const REVISIONS: [Revisions; 2] = [
    helm("Secret"),
    // This is for HELM_DRIVER=configmap.
    helm("ConfigMap"),
];

const fn helm(kind: &'static str) -> Revisions {
    Revisions {
        kind,
        prefix: "sh.helm.release.v1.",
        separator: ".v",
        status_label: "status",
        ended: &["superseded", "failed"],
    }
}

/// What a number counts that a retry can move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// The writes to the whole cluster. It is never a setting.
    Version,
    /// The changes to one object.
    Generation,
    /// A program's own tries. A setting may have the same name.
    Tries,
}

/// How the names of counters end, in lower case and with no `-` or `_`.
const COUNTERS: [(&str, Counter); 8] = [
    ("resourceversion", Counter::Version),
    ("collisioncount", Counter::Generation),
    ("generation", Counter::Generation),
    ("attempts", Counter::Tries),
    ("reconcilecount", Counter::Tries),
    ("reconciles", Counter::Tries),
    ("retries", Counter::Tries),
    ("retrycount", Counter::Tries),
];

/// A name with one of these, such as `maxRetries`, is of a limit and not of a counter.
const LIMITS: [&str; 3] = ["allowed", "limit", "max"];

/// The lists whose order has a meaning: the kind, and the last keys of the list's path.
const ORDERED_LISTS: [(&str, &str); 30] = [
    ("*", "additionalPrinterColumns"),
    ("*", "admissionReviewVersions"),
    ("*", "args"),
    ("*", "clusterIPs"),
    ("*", "command"),
    ("*", "containers"),
    ("*", "conversionReviewVersions"),
    ("*", "dnsConfig.nameservers"),
    ("*", "dnsConfig.searches"),
    ("*", "envFrom"),
    ("*", "firstAvailable"),
    ("*", "initContainers"),
    ("*", "ipFamilies"),
    ("*", "metricRelabelings"),
    ("*", "podFailurePolicy.rules"),
    ("*", "projected.sources"),
    ("*", "relabelings"),
    ("*", "successPolicy.rules"),
    ("*AdminNetworkPolicy", "spec.egress"),
    ("*AdminNetworkPolicy", "spec.ingress"),
    ("*AdmissionPolicy", "spec.mutations"),
    ("*AdmissionPolicy", "spec.variables"),
    ("GRPCRoute", "filters"),
    ("GRPCRoute", "spec.rules"),
    ("HTTPRoute", "filters"),
    ("HTTPRoute", "spec.rules"),
    ("MutatingWebhookConfiguration", "webhooks"),
    ("VirtualService", "spec.http"),
    ("VirtualService", "spec.tcp"),
    ("VirtualService", "spec.tls"),
];

/// What Kubernetes lets nobody change: the kind, and the path of the field.
const IMMUTABLE: [(&str, &str); 18] = [
    ("*RoleBinding", "roleRef"),
    ("DaemonSet", "spec.selector"),
    ("Deployment", "spec.selector"),
    ("Job", "spec.completionMode"),
    ("Job", "spec.completions"),
    ("Job", "spec.podFailurePolicy"),
    ("Job", "spec.selector"),
    ("Job", "spec.successPolicy"),
    ("Job", "spec.template"),
    ("Pod", "spec"),
    ("Secret", "type"),
    ("Service", "spec.clusterIP"),
    ("Service", "spec.clusterIPs"),
    ("Service", "spec.ipFamilies"),
    ("StatefulSet", "spec.podManagementPolicy"),
    ("StatefulSet", "spec.selector"),
    ("StatefulSet", "spec.serviceName"),
    ("StatefulSet", "spec.volumeClaimTemplates"),
];

/// A field of a status or of metadata with one of these in its path tells of the past.
const REMEMBERING: [&str; 10] = [
    "count",
    "duration",
    "generation",
    "history",
    "last",
    "message",
    "previous",
    "reason",
    "restart",
    "revision",
];

/// With one of these in its status, a controller says that it will not do what the spec asks.
const REFUSING: [&str; 13] = [
    "can not",
    "can't",
    "cannot",
    "denied",
    "error",
    "fail",
    "forbid",
    "immutable",
    "invalid",
    "not allowed",
    "not support",
    "reject",
    "unsupported",
];

impl Role {
    /// Whether programs send such requests all the time, whatever work they do.
    pub fn is_chatter(self) -> bool {
        match self {
            Self::Event | Self::Lease | Self::Peering => true,
            Self::Review | Self::History | Self::Computed | Self::Shared => false,
        }
    }
}

/// Whether the group is of Kubernetes itself, and not of a custom resource.
pub fn is_built_in(group: &str) -> bool {
    match group.strip_suffix(".k8s.io") {
        Some(name) => BUILT_IN.contains(&name),
        // The group of a custom resource must have a dot.
        None => !group.contains('.'),
    }
}

/// The role of a collection, or none if all that it holds is a program's work.
pub fn role(group: &str, resource: &str) -> Option<Role> {
    for (of_group, plural, role) in COLLECTIONS {
        if of_group == group && (plural == "*" || plural == resource) {
            return Some(role);
        }
    }
    None
}

/// Whether requests for this collection say nothing of the work that a program does.
pub fn is_chatter(group: &str, resource: &str) -> bool {
    role(group, resource).is_some_and(Role::is_chatter)
}

/// The convention by which this object is a revision of a release, if it is one.
pub fn revisions(group: &str, kind: &str, name: &str) -> Option<&'static Revisions> {
    let mut all = REVISIONS.iter();
    all.find(|each| group.is_empty() && each.kind == kind && name.starts_with(each.prefix))
}

/// What a number under this key counts, if it stands in a status or in metadata.
pub fn counter(key: &str) -> Option<Counter> {
    let key = key.rsplit('/').next().unwrap_or(key);
    let key = key.to_lowercase().replace(['-', '_'], "");
    if LIMITS.iter().any(|word| key.contains(word)) {
        return None;
    }
    let (_, counter) = COUNTERS.iter().find(|(ending, _)| key.ends_with(ending))?;
    Some(*counter)
}

/// Whether the order of the list at this path has a meaning.
pub fn is_ordered(kind: &str, path: &str) -> bool {
    ORDERED_LISTS.iter().any(|(kinds, ending)| {
        let before = path.strip_suffix(ending);
        let is_list = before.is_some_and(|before| before.is_empty() || before.ends_with('.'));
        is_list && glob::Glob::new(*kinds).matches(kind)
    })
}

/// Whether the field at this path of a built-in kind keeps the value that it was created with.
pub fn is_immutable(kind: &str, path: &str) -> bool {
    IMMUTABLE.iter().any(|(kinds, field)| {
        is_at_or_beneath(path, field) && glob::Glob::new(*kinds).matches(kind)
    })
}

/// Whether the field at this path of a status or of metadata may tell how its object came to be so.
pub fn is_remembering(path: &str) -> bool {
    let path = path.to_lowercase().replace("account", "");
    REMEMBERING.iter().any(|word| path.contains(word))
}

/// Whether this is a controller's note of what it made an object from, which may take in a generation.
/// In a pod template the like is there to restart the pods, and so is no mere note.
pub fn is_digest_of_inputs(path: &str) -> bool {
    let Some(key) = path.strip_prefix("metadata.annotations.") else {
        return false;
    };
    let key = key.to_lowercase();
    key.contains("hash") || key.contains("checksum")
}

/// Whether this text in a status is a controller's refusal.
pub fn is_refusal(text: &str) -> bool {
    let text = text.to_lowercase();
    REFUSING.iter().any(|word| text.contains(word))
}

/// Whether this text in a status says that a rollout is paused.
pub fn is_pause(text: &str) -> bool {
    text.eq_ignore_ascii_case("paused")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_is_a_mere_note_only_on_the_object_itself() {
        assert!(is_digest_of_inputs(
            "metadata.annotations.operator-input-hash"
        ));
        assert!(!is_digest_of_inputs(
            "spec.template.metadata.annotations.checksum/config"
        ));
    }

    #[test]
    fn a_role_belongs_to_a_plural_within_its_group() {
        assert!(is_chatter("coordination.k8s.io", "leases"));
        assert!(is_chatter("kopf.dev", "clusterkopfpeerings"));
        assert!(!is_chatter("example.com", "leases"));
        assert!(!is_chatter("example.com", "events"));
        assert_eq!(
            role("authorization.k8s.io", "subjectaccessreviews"),
            Some(Role::Review)
        );
    }

    #[test]
    fn a_limit_is_no_counter() {
        assert_eq!(counter("example.com/retry-count"), Some(Counter::Tries));
        assert_eq!(counter("max.example.com/attempts"), Some(Counter::Tries));
        assert_eq!(counter("max-retries"), None);
        assert_eq!(counter("replicas"), None);
    }

    #[test]
    fn a_list_is_known_by_whole_keys_and_by_its_kind() {
        assert!(is_ordered("Pod", "spec.initContainers"));
        assert!(is_ordered("MutatingWebhookConfiguration", "webhooks"));
        assert!(!is_ordered("ValidatingWebhookConfiguration", "webhooks"));
        assert!(!is_ordered("Widget", "spec.kwargs"));
    }
}
