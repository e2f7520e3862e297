//! What the user has said about edits.

use std::fmt;
use std::str::FromStr;

use kubefault_text::glob::Glob;
use kubefault_text::resource::is_at_or_beneath;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::yaml::{self, Allowance};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wishes {
    /// The fields to leave out, with all that is beneath them. Each may have `*` in it.
    pub skip: Vec<String>,
    pub values: Vec<GivenValue>,
}

/// One `--edit-value`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GivenValue {
    pub field: String,
    pub value: Value,
}

impl Wishes {
    pub(super) fn skips(&self, field: &str) -> bool {
        self.skip
            .iter()
            .any(|skipped| Glob::new(skipped).matches(field))
    }

    pub(super) fn values_for(&self, field: &str) -> Vec<&Value> {
        let given = self.values.iter().filter(|given| given.field == field);
        given.map(|given| &given.value).collect()
    }

    /// Whether a value is given for the field, or for one beneath it.
    pub(super) fn leads_to_a_value(&self, field: &str) -> bool {
        let mut values = self.values.iter();
        values.any(|given| is_at_or_beneath(&given.field, field))
    }
}

impl FromStr for GivenValue {
    type Err = String;

    fn from_str(given: &str) -> Result<Self, String> {
        const FORM: &str =
            "write PATH=VALUE, such as spec.version=16.4 or 'spec.tls={mode: strict}'";
        let (field, text) = given.split_once('=').ok_or(FORM)?;
        // In a list, a scalar is a document too.
        let listed = format!("[{text}]");
        let documents =
            yaml::read_stream("the value", listed.as_bytes(), &mut Allowance::default());
        let documents = documents.map_err(|cause| cause.to_string())?;
        match documents.first().and_then(|it| it.value.as_array()) {
            Some(values) if values.len() == 1 => Ok(Self {
                field: field.trim().into(),
                value: values[0].clone(),
            }),
            _ => Err(FORM.into()),
        }
    }
}

impl fmt::Display for GivenValue {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}={}", self.field, self.value)
    }
}
