//! The forms in which a program may copy or print a secret value.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::times;

/// Shorter words and numbers, such as `admin` or `5432`, are found in other text by chance.
const SHORTEST_WORD: usize = 6;

/// From this length on, a value that is neither a word nor a number is sought.
pub const SHORTEST_SOUGHT: usize = 4;

/// A longer value is a file, and nobody puts that in a URL.
const LONGEST_IN_URL: usize = 1024;

/// Where the `base64` program breaks its lines.
const WRAP: usize = 76;

/// Of a longer value, such as a helm release, those lines would take too much memory.
const LONGEST_WRAPPED: usize = 16 << 10;

const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// Every form of `value`. A form's index says which it is, so some are equal or not worth seeking.
pub fn forms(value: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(value);
    let text = text.trim();
    let encoded = STANDARD.encode(value);
    let mut forms = vec![text.to_owned(), encoded.clone()];
    forms.extend(escapes(text));
    for offset in 0..3 {
        forms.push(within_base64(text.as_bytes(), offset));
    }
    // This is the form in a Secret's manifest, when that is itself in base64.
    for offset in 0..3 {
        let is_small = (SHORTEST_WORD..LONGEST_IN_URL).contains(&value.len());
        let manifest = if is_small { encoded.as_str() } else { "" };
        forms.push(within_base64(manifest.as_bytes(), offset));
    }
    if value.len() <= LONGEST_IN_URL {
        forms.push(utf8_percent_encode(text, URL_ESCAPED).to_string());
        for offset in 0..3 {
            let standard = within_base64(text.as_bytes(), offset);
            forms.push(standard.replace('+', "-").replace('/', "_"));
        }
    }
    if text.contains('\n') {
        // The first and last lines of every certificate are the same.
        let lines = text.lines().map(str::trim);
        for line in lines.filter(|line| !line.starts_with("-----")) {
            forms.push(line.to_owned());
            forms.push(json_escaped(line));
        }
    }
    if encoded.len() > WRAP && value.len() <= LONGEST_WRAPPED {
        let lines = encoded.as_bytes().chunks(WRAP).map(String::from_utf8_lossy);
        let lines: Vec<_> = lines.collect();
        forms.push(lines.join("\n"));
        // The last line alone may be the end of any certificate.
        let whole = lines.iter().filter(|line| line.len() == WRAP);
        forms.extend(whole.map(|line| line.to_string()));
    }
    forms
}

/// Whether finding this in a text means that it was copied there.
pub fn is_sought(form: &str) -> bool {
    if form.len() >= SHORTEST_WORD {
        return form != times::MASK;
    }
    let is_word = form.chars().all(char::is_alphabetic);
    let is_number = !form.contains(char::is_alphabetic);
    form.len() >= SHORTEST_SOUGHT && !is_word && !is_number && !form.ends_with('=')
}

/// Whether it counts only where it stands alone, and not inside a longer word.
pub fn must_stand_alone(form: &[u8]) -> bool {
    form.len() < SHORTEST_WORD
}

/// The characters of base64 that depend on `value` alone, when `offset` bytes come before it.
fn within_base64(value: &[u8], offset: usize) -> String {
    let shifted = [&[0; 2][..offset], value].concat();
    let encoded = STANDARD_NO_PAD.encode(&shifted);
    let first = (offset * 8).div_ceil(6);
    let end = shifted.len() * 8 / 6;
    match encoded.get(first..end) {
        Some(part) if part.len() >= SHORTEST_WORD => part.to_owned(),
        _ => String::new(),
    }
}

/// The text inside a string as most JSON encoders, Go's and Python's write it, within a second
/// string, and as Rust quotes it.
fn escapes(text: &str) -> [String; 5] {
    let json = json_escaped(text);
    let go = escaped_as_units(&json, |c| "<>&".contains(c));
    let python = escaped_as_units(&json, |c| !c.is_ascii());
    let twice = json_escaped(&json);
    let quoted = format!("{text:?}");
    let rust = quoted[1..quoted.len() - 1].to_owned();
    [json, go, python, twice, rust]
}

fn json_escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn escaped_as_units(text: &str, is_escaped: fn(char) -> bool) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if !is_escaped(character) {
            escaped.push(character);
            continue;
        }
        for unit in character.encode_utf16(&mut [0; 2]) {
            escaped.push_str(&format!("\\u{unit:04x}"));
        }
    }
    escaped
}
