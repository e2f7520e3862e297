//! In a pod, kopf and lightkube need no variable: they take the token's file, and dial `kubernetes.default.svc`.
//!
//! That name is completed by the cluster's domain in the resolver's search list. `LOCALDOMAIN` replaces the list.

use super::environment::{Environment, text_of};
use crate::base::process::Program;

const SEARCH_LIST: &str = "LOCALDOMAIN";

pub fn hide_apiserver(program: Program, before: &Environment) -> Program {
    let settings = std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
    let list = text_of(before, SEARCH_LIST).unwrap_or(search_list(&settings));
    match without_cluster_domain(list) {
        Some(shorter) => program.with_env(SEARCH_LIST, shorter),
        None => program,
    }
}

/// The last such line counts.
fn search_list(settings: &str) -> &str {
    let mut lists = settings
        .lines()
        .filter_map(|line| line.strip_prefix("search"));
    lists.next_back().unwrap_or_default()
}

/// A pod's list has both `svc.DOMAIN` and `DOMAIN`. Any other gives `None`.
fn without_cluster_domain(list: &str) -> Option<String> {
    let all: Vec<&str> = list.split_whitespace().collect();
    let mut kept = all.clone();
    kept.retain(|domain| !all.contains(&format!("svc.{domain}").as_str()));
    (kept != all).then(|| kept.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pod_loses_a_search_domain() {
        let shorter = |settings| without_cluster_domain(search_list(settings));
        let pod = "search ci.svc.k8s.test svc.k8s.test k8s.test corp.test\noptions ndots:5\n";
        assert_eq!(
            shorter(pod).unwrap(),
            "ci.svc.k8s.test svc.k8s.test corp.test"
        );
        assert_eq!(shorter("search corp.test\n"), None);
        assert_eq!(shorter(""), None);
    }
}
