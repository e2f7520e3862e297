//! Keeps build tools on the real paths of their caches.
//!
//! They would find the same files through the shadow. But go and cargo build everything again when a
//! source's path changes, and others store paths that would lead nowhere once the shadow has gone.

use std::path::{Path, PathBuf};

use super::environment::{Environment, text_of};
use crate::base::process::Program;

/// Each variable, and the folder of the home that is meant when it is not set.
const DEFAULTS: &[(&str, &str)] = &[("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")];
/// On macOS, tools look elsewhere unless these are set.
const LINUX_DEFAULTS: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_DATA_HOME", ".local/share"),
];

pub fn pin(mut program: Program, before: &Environment, home: &Path) -> Program {
    let mut defaults = DEFAULTS.to_vec();
    if cfg!(target_os = "linux") {
        defaults.extend(LINUX_DEFAULTS);
    }
    if !has_stored_gopath(before, home) {
        defaults.push(("GOPATH", "go"));
    }
    for (name, folder) in defaults {
        if before
            .get(std::ffi::OsStr::new(name))
            .is_none_or(|value| value.is_empty())
        {
            program = program.with_env(name, home.join(folder));
        }
    }
    program
}

/// The variable would override what `go env -w` has stored.
fn has_stored_gopath(before: &Environment, home: &Path) -> bool {
    let settings = if cfg!(target_os = "macos") {
        home.join("Library/Application Support")
    } else {
        text_of(before, "XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from)
    };
    let file = text_of(before, "GOENV").map_or(settings.join("go/env"), PathBuf::from);
    let stored = std::fs::read_to_string(file).unwrap_or_default();
    stored.lines().any(|line| line.starts_with("GOPATH="))
}
