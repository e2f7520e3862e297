//! How a pod's paths fit in among this machine's.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Component, Path, PathBuf};

/// A mount at, above or under one of these would choose which code runs, or hide the kernel.
const THE_SYSTEMS: [&str; 16] = [
    "/bin",
    "/dev",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.preload",
    "/lib",
    "/lib64",
    "/proc",
    "/sbin",
    "/sys",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/sbin",
];

/// The path that a mount is to have here: absolute, with no `..`, and past any link of this machine's.
pub fn target(mount_path: &str) -> PathBuf {
    let mut resolved = PathBuf::from("/");
    for component in Path::new(mount_path).components() {
        match component {
            Component::Normal(name) => resolved.push(name),
            Component::ParentDir => _ = resolved.pop(),
            _ => {}
        }
        if let Ok(real) = fs::canonicalize(&resolved) {
            resolved = real;
        }
    }
    resolved
}

/// What a mount at `target` would hide or change, of the system's and of the paths that the command `needs`.
pub fn in_the_way(target: &Path, needs: &[PathBuf]) -> Option<PathBuf> {
    // Every container has a /tmp of its own, in which what the command needs stays in sight.
    if target == self::target("/tmp") {
        return None;
    }
    let mut systems = THE_SYSTEMS.into_iter().map(Path::new);
    let system = systems.find(|path| path.starts_with(target) || target.starts_with(path));
    let needed = needs.iter().find(|path| path.starts_with(target));
    system.map(Path::to_owned).or(needed.cloned())
}

/// The entries of /tmp that these texts mention.
pub fn mentioned_in_tmp<'a>(texts: impl Iterator<Item = &'a OsStr>) -> Vec<OsString> {
    let mut names = BTreeSet::new();
    for text in texts {
        for after in text.to_string_lossy().split("/tmp/").skip(1) {
            // The name may have any character in a path, and ends sooner in a list or a script.
            for ends in ["/", "/:;,'\" \n"] {
                names.extend(after.split(|c| ends.contains(c)).next().map(String::from));
            }
        }
    }
    names.retain(|name| !["", ".", ".."].contains(&name.as_str()));
    names.retain(|name| Path::new("/tmp").join(name).exists());
    names.into_iter().map(OsString::from).collect()
}

/// With no namespaces, a value that is a mount's path, or a flag with one, is pointed at the volume's own folder.
pub fn redirect(text: &str, mounts: &[(String, PathBuf)]) -> String {
    let (flag, value) = match text.split_once('=') {
        Some((flag, value)) if text.starts_with('-') => (&text[..=flag.len()], value),
        _ => ("", text),
    };
    let holding = mounts
        .iter()
        .filter_map(|(path, source)| Some((Path::new(value).strip_prefix(path).ok()?, source)));
    match holding.min_by_key(|(rest, _)| rest.components().count()) {
        Some((rest, source)) if rest == Path::new("") => format!("{flag}{}", source.display()),
        Some((rest, source)) => format!("{flag}{}", source.join(rest).display()),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_stays_under_the_root_and_follows_links() {
        let root = tempfile::tempdir().unwrap();
        let real = fs::canonicalize(root.path()).unwrap();
        std::os::unix::fs::symlink(&real, real.join("link")).unwrap();
        let through_link = format!("{}/link/new/file", real.display());
        assert_eq!(target(&through_link), real.join("new/file"));
        assert_eq!(target("../../absent/./a/../b/"), Path::new("/absent/b"));
    }

    #[test]
    fn no_mount_covers_the_system_or_the_command() {
        let needs = ["/srv/project/bin/manager".into(), "/tmp/run".into()];
        let blocks = |path: &str| in_the_way(&target(path), &needs).is_some();
        for path in [
            "/",
            "/etc",
            "/usr/bin/env",
            "/srv",
            "/srv/project/bin/manager",
        ] {
            assert!(blocks(path), "{path}");
        }
        for path in [
            "/tmp",
            "/tmp/certs",
            "/etc/operator",
            "/config.yaml",
            "/srv/x",
        ] {
            assert!(!blocks(path), "{path}");
        }
    }

    #[test]
    fn only_the_named_entries_of_tmp_stay_in_sight() {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let list = OsString::from(format!(
            "/tmp/../etc:{}:/tmp/absent",
            folder.path().display()
        ));
        let kept = mentioned_in_tmp([list.as_os_str()].into_iter());
        assert_eq!(kept, [folder.path().file_name().unwrap()]);
    }

    #[test]
    fn a_path_is_redirected_to_the_innermost_mount() {
        let mounts = [
            ("/tmp".into(), "/v/a".into()),
            ("/tmp/certs/".into(), "/v/b".into()),
        ];
        for (text, expected) in [
            ("--cert=/tmp/certs/tls.crt", "--cert=/v/b/tls.crt"),
            ("/tmp/certs", "/v/b"),
            ("/tmp/certs2", "/v/a/certs2"),
            ("--other=/tmpfs", "--other=/tmpfs"),
        ] {
            assert_eq!(redirect(text, &mounts), expected);
        }
    }
}
