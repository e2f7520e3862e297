//! One rule, and the checks that refuse one that could never apply.

use serde_json::{Value, json};
use siphasher::sip::SipHasher24;

use super::matcher::{Field, Match};
use super::timing::Schedule;
use super::{After, Expect, Fault, Mode, Stage, present};
use crate::base::node::{Invalid, Node};

pub(super) const KEYS: [&str; 13] = [
    "name",
    "match",
    "mode",
    "per",
    "probability",
    "nth",
    "every",
    "times",
    "during",
    "at",
    "after",
    "fault",
    "expect",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub name: String,
    pub matcher: Match,
    pub mode: Option<Mode>,
    pub schedule: Schedule,
    pub at: Stage,
    pub after: Option<After>,
    /// Never empty.
    pub faults: Vec<Fault>,
    pub expect: Option<Expect>,
}

impl Rule {
    pub fn read(node: &Node, running: Option<Mode>) -> Result<Self, Invalid> {
        node.only(&KEYS)?;
        let fault = node.get("fault").ok_or_else(|| {
            node.invalid("this rule has no `fault`; add one, such as `fault: eof`")
        })?;
        let faults = Fault::read_list(&fault)?;
        let at = read_stage(node, &fault, &faults)?;
        let mode = node
            .get("match")
            .and_then(|matcher| matcher.get("mode"))
            .or(node.get("mode"));
        let mut rule = Self {
            name: node.optional("name", Node::text)?.unwrap_or_default(),
            matcher: Match::read(&node.get("match").unwrap_or(Node::root(&json!({}))), at)?,
            mode: mode
                .map(|mode| mode.choice("mode", &Mode::ALL))
                .transpose()?,
            schedule: Schedule::read(node)?,
            at,
            after: node.optional("after", After::read)?,
            faults,
            expect: node.optional("expect", Expect::read)?,
        };
        if let Some(after) = node.get("after").filter(|_| !at.lasts()) {
            return Err(after.invalid_key(format!(
                "`after` needs `at: stream` or `at: connection`; `{}` is a single moment",
                at.name()
            )));
        }
        if let Some(message) = rule.obstacle(rule.mode.or(running)) {
            return Err(node.invalid(message));
        }
        if rule.name.is_empty() {
            rule.name = rule.default_name();
        }
        Ok(rule)
    }

    /// Whether it ends its subject.
    pub fn is_final(&self) -> bool {
        self.faults.iter().any(Fault::is_final)
    }

    pub fn to_value(&self) -> Value {
        let mut matcher = self.matcher.to_value();
        matcher.extend(self.mode.map(|mode| ("mode".into(), json!(mode))));
        let parts = [
            present([
                ("name", Some(json!(self.name))),
                ("match", (!matcher.is_empty()).then(|| json!(matcher))),
            ]),
            self.schedule.to_value(),
            present([
                ("at", Some(json!(self.at))),
                ("after", self.after.map(After::to_value)),
                ("fault", Some(Fault::list_value(&self.faults))),
                ("expect", self.expect.as_ref().map(Expect::to_value)),
            ]),
        ];
        Value::Object(
            parts
                .iter()
                .filter_map(Value::as_object)
                .flat_map(Clone::clone)
                .collect(),
        )
    }

    /// Decisions hash the name, so this must never change. It leaves out the probability, so that
    /// raising that only adds firings, and `expect`, which only judges them.
    fn default_name(&self) -> String {
        let mut content = Self {
            expect: None,
            ..self.clone()
        };
        content.schedule.probability = 1.0;
        let mut content = content.to_value();
        content.sort_all_objects();
        let hash = SipHasher24::new().hash(content.to_string().as_bytes());
        format!(
            "{}-{}-{:08x}",
            self.at.name(),
            self.faults[self.faults.len() - 1].name(),
            hash as u32
        )
    }

    /// Why this rule could never apply.
    fn obstacle(&self, mode: Option<Mode>) -> Option<String> {
        const REMEDY: &str =
            "use --mode terminate, or add `mode: terminate` to its match to leave it out";
        let passthrough = mode == Some(Mode::Passthrough);
        if passthrough && self.at >= Stage::Request {
            return Some(format!(
                "passthrough cannot see the `{}` stage; {REMEDY}",
                self.at.name()
            ));
        } else if self.at == Stage::Listen && self.faults.len() > 1 {
            return Some("an outage has one fault; write a rule for each window".into());
        }
        let admits =
            |field, values: &[&str]| values.iter().any(|value| self.matcher.admits(field, value));
        self.faults.iter().find_map(|fault| {
            let need = match fault {
                Fault::GoAway(_) if passthrough => {
                    return Some(format!("passthrough cannot write a GOAWAY; {REMEDY}"));
                }
                Fault::GoAway(_) | Fault::RstStream(_) => {
                    let possible = admits(Field::Protocol, &["h2"])
                        && admits(Field::Alpn, &["h2"])
                        && admits(Field::Upgrade, &["none"]);
                    (!possible).then_some("HTTP/2")
                }
                Fault::StripUpgrade => {
                    let possible = admits(Field::Protocol, &["http/1.1"])
                        && admits(Field::Upgrade, &["spdy", "websocket", "any"]);
                    (!possible).then_some("an upgrade")
                }
                Fault::Expire => {
                    (!admits(Field::Verb, &["watch", "list"])).then_some("a watch or a list")
                }
                Fault::Stale => {
                    (!admits(Field::Verb, &["get", "list"])).then_some("a get or a list")
                }
                _ => None,
            };
            need.map(|need| {
                format!(
                    "`{}` needs {need}, which this match leaves out",
                    fault.name()
                )
            })
        })
    }
}

fn read_stage(rule: &Node, fault: &Node, faults: &[Fault]) -> Result<Stage, Invalid> {
    let stages = Stage::ALL.iter().map(|stage| stage.1);
    let possible: Vec<Stage> = stages
        .filter(|stage| faults.iter().all(|fault| fault.stages().contains(stage)))
        .collect();
    let listed = possible
        .iter()
        .map(|stage| stage.name())
        .collect::<Vec<_>>()
        .join(", ");
    let what = faults
        .iter()
        .map(Fault::name)
        .collect::<Vec<_>>()
        .join(", ");
    match (rule.get("at"), possible.as_slice()) {
        (_, []) => Err(fault.invalid(format!(
            "`{what}` have no stage in common; write a rule for each"
        ))),
        (Some(at), _) => match at.choice("stage", &Stage::ALL)? {
            stage if possible.contains(&stage) => Ok(stage),
            stage => Err(at.invalid(format!(
                "`{what}` cannot happen at `{}`; write one of: {listed}",
                stage.name()
            ))),
        },
        (None, [only]) => Ok(*only),
        (None, _) if possible.contains(&Stage::Request) => Ok(Stage::Request),
        (None, _) => Err(rule.invalid(format!("`{what}` needs an `at`; write one of: {listed}"))),
    }
}
