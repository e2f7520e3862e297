//! Text for people: escaping, quantities and near misses.

use std::borrow::Cow;
use std::time::Duration;

/// Escapes whatever would move a terminal's cursor, reorder a line or be illegal in XML.
pub fn printable(text: &str) -> Cow<'_, str> {
    let hazard = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(hazard) {
        return text.into();
    }
    let mut safe = String::new();
    for c in text.chars() {
        match hazard(c) {
            true => safe.extend(c.escape_default()),
            false => safe.push(c),
        }
    }
    safe.into()
}

/// A command line that a POSIX shell reads back as `words`.
pub fn shell_line<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quote = |word: S| {
        let word = word.as_ref();
        if !word.contains(char::is_control) {
            return shlex::try_quote(word).map_or_else(|_| word.into(), Cow::into_owned);
        }
        let escape = |c: char| match c {
            '\\' | '\'' => format!("\\{c}"),
            '\n' => "\\n".into(),
            c if c.is_control() => c
                .to_string()
                .bytes()
                .map(|b| format!("\\{b:03o}"))
                .collect(),
            c => c.into(),
        };
        format!("$'{}'", word.chars().map(escape).collect::<String>())
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// "did you mean `x`?" for a close option, or else the list of options.
pub fn suggestion<'a>(given: &str, options: impl IntoIterator<Item = &'a str>) -> String {
    let options: Vec<&str> = options.into_iter().collect();
    let given = given.to_lowercase();
    let distance = |option: &&str| strsim::damerau_levenshtein(&given, &option.to_lowercase());
    let nearest = match given.len() {
        ..=100 => options.iter().copied().min_by_key(distance),
        _ => None,
    };
    match nearest.filter(|option| distance(option) <= option.len().div_ceil(3)) {
        Some(option) => format!("did you mean `{option}`?"),
        None if options.is_empty() => "there are none".into(),
        None => format!("write one of: {}", options.join(", ")),
    }
}

/// `2` and `request` make "2 requests".
pub fn count(n: impl TryInto<u64>, noun: &str) -> String {
    match n.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        n => format!("{n} {noun}s"),
    }
}

/// A measured time, rounded for reading.
pub fn seconds(value: f64) -> String {
    match value {
        ..0.9995 => format!("{:.0}ms", value.max(0.0) * 1e3),
        _ => format!("{value:.1}s"),
    }
}

/// An exact duration that [`parse_duration`] reads back.
pub fn duration(value: Duration) -> String {
    humantime::format_duration(value)
        .to_string()
        .replace(' ', "")
}

/// Reads `250ms`, `1.5s` or `2m30s`, in any letter case.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    // The cap keeps every sum of durations far from overflow.
    const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);
    match humantime::parse_duration(&text.trim().to_lowercase()) {
        Ok(value) if value <= LONGEST => Ok(value),
        Ok(_) => Err(format!("`{text}` is over the limit of one year")),
        Err(_) => Err(format!(
            "`{text}` is not a duration; write it with a unit, such as 250ms, 30s or 2m"
        )),
    }
}

/// Reads `512`, `1KiB` or `1.5MB`.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let lower = text.trim().to_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let scale: Option<u64> = match unit.strip_suffix('b').unwrap_or(unit) {
        "" => Some(1),
        "k" => Some(1_000),
        "m" => Some(1_000_000),
        "g" => Some(1_000_000_000),
        "ki" => Some(1 << 10),
        "mi" => Some(1 << 20),
        "gi" => Some(1 << 30),
        _ => None,
    };
    match (number.trim().parse::<f64>(), scale) {
        (Ok(number), Some(scale)) if number >= 0.0 && (scale > 1 || number.fract() == 0.0) => {
            Ok((number * scale as f64) as u64)
        }
        _ => Err(format!(
            "`{text}` is not a size; write bytes, such as 512, 4KiB or 1MiB"
        )),
    }
}

/// Reads `0.1` or `10%`.
pub fn parse_probability(text: &str) -> Result<f64, String> {
    let value = match text.trim().strip_suffix('%') {
        // Moving the exponent, unlike dividing, gives 0.7% the very bits of 0.007.
        Some(percent) => format!("{}e-2", percent.trim()).parse(),
        None => text.trim().parse::<f64>(),
    };
    value
        .ok()
        .filter(|value| (0.0..=1.0).contains(value))
        .ok_or_else(|| format!("`{text}` is not a probability; write 0 to 1, such as 0.15, or 15%"))
}

/// Left-aligned columns, two spaces apart, with every cell made printable.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let width = |column: usize| {
        rows.iter()
            .map(|row| printable(&row[column]).chars().count())
            .max()
    };
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0).min(120));
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{:width$}  ", printable(cell)));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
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

    #[test]
    fn quantities_read_as_people_write_them() {
        assert_eq!(parse_size("1.5 kib"), Ok(1536));
        assert_eq!(parse_size("2MB"), Ok(2_000_000));
        assert!(
            parse_size("-1").is_err() && parse_size("1.5").is_err() && parse_size("KiB").is_err()
        );
        assert_eq!(parse_duration("2M"), Ok(Duration::from_secs(120)));
        assert_eq!(
            parse_duration(&duration(Duration::from_millis(61_500))),
            Ok(Duration::from_millis(61_500))
        );
        assert!(parse_duration("5").is_err() && parse_duration("9999999999years").is_err());
        assert_eq!(parse_probability("0.7%"), Ok(0.007));
        assert!(parse_probability("15").is_err() && parse_probability("NaN").is_err());
    }
}
