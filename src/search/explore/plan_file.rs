//! Reads the plan that `--dry-run` wrote, which someone may have edited since.

use std::path::Path;

use super::error::Error;
use crate::base::file;
use crate::search::plan::SearchPlan;

const MAX_PLAN_MIB: u64 = 256;

pub fn read_plan(path: &Path) -> Result<SearchPlan, Error> {
    let bad = |cause: String| Error::BadPlan(path.into(), cause);
    let bytes = file::read(path, MAX_PLAN_MIB)?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let plan: SearchPlan = serde_json::from_slice(json).map_err(|cause| bad(cause.to_string()))?;
    plan.check().map_err(bad)?;
    Ok(plan)
}
