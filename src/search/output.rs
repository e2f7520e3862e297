//! Quotes what a command printed.

use crate::base::redact;
use crate::base::text::printable;

/// A quoted line is cut after this many characters.
const QUOTED_CHARS: usize = 300;
/// How far from the end of a run's output its error may stand.
const ERROR_LINES: usize = 8;

/// The last lines that are not blank, fit to show and to share.
pub fn last_lines(output: &str, count: usize) -> Vec<String> {
    let lines = output
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let mut last: Vec<_> = lines.rev().take(count).map(quote).collect();
    last.reverse();
    last
}

/// Such as `exit 1: connection refused`.
pub fn with_reason(ending: String, output: &str) -> String {
    let line = reason(output);
    if line.is_empty() {
        ending
    } else {
        format!("{ending}: {line}")
    }
}

/// Some programs, such as Terraform, follow their error with where it happened or with advice.
pub fn last_error(output: &str) -> Option<String> {
    let mut lines = last_lines(output, ERROR_LINES).into_iter();
    lines.rfind(|line| line.to_lowercase().contains("error"))
}

pub fn reason(output: &str) -> String {
    last_error(output).unwrap_or_else(|| last_lines(output, 1).concat())
}

pub fn quote(line: &str) -> String {
    let words: Vec<_> = line.split(' ').map(without_query).collect();
    let line = redact::text(&words.join(" "));
    printable(&line).chars().take(QUOTED_CHARS).collect()
}

/// A URL's query may hold an exec's command.
fn without_query(word: &str) -> String {
    match word.split_once('?') {
        Some((url, _)) if url.contains("://") => format!("{url}?…"),
        _ => word.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reason_is_the_last_error_near_the_end_or_else_the_last_line() {
        let output = "Error: one\nError: already exists\n\n  on main.tf line 1\n";
        assert_eq!(reason(output), "Error: already exists");
        let output = format!("Error: long ago\n{}refused\n", "retrying\n".repeat(20));
        assert_eq!(reason(&output), "refused");
    }
}
