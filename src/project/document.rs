//! Reads one of a project's files, which have been through editors and merges.

use std::path::Path;

use super::error::Error;
use crate::base::file;
use crate::base::yaml::{self, Dialect, Document};

const MAX_FILE_MIB: u64 = 4;
const CONFLICT_MARKERS: [&str; 2] = ["<<<<<<<", ">>>>>>>"];

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    Ok(file::read(path, MAX_FILE_MIB)?)
}

pub fn parse(path: &Path, bytes: &[u8]) -> Result<Document, Error> {
    // The parser says what is wrong with bytes that are not text.
    let text = yaml::decode(bytes).unwrap_or_default();
    let is_marker =
        |line: &str| line == "=======" || CONFLICT_MARKERS.iter().any(|it| line.starts_with(it));
    if let Some(index) = text.lines().position(is_marker) {
        return Err(Error::Conflict(path.into(), index + 1));
    }
    Ok(Document::parse(
        &path.to_string_lossy(),
        bytes,
        Dialect::Strict,
    )?)
}
