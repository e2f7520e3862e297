//! What is wrong, apart from when it showed, how often, and under which random names.

use std::collections::BTreeSet;
use std::fmt;

use kubefault_text::resource::qualified;
use serde::{Deserialize, Serialize};

use crate::measure::Way;

/// What a [`Difference`](crate::Difference) found. Each `line` is the first word of some lines of
/// `--observe`, or `*` if that is an id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(tag = "is", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant says what its fields are")]
pub enum Symptom {
    /// There are too few such objects.
    Missing { object: ObjectPattern },
    /// The step made too many.
    Extra { object: ObjectPattern },
    /// One from before the step should have gone.
    LeftOver { object: ObjectPattern },
    /// One was deleted and made again.
    Remade { object: ObjectPattern },
    /// The most telling of its wrong fields is at `path`.
    Field { object: ObjectPattern, path: String },
    /// One is still terminating.
    Stuck { object: ObjectPattern },
    /// The writes to objects of these kinds never stop. With no kinds, the writes change nothing.
    Restless { kinds: BTreeSet<String> },
    /// The controller ended by itself. Many exit on any error as they start, and a panic at work
    /// must not be hidden among those.
    Crashed {
        exit: CrashExit,
        while_starting: bool,
    },
    /// There are too few such lines.
    MissingLine { line: String },
    /// The step added too many.
    ExtraLine { line: String },
    /// One from before the step should have gone.
    LeftOverLine { line: String },
    /// The password at `path` of a Secret was given another value.
    Replaced { object: ObjectPattern, path: String },
    /// A claim was deleted.
    Destroyed { object: ObjectPattern },
    /// One was made again after its owner had gone.
    Revived { object: ObjectPattern },
    /// One was made again while its owner was being deleted.
    Undying { object: ObjectPattern },
    /// A write of its finalizers took off the one that another client had just put on.
    LostFinalizer { object: ObjectPattern },
    /// An expression of `--always` did not hold.
    Broken { expression: String },
    /// The `state` is wrong if it is reached in this way.
    After { way: Way, state: Box<Symptom> },
}

/// A family of objects. In its namespace and name, `*` stands for numbers and random parts.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct ObjectPattern {
    /// Empty for the core group.
    pub group: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Empty for objects that are not namespaced.
    pub namespace: String,
    /// Such as `db-*`.
    pub name: String,
}

/// How a controller ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CrashExit {
    /// It exited with this status.
    Code(i32),
    /// The signal of this number ended it.
    Signal(i32),
    /// The checkpoint does not say.
    Unknown,
}

impl Symptom {
    /// The text that a finding's id is made from. People commit those ids, so it may never change.
    pub fn identity(&self) -> String {
        match self {
            Self::Missing { object } => format!("missing {object}"),
            Self::Extra { object } => format!("extra {object}"),
            Self::LeftOver { object } => format!("left-over {object}"),
            Self::Remade { object } => format!("remade {object}"),
            Self::Field { object, path } => format!("field {object} {path}"),
            Self::Stuck { object } => format!("stuck {object}"),
            Self::Restless { kinds } => {
                let mut words = vec!["restless"];
                words.extend(kinds.iter().map(String::as_str));
                words.join(" ")
            }
            Self::Crashed {
                exit,
                while_starting,
            } => {
                let when = if *while_starting {
                    "starting"
                } else {
                    "working"
                };
                match exit {
                    CrashExit::Code(code) => format!("crashed {when} exit {code}"),
                    CrashExit::Signal(number) => format!("crashed {when} signal {number}"),
                    CrashExit::Unknown => format!("crashed {when}"),
                }
            }
            Self::MissingLine { line } => format!("missing-line {line}"),
            Self::ExtraLine { line } => format!("extra-line {line}"),
            Self::LeftOverLine { line } => format!("left-over-line {line}"),
            Self::Replaced { object, path } => format!("replaced {object} {path}"),
            Self::Destroyed { object } => format!("destroyed {object}"),
            Self::Revived { object } => format!("revived {object}"),
            // The mistake is one, whichever of the children shows it first.
            Self::Undying { .. } => "undying".to_owned(),
            Self::LostFinalizer { object } => format!("lost-finalizer {object}"),
            Self::Broken { expression } => format!("broken {expression}"),
            Self::After { way, state } => {
                let way = match way {
                    Way::Edit | Way::Undo => "edit",
                    Way::Rollback => "rollback",
                    Way::Overlap => "overlap",
                };
                format!("{way}: {}", state.identity())
            }
        }
    }
}

impl CrashExit {
    /// Reads one of a checkpoint's crashes.
    pub(crate) fn of(crash: &str) -> Self {
        let Some((word, number)) = crash.split_once(' ') else {
            return Self::Unknown;
        };
        match (word, number.parse()) {
            ("exit", Ok(code)) => Self::Code(code),
            ("signal", Ok(number)) => Self::Signal(number),
            _ => Self::Unknown,
        }
    }
}

impl fmt::Display for ObjectPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ", qualified(&self.kind, &self.group))?;
        if !self.namespace.is_empty() {
            write!(formatter, "{}/", self.namespace)?;
        }
        formatter.write_str(&self.name)
    }
}
