//! What a scalar means to kubectl, where `0644` is octal, `1_000` is a number, and `y` and `on` are true.
//!
//! No message here quotes the scalar, which may be a Secret's value.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use serde_saphyr::granit_parser::{ScalarStyle, Tag};

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";
/// 2^63. A whole number below it fits an `i64`.
const WHOLE_LIMIT: f64 = -(i64::MIN as f64);

pub fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
    let Some(tag) = tag else {
        return match style {
            ScalarStyle::Plain => plain(text),
            _ => Ok(text.into()),
        };
    };
    let name = tag.suffix_in_namespace(STANDARD_TAGS).unwrap_or_default();
    let fits = match name.as_ref() {
        "binary" => return binary(text),
        "null" => Value::is_null,
        "bool" => Value::is_boolean,
        "int" | "float" => Value::is_number,
        _ => return Ok(text.into()),
    };
    let value = plain(text)?;
    if !fits(&value) {
        return Err(format!("this value is not the !!{name} that its tag says"));
    }
    Ok(value)
}

/// A key is resolved like a value and then written as text, so `on` becomes `true` and `0x10` becomes `16`.
pub fn key(resolved: Value) -> Option<String> {
    match resolved {
        Value::String(text) => Some(text),
        Value::Number(number) if number.is_f64() => Some(float_key(number.as_f64()? as f32)),
        Value::Number(_) | Value::Bool(_) => Some(resolved.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// Go writes `2.0` as `2`, so a field for an integer takes it.
pub fn make_numbers_whole(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let number = number.as_f64().unwrap_or_default();
            if number.fract() == 0.0 && number.abs() < WHOLE_LIMIT {
                *value = (number as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(make_numbers_whole),
        Value::Object(entries) => entries.values_mut().for_each(make_numbers_whole),
        _ => {}
    }
}

fn plain(text: &str) -> Result<Value, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            false.into()
        }
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF"
        | "-.inf" | "-.Inf" | "-.INF" => {
            return Err("JSON has no such number; put quotes around it if it is text".into());
        }
        _ => number(text).unwrap_or_else(|| text.into()),
    })
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) {
        return None;
    }
    if text.starts_with('.') && text.contains('_') {
        return None;
    }
    let digits = text.replace('_', "");
    if let Some(whole) = integer(&digits) {
        return Some(whole);
    }
    let parsed: f64 = digits.parse().ok()?;
    // Rust also reads `-inf` and `+nan`, and takes `1e999` for infinity. Those are text.
    parsed.is_finite().then(|| parsed.into())
}

fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    if text.starts_with('-') {
        return 0_i64.checked_sub_unsigned(magnitude).map(Value::from);
    }
    Some(magnitude.into())
}

fn binary(text: &str) -> Result<Value, String> {
    match BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into()),
        Err(_) => Err("this !!binary value is not base64".into()),
    }
}

/// Go's `%g`, which has an exponent of two digits for what is very small or large.
fn float_key(number: f32) -> String {
    let scientific = format!("{number:e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse().unwrap_or(0) {
        -4..6 => number.to_string(),
        exponent => format!("{mantissa}e{exponent:+03}"),
    }
}
