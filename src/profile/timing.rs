//! The keys of a rule that say how often and when.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::{Value, json};

use super::{one_or_list, present};
use crate::base::node::{Invalid, Node};
use crate::base::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    pub per: Per,
    pub probability: f64,
    /// Empty for any occurrence.
    pub nth: Vec<RangeInclusive<u64>>,
    pub every: Option<u64>,
    pub times: Option<u64>,
    pub during: Option<Window>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Per {
    Resource,
    Object,
    Rule,
}

/// Times are counted from when the profile took effect.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Window {
    pub from: Duration,
    pub length: Option<Duration>,
    pub period: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum After {
    Bytes(u64),
    Time(Duration),
    Idle(Duration),
}

impl Per {
    pub(super) const ALL: [(&str, Self); 3] = [
        ("resource", Self::Resource),
        ("object", Self::Object),
        ("rule", Self::Rule),
    ];
}

impl Schedule {
    pub(super) fn read(rule: &Node) -> Result<Self, Invalid> {
        let occurrences = |node: &Node| match read_range(node)? {
            range if *range.end() == 0 => Err(node.invalid("occurrences count from 1")),
            range => Ok(range),
        };
        let schedule = Self {
            per: rule
                .optional("per", |node| node.choice("counter", &Per::ALL))?
                .unwrap_or(Per::Resource),
            probability: rule
                .optional("probability", |node| node.parse(text::parse_probability))?
                .unwrap_or(1.0),
            nth: rule
                .optional("nth", |list| list.each(occurrences))?
                .unwrap_or_default(),
            every: rule.optional("every", Node::positive)?,
            times: rule.optional("times", Node::positive)?,
            during: rule.optional("during", Window::read)?,
        };
        let has_multiple = |every: u64, range: &RangeInclusive<u64>| {
            range.end() / every * every >= *range.start().max(&1)
        };
        match schedule.every {
            Some(every)
                if !schedule.nth.is_empty()
                    && !schedule.nth.iter().any(|range| has_multiple(every, range)) =>
            {
                Err(rule.invalid("no occurrence satisfies both `nth` and `every`; remove one"))
            }
            _ => Ok(schedule),
        }
    }

    pub(super) fn to_value(&self) -> Value {
        present([
            (
                "per",
                (self.per != Per::Resource).then(|| json!(Per::ALL[self.per as usize].0)),
            ),
            (
                "probability",
                (self.probability != 1.0).then(|| json!(self.probability)),
            ),
            (
                "nth",
                (!self.nth.is_empty()).then(|| one_or_list(self.nth.iter().map(range_value))),
            ),
            ("every", self.every.map(Value::from)),
            ("times", self.times.map(Value::from)),
            ("during", self.during.map(Window::to_value)),
        ])
    }
}

impl Window {
    /// When the window that is open at `now` opened.
    pub fn opened(&self, now: Duration) -> Option<Duration> {
        let start = self.latest_start(now)?;
        self.length
            .is_none_or(|length| now < start + length)
            .then_some(start)
    }

    /// When it next opens or closes.
    pub fn next_change(&self, now: Duration) -> Option<Duration> {
        match (self.latest_start(now), self.opened(now)) {
            (None, _) => Some(self.from),
            (_, Some(start)) => self.length.map(|length| start + length),
            (Some(start), None) => self.period.map(|period| start + period),
        }
    }

    fn latest_start(&self, now: Duration) -> Option<Duration> {
        let elapsed = now.checked_sub(self.from)?;
        let into_period = self.period.map_or(elapsed, |period| {
            Duration::from_nanos_u128(elapsed.as_nanos() % period.as_nanos())
        });
        Some(now - into_period)
    }

    fn read(node: &Node) -> Result<Self, Invalid> {
        node.only(&["from", "for", "period"])?;
        let window = Self {
            from: node.optional("from", Node::duration)?.unwrap_or_default(),
            length: node.optional("for", Node::duration)?,
            period: node.optional("period", Node::duration)?,
        };
        match (window.length, window.period) {
            (Some(length), _) if length < Duration::from_millis(1) => {
                Err(node.invalid("`for` must be 1ms or more"))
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

    pub fn to_value(self) -> Value {
        let field = |value: Option<Duration>| value.map(|value| json!(text::duration(value)));
        present([
            ("from", field(Some(self.from))),
            ("for", field(self.length)),
            ("period", field(self.period)),
        ])
    }
}

impl After {
    pub(super) fn read(node: &Node) -> Result<Self, Invalid> {
        node.only(&["bytes", "time", "idle"])?;
        match node.entries()?.as_slice() {
            [("bytes", size)] => size.parse(text::parse_size).map(Self::Bytes),
            [("time", time)] => time.duration().map(Self::Time),
            [(_, idle)] => idle.duration().map(Self::Idle),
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

/// Reads `3`, `1..3`, `1..` or `..3`. Both ends count.
pub(super) fn read_range(node: &Node) -> Result<RangeInclusive<u64>, Invalid> {
    node.parse(|text| {
        let bound = |part: &str, open| {
            if part.trim().is_empty() {
                Some(open)
            } else {
                part.trim().parse().ok()
            }
        };
        let bounds = match text.split_once("..") {
            Some((start, end)) => bound(start, 0).zip(bound(end, u64::MAX)),
            None => text.trim().parse().ok().map(|only| (only, only)),
        };
        let range = bounds
            .map(|(start, end)| start..=end)
            .filter(|range| !range.is_empty());
        range.ok_or_else(|| format!("`{text}` is not a count or a range; write 3, 1..3 or 2.."))
    })
}

pub(super) fn range_value(range: &RangeInclusive<u64>) -> Value {
    match (range.start(), range.end()) {
        (start, end) if start == end => json!(start),
        (start, &u64::MAX) => json!(format!("{start}..")),
        (start, end) => json!(format!("{start}..{end}")),
    }
}
