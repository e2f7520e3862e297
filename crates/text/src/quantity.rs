//! Times, sizes and probabilities, as people write them.

use std::time::Duration;

/// This cap keeps every sum of durations far from overflow.
const LONGEST_DAYS: u64 = 366;

/// A measured time, rounded for reading.
pub fn seconds(value: f64) -> String {
    let milliseconds = (value.max(0.0) * 1e3).round_ties_even();
    if milliseconds < 1000.0 {
        format!("{milliseconds}ms")
    } else {
        format!("{value:.1}s")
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
    let Ok(value) = humantime::parse_duration(&text.trim().to_lowercase()) else {
        return Err(format!(
            "`{text}` is not a duration; write it with a unit, such as 250ms, 30s or 2m"
        ));
    };
    if value > Duration::from_hours(24 * LONGEST_DAYS) {
        return Err(format!("`{text}` is over the limit of {LONGEST_DAYS} days"));
    }
    Ok(value)
}

/// Reads `512`, `1KiB` or `1.5MB` as a number of bytes.
pub fn parse_size(text: &str) -> Result<u64, String> {
    size_in(&text.trim().to_lowercase())
        .ok_or_else(|| format!("`{text}` is not a size; write bytes, such as 512, 4KiB or 1MiB"))
}

/// Reads `0.1` or `10%`.
pub fn parse_probability(text: &str) -> Result<f64, String> {
    let value = match text.trim().strip_suffix('%') {
        // Moving the exponent, unlike dividing, gives 0.7% the very bits of 0.007.
        Some(percent) => format!("{}e-2", percent.trim()).parse(),
        None => text.trim().parse::<f64>(),
    };
    match value {
        Ok(value) if (0.0..=1.0).contains(&value) => Ok(value),
        _ => Err(format!(
            "`{text}` is not a probability; write 0 to 1, such as 0.15, or 15%"
        )),
    }
}

fn size_in(text: &str) -> Option<u64> {
    let unit_start = text.find(char::is_alphabetic).unwrap_or(text.len());
    let (number, unit) = text.split_at(unit_start);
    let scale: u64 = match unit.strip_suffix('b').unwrap_or(unit) {
        "" => 1,
        "k" => 1_000,
        "m" => 1_000_000,
        "g" => 1_000_000_000,
        "ki" => 1 << 10,
        "mi" => 1 << 20,
        "gi" => 1 << 30,
        _ => return None,
    };
    let number: f64 = number.trim().parse().ok()?;
    let is_part_of_a_byte = scale == 1 && number.fract() != 0.0;
    if number < 0.0 || is_part_of_a_byte {
        return None;
    }
    Some((number * scale as f64) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_people_write_them() {
        assert_eq!(parse_size("1.5 kib"), Ok(1536));
        assert_eq!(parse_size("2MB"), Ok(2_000_000));
        for bad in ["-1", "1.5", "KiB"] {
            assert!(parse_size(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn durations_need_a_unit_and_read_back() {
        assert_eq!(parse_duration("2M"), Ok(Duration::from_secs(120)));
        let odd = Duration::from_millis(61_500);
        assert_eq!(parse_duration(&duration(odd)), Ok(odd));
        assert!(parse_duration("5").is_err());
        assert!(parse_duration("9999999999years").is_err());
        assert_eq!([0.0124, 0.9996].map(seconds), ["12ms", "1.0s"]);
    }

    #[test]
    fn a_percentage_is_exactly_its_fraction() {
        assert_eq!(parse_probability("0.7%"), Ok(0.007));
        assert!(parse_probability("15").is_err());
        assert!(parse_probability("NaN").is_err());
    }
}
