//! The status in Prometheus's text format.

use super::ProxyStatus;
use super::status::RuleStatus;

pub const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub fn render(status: &ProxyStatus) -> String {
    let single = |value: u64| vec![(String::new(), value)];
    let by_rule = |value: fn(&RuleStatus) -> u64| {
        let escaped = |name: &str| {
            name.replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('\n', "\\n")
        };
        let labels = |rule: &RuleStatus| {
            format!(
                "{{rule=\"{}\",at=\"{}\"}}",
                escaped(&rule.name),
                rule.at.name()
            )
        };
        status
            .rules
            .iter()
            .map(|rule| (labels(rule), value(rule)))
            .collect()
    };
    let families = [
        (
            "rule_matches_total",
            "counter",
            "Matches of a rule since the last switch.",
            by_rule(|rule| rule.matches),
        ),
        (
            "rule_firings_total",
            "counter",
            "Firings of a rule since the last switch.",
            by_rule(|rule| rule.firings),
        ),
        (
            "switches_total",
            "counter",
            "Profile switches.",
            single(status.epoch),
        ),
        (
            "connections_total",
            "counter",
            "Client connections accepted.",
            single(status.connections),
        ),
        (
            "requests_total",
            "counter",
            "Requests read.",
            single(status.requests),
        ),
        (
            "open_connections",
            "gauge",
            "Client connections open now.",
            single(status.open_connections),
        ),
    ];
    let mut text = String::new();
    for (name, kind, help, samples) in families {
        text += &format!("# HELP kubefault_{name} {help}\n# TYPE kubefault_{name} {kind}\n");
        text.extend(
            samples
                .iter()
                .map(|(labels, value)| format!("kubefault_{name}{labels} {value}\n")),
        );
    }
    text
}
