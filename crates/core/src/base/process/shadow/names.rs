//! A set of file names, kept in a file so that the processes that share a shadow agree on it.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

pub type Names = BTreeSet<OsString>;

/// No name holds this.
const SEPARATOR: u8 = b'/';

pub fn read(file: &Path) -> Names {
    let bytes = fs::read(file).unwrap_or_default();
    let names = bytes.split(|byte| *byte == SEPARATOR);
    let names = names.filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).into()).collect()
}

pub fn write(file: &Path, names: &Names) -> io::Result<()> {
    let names: Vec<&[u8]> = names.iter().map(|name| name.as_bytes()).collect();
    fs::write(file, names.join(&SEPARATOR))
}
