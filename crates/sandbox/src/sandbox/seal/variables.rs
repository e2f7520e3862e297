//! The variables by which clients find a cluster.

use std::ffi::OsStr;
use std::path::Path;

use super::environment::Environment;
use crate::base::process::Program;

/// These name a kubeconfig, for client-go and most others, for Terraform, and for Ansible.
const KUBECONFIGS: &[&str] = &[
    "KUBECONFIG",
    "KUBE_CONFIG_PATH",
    "KUBE_CONFIG_PATHS",
    "K8S_AUTH_KUBECONFIG",
];

/// Tools and test suites have their own, such as `SKAFFOLD_KUBECONFIG` and `TF_VAR_kubeconfig_path`.
const KUBECONFIG_WORDS: &[&str] = &["KUBECONFIG", "KUBE_CONFIG"];

/// These name a server, a context or a credential, or hold a whole kubeconfig. A `*` stands for any ending.
const REMOVED: &[&str] = &[
    // A pod has these. client-go and fabric8 also read KUBERNETES_MASTER.
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT*",
    "KUBERNETES_PORT*",
    "KUBERNETES_MASTER",
    "PYKUBE_KUBERNETES_SERVICE_*",
    // helm and the tools around it.
    "HELM_KUBE*",
    "HELMFILE_KUBE_CONTEXT",
    "SKAFFOLD_KUBE_CONTEXT",
    "WERF_KUBE*",
    "KAPP_KUBECONFIG_*",
    "KCTRL_KUBECONFIG_*",
    // Terraform's kubernetes, helm and kubectl providers, and its backend.
    "KUBE_HOST",
    "KUBE_CTX*",
    "KUBE_TOKEN",
    "KUBE_USER",
    "KUBE_PASSWORD",
    "KUBE_INSECURE",
    "KUBE_TLS_SERVER_NAME",
    "KUBE_PROXY_URL",
    "KUBE_CLIENT_CERT_DATA",
    "KUBE_CLIENT_KEY_DATA",
    "KUBE_CLUSTER_CA_CERT_DATA",
    "KUBE_IN_CLUSTER_CONFIG",
    "KUBE_LOAD_CONFIG_FILE",
    "KUBE_CONFIG",
    // Ansible.
    "K8S_AUTH_*",
    // fabric8, by itself and under Quarkus and Spring.
    "KUBERNETES_AUTH_*",
    "KUBERNETES_CERTS_*",
    "KUBERNETES_IMPERSONATE_*",
    "KUBERNETES_KEYSTORE_*",
    "KUBERNETES_TRUSTSTORE_*",
    "KUBERNETES_DISABLE_AUTOCONFIG",
    "QUARKUS_KUBERNETES_CLIENT_API_SERVER_URL",
    "QUARKUS_KUBERNETES_CLIENT_MASTER_URL",
    "QUARKUS_KUBERNETES_CLIENT_TOKEN",
    "QUARKUS_KUBERNETES_CLIENT_CA_CERT_*",
    "QUARKUS_KUBERNETES_CLIENT_CLIENT_*",
    "SPRING_CLOUD_KUBERNETES_CLIENT_MASTER*",
    "SPRING_CLOUD_KUBERNETES_CLIENT_OAUTH*",
    "SPRING_CLOUD_KUBERNETES_CLIENT_CA*",
    // kube-rs.
    "KUBE_RS_DEBUG_*",
    // CI systems give these to a job that deploys.
    "KUBE_URL",
    "KUBE_CONTEXT",
    "KUBE_CA_PEM*",
    "KUBE_CONFIG_DATA",
    "KUBECONFIG_DATA",
];

/// kubefault's own, which leads to the same cluster past the proxy. The caller knows its value.
const DIRECT: &str = "KUBEFAULT_DIRECT_KUBECONFIG";

pub fn redirect(mut program: Program, before: &Environment, kubeconfig: &Path) -> Program {
    let has_own_direct = program.env.iter().any(|(name, _)| name == DIRECT);
    for (name, value) in before {
        let upper = name.to_string_lossy().to_uppercase();
        if upper == DIRECT && has_own_direct {
            continue;
        }
        if names_a_kubeconfig(&upper, value) {
            program = program.with_env(name, kubeconfig);
        } else if is_removed(&upper) {
            program = program.without_env(name);
        }
    }
    for name in KUBECONFIGS {
        program = program.with_env(name, kubeconfig);
    }
    // kubectl's preferences can give every command a --server or a --kubeconfig.
    program.with_env("KUBERC", "off")
}

/// `name` is in capitals.
pub fn is_removed(name: &str) -> bool {
    REMOVED.iter().any(|entry| match entry.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == *entry,
    })
}

/// The value tells such a variable from a switch like `USE_KUBECONFIG=1`, or a folder like `KUBECONFIG_DIR`.
fn names_a_kubeconfig(name: &str, value: &OsStr) -> bool {
    let is_file = |path: std::path::PathBuf| path.is_file() || path.starts_with("~");
    KUBECONFIG_WORDS.iter().any(|word| name.contains(word))
        && std::env::split_paths(value).any(is_file)
}
