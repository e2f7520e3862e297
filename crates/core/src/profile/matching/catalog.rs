//! The resources that Kubernetes itself serves, so that their names need no cluster to be understood.

/// One row of `kubectl api-resources`.
pub struct BuiltIn {
    pub group: &'static str,
    pub plural: &'static str,
    pub kind: &'static str,
    pub short_names: &'static [&'static str],
    /// Whether the URL of a request for it can have a namespace. That of a Namespace does: its own.
    pub namespaced: bool,
}

/// The subresources of the built-in resources.
pub const SUBRESOURCES: &[&str] = &[
    "approval",
    "attach",
    "binding",
    "ephemeralcontainers",
    "eviction",
    "exec",
    "finalize",
    "log",
    "portforward",
    "proxy",
    "resize",
    "scale",
    "status",
    "token",
];

#[rustfmt::skip]
pub const RESOURCES: &[BuiltIn] = &[
    namespaced("", "bindings", "Binding", &[]),
    cluster_wide("", "componentstatuses", "ComponentStatus", &["cs"]),
    namespaced("", "configmaps", "ConfigMap", &["cm"]),
    namespaced("", "endpoints", "Endpoints", &["ep"]),
    namespaced("", "events", "Event", &["ev"]),
    namespaced("", "limitranges", "LimitRange", &["limits"]),
    namespaced("", "namespaces", "Namespace", &["ns"]),
    cluster_wide("", "nodes", "Node", &["no"]),
    namespaced("", "persistentvolumeclaims", "PersistentVolumeClaim", &["pvc"]),
    cluster_wide("", "persistentvolumes", "PersistentVolume", &["pv"]),
    namespaced("", "pods", "Pod", &["po"]),
    namespaced("", "podtemplates", "PodTemplate", &[]),
    namespaced("", "replicationcontrollers", "ReplicationController", &["rc"]),
    namespaced("", "resourcequotas", "ResourceQuota", &["quota"]),
    namespaced("", "secrets", "Secret", &[]),
    namespaced("", "serviceaccounts", "ServiceAccount", &["sa"]),
    namespaced("", "services", "Service", &["svc"]),
    cluster_wide("admissionregistration.k8s.io", "mutatingadmissionpolicies", "MutatingAdmissionPolicy", &[]),
    cluster_wide("admissionregistration.k8s.io", "mutatingadmissionpolicybindings", "MutatingAdmissionPolicyBinding", &[]),
    cluster_wide("admissionregistration.k8s.io", "mutatingwebhookconfigurations", "MutatingWebhookConfiguration", &[]),
    cluster_wide("admissionregistration.k8s.io", "validatingadmissionpolicies", "ValidatingAdmissionPolicy", &[]),
    cluster_wide("admissionregistration.k8s.io", "validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding", &[]),
    cluster_wide("admissionregistration.k8s.io", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration", &[]),
    cluster_wide("apiextensions.k8s.io", "customresourcedefinitions", "CustomResourceDefinition", &["crd", "crds"]),
    cluster_wide("apiregistration.k8s.io", "apiservices", "APIService", &[]),
    namespaced("apps", "controllerrevisions", "ControllerRevision", &[]),
    namespaced("apps", "daemonsets", "DaemonSet", &["ds"]),
    namespaced("apps", "deployments", "Deployment", &["deploy"]),
    namespaced("apps", "replicasets", "ReplicaSet", &["rs"]),
    namespaced("apps", "statefulsets", "StatefulSet", &["sts"]),
    cluster_wide("authentication.k8s.io", "selfsubjectreviews", "SelfSubjectReview", &[]),
    cluster_wide("authentication.k8s.io", "tokenreviews", "TokenReview", &[]),
    namespaced("authorization.k8s.io", "localsubjectaccessreviews", "LocalSubjectAccessReview", &[]),
    cluster_wide("authorization.k8s.io", "selfsubjectaccessreviews", "SelfSubjectAccessReview", &[]),
    cluster_wide("authorization.k8s.io", "selfsubjectrulesreviews", "SelfSubjectRulesReview", &[]),
    cluster_wide("authorization.k8s.io", "subjectaccessreviews", "SubjectAccessReview", &[]),
    namespaced("autoscaling", "horizontalpodautoscalers", "HorizontalPodAutoscaler", &["hpa"]),
    namespaced("batch", "cronjobs", "CronJob", &["cj"]),
    namespaced("batch", "jobs", "Job", &[]),
    cluster_wide("certificates.k8s.io", "certificatesigningrequests", "CertificateSigningRequest", &["csr"]),
    namespaced("coordination.k8s.io", "leases", "Lease", &[]),
    namespaced("discovery.k8s.io", "endpointslices", "EndpointSlice", &[]),
    namespaced("events.k8s.io", "events", "Event", &["ev"]),
    cluster_wide("flowcontrol.apiserver.k8s.io", "flowschemas", "FlowSchema", &[]),
    cluster_wide("flowcontrol.apiserver.k8s.io", "prioritylevelconfigurations", "PriorityLevelConfiguration", &[]),
    cluster_wide("networking.k8s.io", "ingressclasses", "IngressClass", &[]),
    namespaced("networking.k8s.io", "ingresses", "Ingress", &["ing"]),
    cluster_wide("networking.k8s.io", "ipaddresses", "IPAddress", &["ip"]),
    namespaced("networking.k8s.io", "networkpolicies", "NetworkPolicy", &["netpol"]),
    cluster_wide("networking.k8s.io", "servicecidrs", "ServiceCIDR", &[]),
    cluster_wide("node.k8s.io", "runtimeclasses", "RuntimeClass", &[]),
    namespaced("policy", "poddisruptionbudgets", "PodDisruptionBudget", &["pdb"]),
    cluster_wide("rbac.authorization.k8s.io", "clusterrolebindings", "ClusterRoleBinding", &[]),
    cluster_wide("rbac.authorization.k8s.io", "clusterroles", "ClusterRole", &[]),
    namespaced("rbac.authorization.k8s.io", "rolebindings", "RoleBinding", &[]),
    namespaced("rbac.authorization.k8s.io", "roles", "Role", &[]),
    cluster_wide("resource.k8s.io", "deviceclasses", "DeviceClass", &[]),
    namespaced("resource.k8s.io", "resourceclaims", "ResourceClaim", &[]),
    namespaced("resource.k8s.io", "resourceclaimtemplates", "ResourceClaimTemplate", &[]),
    cluster_wide("resource.k8s.io", "resourceslices", "ResourceSlice", &[]),
    cluster_wide("scheduling.k8s.io", "priorityclasses", "PriorityClass", &["pc"]),
    cluster_wide("storage.k8s.io", "csidrivers", "CSIDriver", &[]),
    cluster_wide("storage.k8s.io", "csinodes", "CSINode", &[]),
    namespaced("storage.k8s.io", "csistoragecapacities", "CSIStorageCapacity", &[]),
    cluster_wide("storage.k8s.io", "storageclasses", "StorageClass", &["sc"]),
    cluster_wide("storage.k8s.io", "volumeattachments", "VolumeAttachment", &[]),
    cluster_wide("storage.k8s.io", "volumeattributesclasses", "VolumeAttributesClass", &["vac"]),
];

/// The built-ins that kubectl knows by `name`, which is in lower case.
pub fn called(name: &str) -> impl Iterator<Item = &'static BuiltIn> {
    RESOURCES.iter().filter(move |resource| {
        resource.plural == name
            || resource.kind.eq_ignore_ascii_case(name)
            || resource.short_names.contains(&name)
    })
}

pub fn is_resource(name: &str) -> bool {
    called(name).next().is_some()
}

pub fn is_group(group: &str) -> bool {
    RESOURCES.iter().any(|resource| resource.group == group)
}

/// The subresource that a kubectl command of this name uses, or else the name itself.
pub fn subresource_called(name: &str) -> &str {
    match name {
        "logs" => "log",
        "port-forward" => "portforward",
        other => other,
    }
}

const fn namespaced(
    group: &'static str,
    plural: &'static str,
    kind: &'static str,
    short_names: &'static [&'static str],
) -> BuiltIn {
    BuiltIn {
        group,
        plural,
        kind,
        short_names,
        namespaced: true,
    }
}

const fn cluster_wide(
    group: &'static str,
    plural: &'static str,
    kind: &'static str,
    short_names: &'static [&'static str],
) -> BuiltIn {
    BuiltIn {
        namespaced: false,
        ..namespaced(group, plural, kind, short_names)
    }
}
