//! Turns the parser's errors into advice on what to write.

use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::tree;
use crate::base::node::{Invalid, Position};

pub fn explain(error: &Error, text: &str) -> Invalid {
    let position = error.location().map(tree::position).unwrap_or_default();
    let message = match cause_of(error) {
        Error::DuplicateMappingKey { key: Some(key), .. } => {
            format!("`{key}` is given twice in this map; keep one")
        }
        Error::Budget {
            breach: BudgetBreach::Depth { .. },
            ..
        } => too_deep(),
        Error::Budget {
            breach: BudgetBreach::Documents { .. },
            ..
        } => "this file has many documents; keep one in each file".into(),
        Error::Budget { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => {
            "YAML aliases expand this document over the limit; write it out without them".into()
        }
        Error::UnsupportedTag { .. } => "put quotes around a value that starts with !".into(),
        other => with_hint(&UserMessageFormatter.format_message(other), text, position),
    };
    Invalid { position, message }
}

/// Adds the usual cause of a syntax error at this place, if there is one.
pub fn with_hint(message: &str, text: &str, position: Position) -> String {
    match hint(text, position) {
        Some(hint) => format!("{message}; {hint}"),
        None => message.into(),
    }
}

fn cause_of(error: &Error) -> &Error {
    match error {
        Error::AliasError { error, .. } => cause_of(error),
        other => other,
    }
}

fn too_deep() -> String {
    let limit = tree::MAX_DEPTH;
    format!("lists and maps nest over the limit of {limit} levels")
}

fn hint(text: &str, position: Position) -> Option<String> {
    let line = text.lines().nth(position.line - 1).unwrap_or_default();
    let culprit = line.chars().nth(position.column - 1);
    let indentation = &line[..line.len() - line.trim_start().len()];
    let has_no_break_space = text
        .lines()
        .take(position.line)
        .any(|line| line.contains(":\u{a0}") || line.trim_start_matches(' ').starts_with('\u{a0}'));
    let open_brackets = line.chars().take(position.column);
    let open_brackets = open_brackets.filter(|c| matches!(c, '[' | '{')).count();

    let hint = if line.starts_with("```") {
        "remove the Markdown fence"
    } else if has_no_break_space {
        "there is a no-break space on or above this line, as in text copied from a web page: \
         make it a plain one"
    } else if indentation.contains('\t') {
        "indent with spaces, not tabs"
    } else if open_brackets > tree::MAX_DEPTH {
        return Some(too_deep());
    } else if line.contains("{{") || line.contains("${") {
        "this looks like a template that was never filled in"
    } else if culprit == Some('*') {
        "put quotes around a value that starts with *"
    } else if matches!(culprit, Some('@' | '`' | '%')) {
        "put quotes around a value that starts with @, ` or %"
    } else if culprit == Some(':') {
        "check the indentation, and put quotes around a value that holds `: `"
    } else {
        return None;
    };
    Some(hint.into())
}
