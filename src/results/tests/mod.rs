//! Results and stories, from made-up files.

mod exploration;
mod sharing;
mod story;

use serde_json::{Value, json};

use crate::journal::Journal;

/// A journal in which one rule, `r`, fires at second 1 on request 1 and connection 1.
#[derive(Clone)]
struct SampleRun {
    lines: Vec<Value>,
    requests: u64,
}

impl SampleRun {
    fn under(rule: Value) -> Self {
        let rule = merged(json!({"name": "r", "at": "request"}), rule);
        let fault = json!({"type": "fault", "t": 1, "epoch": 0, "rule": "r", "key": "k", "n": 1,
            "at": rule["at"], "fault": rule["fault"], "conn": 1, "request": 1});
        Self::idle(json!([rule])).with(fault)
    }

    /// A journal in which none of `rules` has fired.
    fn idle(rules: Value) -> Self {
        let start = json!({"type": "start", "t": 0, "epoch": 0, "format": 1, "seed": 1,
            "mode": "terminate", "profile": {"rules": rules}});
        Self {
            lines: vec![start],
            requests: 0,
        }
    }

    fn with(mut self, line: Value) -> Self {
        self.lines.push(line);
        self
    }

    /// Adds a list of secrets on connection 1 that takes 0.1 s and gets a 200, but for `changes`.
    fn request(mut self, started: f64, changes: Value) -> Self {
        self.requests += 1;
        let ended = started + 0.1;
        let usual = json!({"type": "request", "request": self.requests, "conn": 1, "method": "GET",
            "verb": "list", "resource": "secrets", "namespace": "n", "path": "/p", "status": 200,
            "started": started, "t": ended, "answered": ended});
        self.with(merged(usual, changes))
    }

    fn event(self, t: f64, event: &str, name: &str) -> Self {
        self.with(
            json!({"type": "event", "t": t, "event": event, "resource": "secrets",
            "namespace": "n", "name": name}),
        )
    }

    /// Ends the journal at second 99, but for `changes`.
    fn end(self, changes: Value) -> Self {
        self.with(merged(json!({"type": "end", "t": 99}), changes))
    }

    fn file(&self) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text: String = self.lines.iter().map(|line| format!("{line}\n")).collect();
        std::fs::write(file.path(), text).unwrap();
        file
    }

    fn journal(&self) -> Journal {
        Journal::read(self.file().path()).unwrap()
    }
}

fn merged(mut base: Value, changes: Value) -> Value {
    for (key, value) in changes.as_object().unwrap() {
        base[key] = value.clone();
    }
    base
}

/// A request that we cut before its answer.
fn cut() -> Value {
    json!({"status": null, "answered": null, "ended_by": "injected"})
}

fn create(object: &str, created: &str) -> Value {
    json!({"method": "POST", "verb": "create", "status": 201, "object": object, "created": created})
}

/// The same request, applied by the upstream and cut before its answer.
fn lost(request: Value) -> Value {
    merged(merged(request, cut()), json!({"upstream_status": 201}))
}
