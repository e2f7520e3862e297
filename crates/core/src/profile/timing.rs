//! The keys of a rule that say how often it fires, and when.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::{Value, json};

use super::range;
use super::value::{name_in, one_or_list};
use crate::base::node::{Invalid, Node};
use crate::base::text;

const SHORTEST_WINDOW: Duration = Duration::from_millis(1);

/// Which occurrences a rule fires on. All that is given must hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    pub per: Per,
    pub probability: f64,
    /// Empty for any occurrence.
    pub nth: Vec<RangeInclusive<u64>>,
    pub every: Option<u64>,
    /// A cap on firings, over all keys.
    pub times: Option<u64>,
    pub during: Option<Window>,
}

/// What has a counter of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Per {
    Resource,
    Object,
    Rule,
}

/// When a rule is in force. Times are counted from when the profile took effect.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Window {
    pub from: Duration,
    /// `None` if it never closes.
    pub length: Option<Duration>,
    /// How long from one opening to the next, if it repeats.
    pub period: Option<Duration>,
}

/// The point in a connection or stream at which a fault strikes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum After {
    Bytes(u64),
    Time(Duration),
    Idle(Duration),
}

/// Which bytes of a connection or stream a rule shapes and counts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Direction {
    /// Those that go to the client.
    #[default]
    Download,
    /// Those that go to the upstream.
    Upload,
}

impl Schedule {
    pub(super) fn read(rule: &Node) -> Result<Self, Invalid> {
        let per = rule.optional("per", |node| node.choice("counter", &Per::ALL))?;
        let probability =
            rule.optional("probability", |node| node.parse(text::parse_probability))?;
        let nth = rule.optional("nth", |list| list.each(read_occurrences))?;
        let schedule = Self {
            per: per.unwrap_or(Per::Resource),
            probability: probability.unwrap_or(1.0),
            nth: nth.unwrap_or_default(),
            every: rule.optional("every", Node::positive)?,
            times: rule.optional("times", Node::positive)?,
            during: rule.optional("during", Window::read)?,
        };
        if !schedule.has_an_occurrence() {
            return Err(rule.invalid("no occurrence satisfies both `nth` and `every`; remove one"));
        }
        Ok(schedule)
    }

    /// Adds to `rule` the keys that differ from their defaults.
    pub(super) fn write_to(&self, rule: &mut Value) {
        if self.per != Per::Resource {
            rule["per"] = json!(name_in(&Per::ALL, &self.per));
        }
        if self.probability != 1.0 {
            rule["probability"] = json!(self.probability);
        }
        if !self.nth.is_empty() {
            rule["nth"] = one_or_list(self.nth.iter().map(range::to_value));
        }
        if let Some(every) = self.every {
            rule["every"] = json!(every);
        }
        if let Some(times) = self.times {
            rule["times"] = json!(times);
        }
        if let Some(window) = self.during {
            rule["during"] = window.to_value();
        }
    }

    fn has_an_occurrence(&self) -> bool {
        let Some(every) = self.every else {
            return true;
        };
        let holds_a_multiple = |range: &RangeInclusive<u64>| {
            let last_multiple = range.end() / every * every;
            last_multiple > 0 && range.contains(&last_multiple)
        };
        self.nth.is_empty() || self.nth.iter().any(holds_a_multiple)
    }
}

impl Per {
    pub(super) const ALL: [(&str, Self); 3] = [
        ("resource", Self::Resource),
        ("object", Self::Object),
        ("rule", Self::Rule),
    ];
}

impl Direction {
    pub(super) const ALL: [(&str, Self); 2] =
        [("download", Self::Download), ("upload", Self::Upload)];
}

impl Window {
    /// When the window opened, if it is open at `now`.
    pub fn opened(&self, now: Duration) -> Option<Duration> {
        let start = self.latest_start(now)?;
        match self.length {
            Some(length) if now >= start + length => None,
            _ => Some(start),
        }
    }

    /// When it next opens or closes.
    pub fn next_change(&self, now: Duration) -> Option<Duration> {
        let Some(start) = self.latest_start(now) else {
            return Some(self.from);
        };
        if self.opened(now).is_some() {
            Some(start + self.length?)
        } else {
            Some(start + self.period?)
        }
    }

    pub fn to_value(self) -> Value {
        let mut value = json!({"from": text::duration(self.from)});
        if let Some(length) = self.length {
            value["for"] = json!(text::duration(length));
        }
        if let Some(period) = self.period {
            value["period"] = json!(text::duration(period));
        }
        value
    }

    fn latest_start(&self, now: Duration) -> Option<Duration> {
        let elapsed = now.checked_sub(self.from)?;
        let Some(period) = self.period else {
            return Some(self.from);
        };
        Some(now - Duration::from_nanos_u128(elapsed.as_nanos() % period.as_nanos()))
    }

    fn read(node: &Node) -> Result<Self, Invalid> {
        node.only(&["from", "for", "period"])?;
        let window = Self {
            from: node.optional("from", Node::duration)?.unwrap_or_default(),
            length: node.optional("for", Node::duration)?,
            period: node.optional("period", Node::duration)?,
        };
        match (window.length, window.period) {
            (Some(length), _) if length < SHORTEST_WINDOW => {
                let shortest = text::duration(SHORTEST_WINDOW);
                Err(node.invalid(format!("`for` must be {shortest} or more")))
            }
            (None, Some(_)) => {
                Err(node.invalid("a `period` needs a `for`: how long each window is open"))
            }
            (Some(length), Some(period)) if period < length => {
                Err(node.invalid("`period` must be at least as long as `for`"))
            }
            _ => Ok(window),
        }
    }
}

impl After {
    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        node.only(&["bytes", "time", "idle"])?;
        match node.entries()?.as_slice() {
            [("bytes", size)] => Ok(Self::Bytes(size.parse(text::parse_size)?)),
            [("time", time)] => Ok(Self::Time(time.duration()?)),
            [("idle", idle)] => Ok(Self::Idle(idle.duration()?)),
            _ => Err(node.invalid("`after` takes exactly one of bytes, time and idle")),
        }
    }

    pub(super) fn to_value(self) -> Value {
        match self {
            Self::Bytes(bytes) => json!({"bytes": bytes}),
            Self::Time(time) => json!({"time": text::duration(time)}),
            Self::Idle(idle) => json!({"idle": text::duration(idle)}),
        }
    }
}

fn read_occurrences(node: &Node) -> Result<RangeInclusive<u64>, Invalid> {
    let range = range::read(node)?;
    if *range.end() == 0 {
        return Err(node.invalid("occurrences count from 1"));
    }
    Ok(range)
}
