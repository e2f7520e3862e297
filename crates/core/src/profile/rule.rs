//! One rule, and the checks that refuse one that could never apply.

use serde_json::{Value, json};
use siphasher::sip::SipHasher24;

use super::expect::Expect;
use super::fault::{Fault, Need, SYNTAX};
use super::matching::{Field, Match};
use super::stage::{Mode, Stage};
use super::timing::{After, Direction, Schedule};
use crate::base::node::{Invalid, Node};
use crate::tls::Flaw;

pub(super) const KEYS: [&str; 14] = [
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
    "direction",
    "after",
    "fault",
    "expect",
];

const PASSTHROUGH_REMEDY: &str =
    "use --mode terminate, or add `mode: terminate` to its match to leave it out";

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub name: String,
    pub matcher: Match,
    /// The only mode in which the rule is loaded.
    pub mode: Option<Mode>,
    pub schedule: Schedule,
    pub at: Stage,
    pub direction: Direction,
    pub after: Option<After>,
    /// Never empty.
    pub faults: Vec<Fault>,
    pub expect: Option<Expect>,
}

impl Rule {
    /// Reads a rule, and refuses one that cannot work in the mode that the proxy is `running` in.
    pub fn read(node: &Node, running: Option<Mode>) -> Result<Self, Invalid> {
        node.only(&KEYS)?;
        let Some(fault) = node.get("fault") else {
            return Err(node.invalid("this rule has no `fault`; add one, such as `fault: eof`"));
        };
        let faults = Fault::read_list(&fault)?;
        let direction = read_direction(node, &faults)?;
        let at = read_stage(node, &fault, &faults, direction)?;
        let matcher = match node.get("match") {
            Some(matcher) => Match::read(&matcher, at)?,
            None => Match::everything(at),
        };
        let mut rule = Self {
            name: node.optional("name", Node::text)?.unwrap_or_default(),
            matcher,
            mode: read_mode(node)?,
            schedule: Schedule::read(node)?,
            at,
            direction,
            after: node.optional("after", After::read)?,
            faults,
            expect: node.optional("expect", Expect::read)?,
        };
        if let Some(after) = node.get("after")
            && !at.lasts()
        {
            return Err(after.invalid_key(format!(
                "`after` needs `at: stream` or `at: connection`; `{}` is a single moment",
                at.name()
            )));
        }
        rule.check_possible(rule.mode.or(running))
            .map_err(|message| node.invalid(message))?;
        if rule.name.is_empty() {
            rule.name = rule.default_name();
        }
        Ok(rule)
    }

    /// Whether the connection, request or event is over once this rule has fired on it.
    pub fn is_final(&self) -> bool {
        self.faults.iter().any(Fault::is_final)
    }

    pub fn to_value(&self) -> Value {
        let mut value = json!({"name": self.name});
        let mut matcher = self.matcher.to_value();
        if let Some(mode) = self.mode {
            matcher.insert("mode".into(), json!(mode));
        }
        if !matcher.is_empty() {
            value["match"] = matcher.into();
        }
        self.schedule.write_to(&mut value);
        value["at"] = json!(self.at);
        if self.direction == Direction::Upload {
            value["direction"] = json!("upload");
        }
        if let Some(after) = self.after {
            value["after"] = after.to_value();
        }
        value["fault"] = Fault::list_value(&self.faults);
        if let Some(expect) = &self.expect {
            value["expect"] = expect.to_value();
        }
        value
    }

    /// Decisions hash the name, so this must never change. It leaves out the probability, so that
    /// raising that only adds firings, and `expect`, which only judges them.
    fn default_name(&self) -> String {
        let mut rule = self.clone();
        rule.expect = None;
        rule.schedule.probability = 1.0;
        let mut content = rule.to_value();
        content.sort_all_objects();
        let hash = SipHasher24::new().hash(content.to_string().as_bytes()) as u32;
        let last_fault = self.faults.last().map_or("", Fault::name);
        format!("{}-{last_fault}-{hash:08x}", self.at.name())
    }

    fn check_possible(&self, mode: Option<Mode>) -> Result<(), String> {
        let passthrough = mode == Some(Mode::Passthrough);
        if passthrough && self.at >= Stage::Request {
            return Err(format!(
                "passthrough cannot see the `{}` stage; {PASSTHROUGH_REMEDY}",
                self.at.name()
            ));
        }
        if self.at == Stage::Listen && self.faults.len() > 1 {
            return Err("an outage has one fault; write a rule for each window".into());
        }
        if self.direction == Direction::Upload && self.matcher.uses(Field::Code) {
            return Err("an upload begins before `code` is known; remove one of the two".into());
        }
        for fault in &self.faults {
            if passthrough && *fault == Fault::BadCert(Flaw::Rotated) {
                return Err(format!(
                    "passthrough has no CA of its own to rotate; {PASSTHROUGH_REMEDY}"
                ));
            }
            if passthrough && matches!(fault, Fault::GoAway(_)) {
                return Err(format!(
                    "passthrough cannot write a GOAWAY; {PASSTHROUGH_REMEDY}"
                ));
            }
            if let Some(needed) = self.left_out_by_match(fault.need()) {
                let name = fault.name();
                return Err(format!(
                    "`{name}` needs {needed}, which this match leaves out"
                ));
            }
        }
        Ok(())
    }

