//! Phrases that many messages share.

/// Longer text is no slip of the finger, and would be slow to compare.
const LONGEST_NEAR_MISS: usize = 100;

/// "did you mean `x`?" for a close option, or else the list of options.
pub fn suggestion<'a>(given: &str, options: impl IntoIterator<Item = &'a str>) -> String {
    let options: Vec<&str> = options.into_iter().collect();
    if options.is_empty() {
        return "there are none".into();
    }
    match near_miss(given, &options) {
        Some(option) => format!("did you mean `{option}`?"),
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

/// The nearest option, if no more than a third of its letters are wrong.
fn near_miss<'a>(given: &str, options: &[&'a str]) -> Option<&'a str> {
    if given.len() > LONGEST_NEAR_MISS {
        return None;
    }
    let given = given.to_lowercase();
    let distance = |option: &str| strsim::damerau_levenshtein(&given, &option.to_lowercase());
    let nearest = options.iter().min_by_key(|option| distance(option))?;
    if distance(nearest) > nearest.len().div_ceil(3) {
        return None;
    }
    Some(nearest)
}
