//! Keeps someone else's text from acting on a terminal, an XML parser or a shell.

use std::borrow::Cow;

/// Escapes whatever would move a terminal's cursor, reorder a line or be illegal in XML.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hazard) {
        return text.into();
    }
    let mut safe = String::new();
    for c in text.chars() {
        if is_hazard(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe.into()
}

/// A command line that a shell reads back as `words`. It is always one line.
pub fn shell_line<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quoted: Vec<String> = words.into_iter().map(|word| quote(word.as_ref())).collect();
    quoted.join(" ")
}

fn is_hazard(c: char) -> bool {
    let breaks_or_reorders_lines = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_illegal_in_xml = matches!(c, '\u{fffe}' | '\u{ffff}');
    c.is_control() || breaks_or_reorders_lines || is_illegal_in_xml
}

fn quote(word: &str) -> String {
    if !word.contains(char::is_control)
        && let Ok(quoted) = shlex::try_quote(word)
    {
        return quoted.into_owned();
    }
    // Only `$'…'` can spell a control character without printing it.
    let mut quoted = String::from("$'");
    for c in word.chars() {
        match c {
            '\\' | '\'' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            _ if c.is_control() => {
                for byte in c.to_string().bytes() {
                    quoted.push_str(&format!("\\{byte:03o}"));
                }
            }
            _ => quoted.push(c),
        }
    }
    quoted + "'"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_text() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}é"), "a\\u{1b}[2J\\n\\u{202e}é");
        assert_eq!(
            shell_line(["sh", "a b", "it's\n\x1b"]),
            r"sh 'a b' $'it\'s\n\033'"
        );
    }
}
