//! Why a profile cannot be loaded, and the limits on one.

use crate::base::text::printable;
use crate::base::{file, yaml};

pub const LIMIT_MIB: u64 = 1;
pub const MAX_BYTES: usize = (LIMIT_MIB as usize) << 20;
pub const MAX_RULES: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(transparent)]
    Invalid(#[from] yaml::Error),
    #[error("`{name}` is neither a file nor a built-in profile; {hint}")]
    Unknown { name: String, hint: String },
    #[error("no built-in profile is called `{name}`; {hint}")]
    NoSuchBuiltIn { name: String, hint: String },
    #[error("the profile is over the size limit of {LIMIT_MIB} MiB")]
    TooLarge,
    #[error("the profiles together are over the limit of {MAX_RULES} rules")]
    TooManyRules,
    #[error("the profiles have different seeds, {0} and {1}; choose one with --seed")]
    SeedsDiffer(u64, u64),
    #[error("two rules are called `{0}`; give one of them another `name`")]
    SameName(String),
    #[error("rule `{}` has `{fault}`, but kubefault did not start the client; use `kubefault run -- COMMAND`", printable(.rule))]
    NeedsRun { rule: String, fault: &'static str },
    #[error("{}, which is for a controller; use `kubefault run --sample FILE -- COMMAND`", printable(.0))]
    NeedsScenario(String),
    #[error("two profiles have `steps`, and a run can take only one set of them; leave one out")]
    StepsDiffer,
}
