//! The status in Prometheus's text format.

use super::status::{ProxyStatus, RuleStatus};

pub const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub fn render(status: &ProxyStatus) -> String {
    let mut page = MetricsPage(String::new());
    let help = "Matches of a rule since the last switch.";
    page.by_rule("rule_matches_total", help, status, |rule| rule.matches);
    let help = "Firings of a rule since the last switch.";
    page.by_rule("rule_firings_total", help, status, |rule| rule.firings);
    page.counter("switches_total", "Profile switches.", status.epoch);
    let help = "Client connections accepted.";
    page.counter("connections_total", help, status.connections);
    page.counter("requests_total", "Requests read.", status.requests);
    let help = "Client connections open now.";
    page.gauge("open_connections", help, status.open_connections);
    page.0
}

struct MetricsPage(String);

impl MetricsPage {
    fn by_rule(
        &mut self,
        name: &str,
        help: &str,
        status: &ProxyStatus,
        value: fn(&RuleStatus) -> u64,
    ) {
        self.header(name, "counter", help);
        for rule in &status.rules {
            let labels = format!(
                r#"{{rule="{}",at="{}"}}"#,
                escape(&rule.name),
                rule.at.name()
            );
            self.sample(name, &labels, value(rule));
        }
    }

    fn counter(&mut self, name: &str, help: &str, value: u64) {
        self.header(name, "counter", help);
        self.sample(name, "", value);
    }

    fn gauge(&mut self, name: &str, help: &str, value: u64) {
        self.header(name, "gauge", help);
        self.sample(name, "", value);
    }

    fn header(&mut self, name: &str, kind: &str, help: &str) {
        self.0 += &format!("# HELP kubefault_{name} {help}\n# TYPE kubefault_{name} {kind}\n");
    }

    fn sample(&mut self, name: &str, labels: &str, value: u64) {
        self.0 += &format!("kubefault_{name}{labels} {value}\n");
    }
}

fn escape(label: &str) -> String {
    label
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n")
}
