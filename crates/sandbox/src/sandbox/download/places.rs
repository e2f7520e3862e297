//! Where programs are kept, and which build this machine needs.

use std::env::{self, consts};
use std::path::PathBuf;

/// Holds one folder for each release.
pub fn cache() -> Option<PathBuf> {
    Some(user_folder("XDG_CACHE_HOME", ".cache")?.join("kubefault/k8s"))
}

pub fn user_folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    match env::var_os(variable) {
        Some(folder) if !folder.is_empty() => Some(folder.into()),
        _ => Some(env::home_dir()?.join(under_home)),
    }
}

/// This machine in Go's words, such as `linux-amd64`.
pub fn platform() -> String {
    format!(
        "{}-{}",
        consts::OS.replace("macos", "darwin"),
        architecture()
    )
}

fn architecture() -> &'static str {
    match consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "powerpc64" => "ppc64le",
        same => same,
    }
}
