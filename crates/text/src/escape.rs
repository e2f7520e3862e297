//! Keeps someone else's text from acting on a terminal, an XML parser or a shell.

use std::borrow::Cow;

/// A shell drops the line ends at the end of a `$(…)`. The only other way to spell one within a word
/// is `IFS`, which every POSIX shell starts with as a space, a tab and a line end.
const LINE_END: &str = "${IFS#??}";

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

/// A command line that any POSIX shell reads back as `words`. It is one printable line.
pub fn shell_line<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quoted: Vec<String> = words.into_iter().map(|word| quote(word.as_ref())).collect();
    quoted.join(" ")
}

fn is_hazard(c: char) -> bool {
    let breaks_or_reorders_lines = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_illegal_in_xml = matches!(c, '\u{fffe}' | '\u{ffff}');
    c.is_control() || breaks_or_reorders_lines || is_illegal_in_xml
}

/// `$'…'` is not in every shell, so `printf` spells what must not be printed.
fn quote(word: &str) -> String {
    if !word.contains(is_hazard)
        && let Ok(quoted) = shlex::try_quote(word)
    {
        return quoted.into_owned();
    }
    let body = word.trim_end_matches('\n');
    let line_ends = LINE_END.repeat(word.len() - body.len());
    format!("\"$(printf '{}'){line_ends}\"", printf_format(body))
}

/// The format that makes `printf` write `text`. It can stand between single quotes.
fn printf_format(text: &str) -> String {
    let mut format = String::new();
    for c in text.chars() {
        let begins_option = c == '-' && format.is_empty();
        match c {
            '%' => format.push_str("%%"),
            '\\' => format.push_str(r"\\"),
            '\'' => format.push_str(r"'\''"),
            '\n' => format.push_str(r"\n"),
            '\t' => format.push_str(r"\t"),
            // An interactive bash may take `!` within double quotes for its history.
            _ if is_hazard(c) || c == '!' || begins_option => {
                for byte in c.to_string().bytes() {
                    format.push_str(&format!("\\{byte:03o}"));
                }
            }
            _ => format.push(c),
        }
    }
    format
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn control_characters_become_text() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}é"), "a\\u{1b}[2J\\n\\u{202e}é");
        assert_eq!(
            shell_line(["sh", "a b", "it's\n\x1b"]),
            r#"sh 'a b' "$(printf 'it'\''s\n\033')""#
        );
    }

    /// Any text that can be an argument, but mostly what means something to a shell or to `printf`.
    fn word() -> impl Strategy<Value = String> {
        let tricky: Vec<char> =
            "\n\n\n\r\t'\"\\%$`!^-(){}*~#=; 07cn\x01\x1b\x7f\u{85}\u{202e}\u{ffff}é"
                .chars()
                .collect();
        let any_but_nul = prop::char::range('\x01', char::MAX);
        let letter = prop_oneof![9 => prop::sample::select(tricky), 1 => any_but_nul];
        prop::collection::vec(letter, 0..8).prop_map(String::from_iter)
    }

    proptest! {
        #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn real_shells_read_the_line_back_as_its_words(words in prop::collection::vec(word(), 1..30)) {
            let line = shell_line(&words);
            prop_assert_eq!(printable(&line), line.as_str());
            let expected: String = words.iter().map(|word| format!("{word}\0")).collect();
            for (shell, locale) in [("dash", "C"), ("bash", "C"), ("bash", "C.UTF-8")] {
                let output = Command::new(shell)
                    .args(["-uc", &format!(r"printf '%s\0' {line}")])
                    .env("LC_ALL", locale)
                    .output()
                    .unwrap();
                let read_back = String::from_utf8_lossy(&output.stdout);
                prop_assert_eq!(read_back, expected.as_str(), "{}: {}", shell, line);
            }
        }
    }
}
