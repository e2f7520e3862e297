//! A test suite that has an apiserver of its own, as under `--envtest`.
//!
//! Suites run at once, in any order. Each counts under keys of its own, so what one of them meets
//! does not depend on the others.

use std::sync::OnceLock;
use std::time::Duration;

use crate::k8s::request::{Request, Verb};

/// A suite, for the life of one apiserver. No rule sees its traffic until its start-up is over.
pub struct Suite {
    name: String,
    start_up_ended: OnceLock<Duration>,
    on_start_up_end: Box<dyn Fn() + Send + Sync>,
}

impl Suite {
    /// `name` must not hold a `]`, which ends it in a key.
    pub fn new(name: String, on_start_up_end: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            name,
            start_up_ended: OnceLock::new(),
            on_start_up_end: Box::new(on_start_up_end),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn start_up_ended(&self) -> Option<Duration> {
        self.start_up_ended.get().copied()
    }

    /// Returns whether `request` is a part of the start-up. The first one that is not ends it.
    ///
    /// envtest and the tests share one connection, so only the requests can tell the two apart.
    pub fn take_as_start_up(&self, request: &Request, now: Duration) -> bool {
        if self.start_up_ended.get().is_some() {
            return false;
        }
        if is_made_by_envtest(request) {
            return true;
        }
        if self.start_up_ended.set(now).is_ok() {
            (self.on_start_up_end)();
        }
        false
    }
}

/// The text of a key within a suite, such as `[internal/controller] list pods`.
pub fn qualify(suite: &str, key: String) -> String {
    if suite.is_empty() {
        return key;
    }
    format!("[{suite}] {key}")
}

/// The suite that a key's text names, which may be empty, and the rest of that text.
pub fn split(key: &str) -> (&str, &str) {
    let parts = key.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    parts.unwrap_or(("", key))
}

/// envtest checks the server's health, reads discovery, waits for the namespace `default`, and
/// installs CRDs and webhook configurations.
fn is_made_by_envtest(request: &Request) -> bool {
    if !request.is_resource() {
        return true;
    }
    match request.resource() {
        "namespaces" => request.is(Verb::Get) && request.name() == "default",
        "customresourcedefinitions"
        | "mutatingwebhookconfigurations"
        | "validatingwebhookconfigurations" => !request.is_watch() && !request.is(Verb::List),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_request_that_envtest_would_not_make_ends_the_start_up() {
        let suite = Suite::new("a".into(), || {});
        let take = |line, second| {
            suite.take_as_start_up(&Request::from_line(line), Duration::from_secs(second))
        };
        assert!(take("GET /healthz", 1));
        assert!(take("GET /api/v1/namespaces/default", 2));
        assert!(take(
            "POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions",
            3
        ));
        assert!(take("GET /apis/example.com/v1", 4));
        assert!(!take("POST /api/v1/namespaces", 5));
        assert!(!take("GET /healthz", 6));
        assert_eq!(suite.start_up_ended(), Some(Duration::from_secs(5)));
    }

    #[test]
    fn a_key_gives_back_its_suite() {
        for suite in ["", ".", "internal/my controller"] {
            assert_eq!(
                split(&qualify(suite, "get a [b] c".into())),
                (suite, "get a [b] c")
            );
        }
    }
}