    /// The need in words, if no traffic that the match lets through can meet it.
    fn left_out_by_match(&self, need: Need) -> Option<&'static str> {
        let admits = |field, values: &[&str]| self.matcher.admits_any(field, values);
        let admits_http2 = admits(Field::Protocol, &["h2"])
            && admits(Field::Alpn, &["h2"])
            && admits(Field::Upgrade, &["none"]);
        let admits_upgrade = admits(Field::Protocol, &["http/1.1"])
            && admits(Field::Upgrade, &["spdy", "websocket", "any"]);
        match need {
            Need::Http2 if !admits_http2 => Some("HTTP/2"),
            Need::Upgrade if !admits_upgrade => Some("an upgrade"),
            Need::Watch | Need::ReadableWatch if !admits(Field::Verb, &["watch"]) => {
                Some("a watch")
            }
            Need::List if !admits(Field::Verb, &["list"]) => Some("a list"),
            Need::UpdateOrPatch if !admits(Field::Verb, &["update", "patch"]) => {
                Some("an update or a patch")
            }
            Need::WatchOrList if !admits(Field::Verb, &["watch", "list"]) => {
                Some("a watch or a list")
            }
            Need::GetOrList if !admits(Field::Verb, &["get", "list"]) => Some("a get or a list"),
            _ => None,
        }
    }
}

/// `mode` may stand in the match or beside it.
fn read_mode(rule: &Node) -> Result<Option<Mode>, Invalid> {
    let in_match = rule.get("match").and_then(|matcher| matcher.get("mode"));
    match in_match.or(rule.get("mode")) {
        Some(mode) => Ok(Some(mode.choice("mode", &Mode::ALL)?)),
        None => Ok(None),
    }
}

fn read_direction(rule: &Node, faults: &[Fault]) -> Result<Direction, Invalid> {
    let Some(given) = rule.get("direction") else {
        return Ok(Direction::Download);
    };
    let direction = given.choice("direction", &Direction::ALL)?;
    if direction == Direction::Upload
        && let Some(fault) = faults.iter().find(|fault| !fault.can_strike_upload())
    {
        let possible = SYNTAX.iter().filter(|syntax| syntax.on_uploads);
        let names: Vec<&str> = possible.map(|syntax| syntax.name).collect();
        return Err(given.invalid(format!(
            "`{}` cannot happen to an upload; remove `direction`, or write one of: {}",
            fault.name(),
            names.join(", ")
        )));
    }
    Ok(direction)
}

fn read_stage(
    rule: &Node,
    fault: &Node,
    faults: &[Fault],
    direction: Direction,
) -> Result<Stage, Invalid> {
    let mut possible = Stage::ALL.map(|(_, stage)| stage).to_vec();
    possible.retain(|stage| faults.iter().all(|fault| fault.can_strike_at(*stage)));
    let names: Vec<&str> = faults.iter().map(Fault::name).collect();
    let what = names.join(", ");
    let mut upload = "";
    if direction == Direction::Upload {
        possible.retain(|stage| stage.lasts());
        upload = " to an upload";
    }
    if possible.is_empty() {
        return Err(fault.invalid(format!(
            "`{what}` have no stage in common; write a rule for each"
        )));
    }

    if let Some(at) = rule.get("at") {
        let stage = at.choice("stage", &Stage::ALL)?;
        if !possible.contains(&stage) {
            return Err(at.invalid(format!(
                "`{what}` cannot happen{upload} at `{}`; write one of: {}",
                stage.name(),
                list(&possible)
            )));
        }
        return Ok(stage);
    }

    // If no stage suits the rest of the rule, a later check names the key that is at fault.
    let suitable = suitable_stages(rule, &possible);
    let candidates = if suitable.is_empty() {
        possible
    } else {
        suitable
    };
    match candidates.as_slice() {
        [only] => Ok(*only),
        _ if candidates.contains(&Stage::Request) => Ok(Stage::Request),
        _ => Err(rule.invalid(format!(
            "`{what}` needs an `at`; write one of: {}",
            list(&candidates)
        ))),
    }
}

/// Those of `stages` at which the rule's `match` and `after` make sense.
fn suitable_stages(rule: &Node, stages: &[Stage]) -> Vec<Stage> {
    let mut suitable = stages.to_vec();
    if let Some(matcher) = rule.get("match") {
        suitable.retain(|stage| Match::read(&matcher, *stage).is_ok());
    }
    if rule.get("after").is_some() {
        suitable.retain(|stage| stage.lasts());
    }
    suitable
}

fn list(stages: &[Stage]) -> String {
    let names: Vec<&str> = stages.iter().map(|stage| stage.name()).collect();
    names.join(", ")
}
