//! Finds the operator's program, as its project has built it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::manifests::{Installation, entries};

const BUILD_FOLDERS: [&str; 8] = [
    "bin",
    "build/bin",
    "build/_output/bin",
    "_output/bin",
    "_output/cmd/bin",
    "target/release",
    "target/debug",
    "",
];
/// operator-sdk's programs for operators that are a chart or a role. `make run` puts them in bin.
const GENERIC_OPERATORS: [&str; 2] = ["helm-operator", "ansible-operator"];

/// The command that starts it, without the arguments that its container adds.
pub fn find(root: &Path, installation: &Installation) -> Option<Vec<String>> {
    let mut programs: Vec<PathBuf> = BUILD_FOLDERS
        .iter()
        .flat_map(|it| entries(root, it.as_ref()))
        .collect();
    programs.retain(|path| is_program(&root.join(path)));
    let ranked = programs
        .iter()
        .filter_map(|path| Some((rank(name(path), installation)?, path)));
    let (_, path) = ranked.min_by_key(|(rank, _)| *rank)?;

    let mut command = vec![format!("./{}", path.to_str()?)];
    if GENERIC_OPERATORS.contains(&name(path)) {
        command.push("run".into());
    }
    Some(command)
}

/// `None` for a program that is most likely a tool of the build, as controller-gen is.
fn rank(name: &str, installation: &Installation) -> Option<u8> {
    if installation.programs.iter().any(|it| it == name) {
        Some(0)
    } else if name == "manager" {
        Some(1)
    } else if ["operator", "controller", "manager"]
        .iter()
        .any(|it| name.ends_with(it))
    {
        Some(2)
    } else {
        None
    }
}

fn name(path: &Path) -> &str {
    path.file_name()
        .and_then(|it| it.to_str())
        .unwrap_or_default()
}

fn is_program(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}
