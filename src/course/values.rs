//! Values that a schema allows for one field.

use regex_lite::Regex;
use serde_json::{Map, Value, json};

use super::embedded;
use super::schema::{Schema, Shape};

const MOST_CHOICES: usize = 3;
/// No object requires others to this depth, unless it requires itself.
const DEEPEST_REQUIRED: usize = 6;
const WORD: &str = "kubefault";
/// A number with one of these in its name starts a timer, which must not go off during a run.
const TIMERS: [&str; 7] = [
    "deadline", "delay", "interval", "period", "seconds", "timeout", "ttl",
];
const LONG_TIME: i64 = 3600;
const SOME_PORT: i64 = 8443;
/// Of these, the first that fits a pattern is taken.
const FOR_PATTERNS: [&str; 9] = [
    "2Gi",
    "1h",
    WORD,
    "1.2.3",
    "v1.2.3",
    "2",
    "example.com",
    "/kubefault",
    "https://example.com",
];
const FORMATS: [(&str, &str); 9] = [
    ("byte", "a3ViZWZhdWx0"),
    ("cidr", "192.0.2.0/24"),
    ("date", "2099-01-01"),
    ("date-time", "2099-01-01T00:00:00Z"),
    ("duration", "1h"),
    ("email", "kubefault@example.com"),
    ("hostname", "example.com"),
    ("ipv4", "192.0.2.1"),
    ("uri", "https://example.com"),
];

pub struct Choice {
    pub value: Value,
    /// Whether the schema says too little to know that the value means anything.
    pub is_guess: bool,
}

/// Other values than `present` for a field that is no collection.
pub fn others(name: &str, schema: Schema, present: Option<&Value>) -> Vec<Choice> {
    let current = present.unwrap_or(schema.get("default"));
    let mut choices = match (schema.get("enum").as_array(), schema.shape()) {
        (Some(listed), _) => listed.iter().cloned().map(Choice::sure).collect(),
        (None, Shape::Boolean) => vec![Choice::sure(json!(*current != true))],
        (None, Shape::Number | Shape::Text) if current.is_number() => neighbours(schema, current),
        (None, Shape::Number) => vec![Choice::sure(first_number(name, schema))],
        (None, Shape::Text) => Vec::from_iter(text(name, schema, current.as_str())),
        (None, Shape::List | Shape::Map | Shape::Record | Shape::Unknown) => Vec::new(),
    };
    choices.retain(|choice| choice.value != *current && choice.value != "");
    choices.truncate(MOST_CHOICES);
    choices
}

/// The least that the schema allows. `None` if it needs a value that cannot be made up.
pub fn least(name: &str, schema: Schema) -> Option<Choice> {
    least_within(name, schema, DEEPEST_REQUIRED)
}

fn least_within(name: &str, schema: Schema, depth: usize) -> Option<Choice> {
    let depth = depth.checked_sub(1)?;
    match schema.shape() {
        Shape::Record => {
            let mut fields = Map::new();
            let mut is_guess = false;
            for (name, property) in schema.properties() {
                if schema.requires(name) {
                    let choice = least_within(name, property, depth)?;
                    is_guess |= choice.is_guess;
                    fields.insert(name.into(), choice.value);
                }
            }
            let value = fields.into();
            Some(Choice { value, is_guess })
        }
        Shape::List => {
            let item = least_within(name, schema.member(), depth)?;
            let value = json!([item.value]);
            Some(Choice { value, ..item })
        }
        Shape::Map => Some(Choice::sure(json!({}))),
        Shape::Unknown => None,
        Shape::Boolean | Shape::Number | Shape::Text => match schema.get("default") {
            Value::Null => others(name, schema, None).into_iter().next(),
            default => Some(Choice::sure(default.clone())),
        },
    }
}

/// Zero is left out. What was once there and has been scaled away may rightly be remembered.
fn neighbours(schema: Schema, current: &Value) -> Vec<Choice> {
    let number = current.as_f64().unwrap_or_default() as i64;
    let step = schema.get("multipleOf").as_i64().unwrap_or(1);
    let (lowest, highest) = bounds(schema);
    let mut numbers = vec![number.saturating_add(step), number.saturating_sub(step)];
    numbers.retain(|number| (lowest.max(1)..=highest).contains(number));
    numbers
        .into_iter()
        .map(|it| Choice::sure(json!(it)))
        .collect()
}

fn first_number(name: &str, schema: Schema) -> Value {
    let name = name.to_lowercase();
    let wanted = if TIMERS.iter().any(|word| name.contains(word)) {
        LONG_TIME
    } else if name.ends_with("port") {
        SOME_PORT
    } else {
        2
    };
    let (lowest, highest) = bounds(schema);
    json!(wanted.min(highest).max(lowest))
}

fn bounds(schema: Schema) -> (i64, i64) {
    let bound = |keyword: &str, exclusive: &str, inwards: i64| {
        let bound = schema.get(keyword).as_f64()? as i64;
        let is_excluded = schema.get(exclusive) == true;
        Some(bound.saturating_add(if is_excluded { inwards } else { 0 }))
    };
    (
        bound("minimum", "exclusiveMinimum", 1).unwrap_or(i64::MIN),
        bound("maximum", "exclusiveMaximum", -1).unwrap_or(i64::MAX),
    )
}

fn text(name: &str, schema: Schema, current: Option<&str>) -> Option<Choice> {
    if let Some(larger) = current.and_then(doubled) {
        return Some(Choice::sure(json!(larger)));
    }
    if embedded::is_image(name) {
        return Some(Choice::guess(&embedded::with_tag(current, WORD)));
    }
    if embedded::is_reference(name) {
        return None;
    }
    if let Some((_, value)) = FORMATS
        .iter()
        .find(|(format, _)| schema.get("format") == format)
    {
        return Some(Choice::guess(value));
    }
    let Some(pattern) = schema.get("pattern").as_str() else {
        return Some(Choice::guess(WORD));
    };
    let pattern = Regex::new(pattern).ok()?;
    let mut fitting = FOR_PATTERNS.iter().filter(|it| pattern.is_match(it));
    fitting
        .find(|it| Some(**it) != current)
        .map(|it| Choice::guess(it))
}

/// Twice a quantity or a duration, such as `500m`, `1Gi` or `30s`.
fn doubled(text: &str) -> Option<String> {
    const UNITS: [&str; 11] = ["m", "k", "M", "G", "Ki", "Mi", "Gi", "Ti", "s", "h", "%"];
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let number: u32 = text.strip_suffix(unit)?.parse().ok()?;
    UNITS
        .contains(&unit)
        .then(|| format!("{}{unit}", u64::from(number) * 2))
}

impl Choice {
    pub fn sure(value: Value) -> Self {
        Self {
            value,
            is_guess: false,
        }
    }

    fn guess(text: &str) -> Self {
        Self {
            value: text.into(),
            is_guess: true,
        }
    }
}
