//! Patterns in which `*` stands for any run of characters.

#[derive(Clone, Debug, PartialEq)]
pub struct Glob {
    pub text: String,
    pub wild: bool,
}

impl Glob {
    pub fn new(text: String) -> Self {
        Self {
            wild: text.contains('*'),
            text,
        }
    }

    pub fn matches(&self, subject: &str) -> bool {
        if self.wild {
            self.fits(subject).is_some()
        } else {
            self.text == subject
        }
    }

    fn fits(&self, subject: &str) -> Option<()> {
        let mut parts = self.text.split('*');
        let mut rest = subject
            .strip_prefix(parts.next()?)?
            .strip_suffix(parts.next_back()?)?;
        for part in parts {
            rest = &rest[rest.find(part)? + part.len()..];
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_match_any_run() {
        let matches = |pattern: &str, subject| Glob::new(pattern.into()).matches(subject);
        assert!(
            matches("*", "")
                && matches("a*c*e", "abcde")
                && matches("kubectl/*", "kubectl/v1 (x/y)")
        );
        assert!(!matches("a*a", "a") && !matches("a*c*e", "abde") && !matches("a", "ab"));
    }
}
