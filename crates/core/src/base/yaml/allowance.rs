//! The limits on a whole input, however many files and documents it has.

use serde_json::Value;

/// The largest operators' bundles are a few megabytes, with some hundred thousand values.
pub const TEXT_LIMIT_MIB: u64 = 64;
/// In memory, a value takes up to about 450 bytes.
const VALUE_LIMIT: usize = 1_000_000;
/// The apiserver's answers wrap an object in a few more levels, and serde_json reads 128.
const DEPTH_LIMIT: usize = 100;

/// What has been read so far, counted against the limits.
#[derive(Clone, Copy, Default)]
pub struct Allowance {
    bytes: usize,
    values: usize,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Excess {
    #[error(
        "the manifests together are over the limit of {TEXT_LIMIT_MIB} MiB, with YAML aliases written out; give only those that the command needs"
    )]
    Text,
    #[error(
        "the manifests together are over the limit of {VALUE_LIMIT} values, with YAML aliases written out; give only those that the command needs"
    )]
    Values,
    #[error("lists and maps nest over the limit of {DEPTH_LIMIT} levels")]
    Depth,
}

impl Allowance {
    pub fn take_text(&mut self, bytes: usize) -> Result<(), Excess> {
        self.bytes += bytes;
        if self.bytes as u64 > TEXT_LIMIT_MIB << 20 {
            return Err(Excess::Text);
        }
        Ok(())
    }

    /// Counts one scalar, list or map that is inside `depth` others.
    pub fn take_value(&mut self, depth: usize) -> Result<(), Excess> {
        self.values += 1;
        if self.values > VALUE_LIMIT {
            return Err(Excess::Values);
        }
        if depth > DEPTH_LIMIT {
            return Err(Excess::Depth);
        }
        Ok(())
    }

    /// Counts a copy of `value` that is to go inside `depth` lists and maps.
    pub fn take_copy(&mut self, value: &Value, depth: usize) -> Result<(), Excess> {
        self.take_value(depth)?;
        match value {
            Value::String(text) => self.take_text(text.len())?,
            Value::Array(items) => {
                for item in items {
                    self.take_copy(item, depth + 1)?;
                }
            }
            Value::Object(entries) => {
                for (key, entry) in entries {
                    self.take_text(key.len())?;
                    self.take_copy(entry, depth + 1)?;
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
        Ok(())
    }
}
