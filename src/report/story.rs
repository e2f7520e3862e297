//! The few things that happened around a fault, in order.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoryLine {
    pub t: f64,
    pub text: String,
    /// Whether this line is the fault itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fault: bool,
}
