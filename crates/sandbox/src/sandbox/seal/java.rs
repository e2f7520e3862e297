//! A JVM takes its home folder from the user's account, and fabric8 prefers system properties to variables.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::environment::{Environment, text_of};
use super::variables;
use crate::base::process::Program;

/// Every JVM reads this one, however it is started.
const TOOL_OPTIONS: &str = "JAVA_TOOL_OPTIONS";
/// These hold a JVM's options. A later one overrides an earlier one.
const OPTIONS: &[&str] = &[
    TOOL_OPTIONS,
    "JDK_JAVA_OPTIONS",
    "JAVA_OPTS",
    "MAVEN_OPTS",
    "MAVEN_ARGS",
    "GRADLE_OPTS",
    "SBT_OPTS",
    "_JAVA_OPTIONS",
];
const HOME_PROPERTY: &str = "user.home";

/// One option. The JVM knows both kinds of quote, and no backslash.
static OPTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:"[^"]*"|'[^']*'|\S)+"#).expect("the expression is a constant")
});

/// The `user.home` that the variables give, if they give one.
pub fn chosen_home(before: &Environment) -> Option<PathBuf> {
    let mut chosen = None;
    for options in OPTIONS.iter().filter_map(|name| text_of(before, name)) {
        for option in OPTION.find_iter(options) {
            if let Some((name, value)) = property(option.as_str())
                && name == HOME_PROPERTY
            {
                chosen = Some(value.into());
            }
        }
    }
    chosen
}

pub fn redirect(mut program: Program, before: &Environment, home: &Path) -> Program {
    for name in OPTIONS {
        let options = text_of(before, name).unwrap_or_default();
        let all: Vec<&str> = OPTION.find_iter(options).map(|one| one.as_str()).collect();
        let mut kept: Vec<String> = Vec::new();
        for option in &all {
            if !leads_to_a_cluster(option) {
                kept.push((*option).into());
            }
        }
        if *name == TOOL_OPTIONS {
            kept.push(format!("-D{HOME_PROPERTY}={}", quoted(home)));
        }
        if kept != all {
            program = program.with_env(name, kept.join(" "));
        }
    }
    program
}

/// fabric8 reads the property `kubernetes.master` as it does the variable `KUBERNETES_MASTER`.
fn leads_to_a_cluster(option: &str) -> bool {
    let Some((name, _)) = property(option) else {
        return false;
    };
    let variable = name.to_uppercase().replace(['.', '-'], "_");
    name == HOME_PROPERTY || variable == "KUBECONFIG" || variables::is_removed(&variable)
}

fn property(option: &str) -> Option<(String, String)> {
    let plain = unquoted(option);
    let (name, value) = plain.strip_prefix("-D")?.split_once('=')?;
    Some((name.into(), value.into()))
}

fn unquoted(option: &str) -> String {
    let mut plain = String::new();
    let mut open = None;
    for character in option.chars() {
        match (open, character) {
            (None, '"' | '\'') => open = Some(character),
            (Some(quote), _) if quote == character => open = None,
            _ => plain.push(character),
        }
    }
    plain
}

fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.contains(|c: char| c.is_whitespace() || c == '"' || c == '\'') {
        format!("\"{}\"", text.replace('"', "\"'\"'\""))
    } else {
        text.into()
    }
}
