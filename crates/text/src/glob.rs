//! Text in which `*` stands for any run of characters.

#[derive(Clone, Debug, PartialEq)]
pub struct Glob {
    text: String,
    has_star: bool,
}

impl Glob {
    pub fn new(text: impl Into<String>) -> Self {
        let text = text.into();
        Self {
            has_star: text.contains('*'),
            text,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The one value that it matches, if it has no `*`.
    pub fn literal(&self) -> Option<&str> {
        if self.has_star {
            return None;
        }
        Some(&self.text)
    }

    pub fn matches(&self, value: &str) -> bool {
        if !self.has_star {
            return self.text == value;
        }
        let mut parts = self.text.split('*');
        let first = parts.next().unwrap_or_default();
        let last = parts.next_back().unwrap_or_default();
        let Some(rest) = value.strip_prefix(first) else {
            return false;
        };
        let Some(mut rest) = rest.strip_suffix(last) else {
            return false;
        };
        for part in parts {
            match rest.split_once(part) {
                Some((_, after)) => rest = after,
                None => return false,
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_match_any_run() {
        for (glob, value, expected) in [
            ("*", "", true),
            ("a*c*e", "abcde", true),
            ("a**e", "ae", true),
            ("kubectl/*", "kubectl/v1 (x/y)", true),
            ("a*a", "a", false),
            ("a*c*e", "abde", false),
            ("a", "ab", false),
        ] {
            assert_eq!(Glob::new(glob).matches(value), expected, "{glob} {value}");
        }
    }
}
