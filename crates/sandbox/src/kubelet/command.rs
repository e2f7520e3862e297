//! The words that a container's command becomes, with the user's command in its place.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use serde_json::Value;

use super::error::Error;
use super::variables::{Variables, expand};
use crate::cluster::items_at;

const SHELLS: [&str; 4] = ["sh", "bash", "ash", "dash"];

/// The container's `args`, after any flags in its `command`. A script for the image's shell gives none.
pub fn arguments(container: &Value, variables: &Variables) -> Vec<String> {
    let words = |pointer| items_at(container, pointer).filter_map(Value::as_str);
    let first = words("/command").chain(words("/args")).next();
    let program = first.and_then(|word| word.rsplit('/').next());
    if program.is_some_and(|name| SHELLS.contains(&name)) {
        return Vec::new();
    }
    let flags = words("/command").skip_while(|word| !word.starts_with("--"));
    let all = flags.chain(words("/args"));
    all.map(|word| expand(word, variables)).collect()
}

/// The user's flags come last, so that they win. They begin at the first `--flag`, or after a bare `--`, so the
/// container's arguments never come between `python` and `-m`, or between `cargo run` and `--release`.
pub fn join(users: &[OsString], arguments: Vec<String>) -> Vec<OsString> {
    let is_flag = |word: &OsString| word.as_encoded_bytes().starts_with(b"--");
    let further = match users.iter().position(|word| word == "--") {
        Some(separator) => separator + 1,
        None => users.iter().position(is_flag).unwrap_or(users.len()),
    };
    let mut words = users[..further].to_vec();
    words.extend(arguments.into_iter().map(OsString::from));
    words.extend_from_slice(&users[further..]);
    words
}

/// The absolute path of a program, as a shell would find it.
pub fn find_program(name: &OsStr) -> Result<PathBuf, Error> {
    let mut candidates = vec![PathBuf::from(name)];
    if !name.as_encoded_bytes().contains(&b'/') {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&path);
        candidates = folders.map(|folder| folder.join(name)).collect();
    }
    let mut failure = io::Error::from(rustix::io::Errno::NOENT);
    for candidate in candidates.iter().filter(|path| path.is_file()) {
        match runnable(candidate) {
            Ok(path) => return Ok(path),
            Err(cause) => failure = cause,
        }
    }
    Err(Error::Spawn {
        program: name.to_string_lossy().into(),
        source: failure,
    })
}

fn runnable(path: &Path) -> io::Result<PathBuf> {
    access(path, Access::EXEC_OK)?;
    std::path::absolute(path)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn joined(users: &str, container: &Value) -> String {
        let users: Vec<OsString> = users.split(' ').map(Into::into).collect();
        let variables = Variables::from([("NS".into(), "system".into())]);
        let words = join(&users, arguments(container, &variables));
        words.join(OsStr::new(" ")).into_string().unwrap()
    }

    #[test]
    fn the_containers_arguments_come_between_the_command_and_the_users_flags() {
        let container = json!({"command": ["/manager"], "args": ["--ns=$(NS)"]});
        for (users, expected) in [
            ("./m", "./m --ns=system"),
            ("./m --ns other", "./m --ns=system --ns other"),
            ("python -m op --bug", "python -m op --ns=system --bug"),
            (
                "cargo run --release -- -v",
                "cargo run --release -- --ns=system -v",
            ),
        ] {
            assert_eq!(joined(users, &container), expected);
        }
    }

    #[test]
    fn of_the_containers_command_only_the_flags_are_kept() {
        let flags = json!({"command": ["python", "-m", "op", "--level", "2"], "args": ["x"]});
        assert_eq!(joined("./m", &flags), "./m --level 2 x");
        let script = json!({"command": ["/bin/sh", "-c"], "args": ["exec /manager --x"]});
        assert_eq!(joined("./m", &script), "./m");
    }
}
