//! Finds the one name that a field selector asks for, as the apiserver's parser does.

/// The name that `selector` requires. Returns `None` if it requires none or does not parse.
pub(super) fn required_name(selector: &str) -> Option<String> {
    let mut terms = split_terms(selector);
    terms.retain(|term| !term.is_empty());
    // The apiserver sorts the terms, and then takes the first that names an object.
    terms.sort_unstable();
    let mut name = None;
    for term in terms {
        let (field, operator, value) = split_term(term)?;
        let value = unescape(value)?;
        if field == "metadata.name" && operator != "!=" && name.is_none() {
            name = Some(value);
        }
    }
    name.filter(|name| is_path_segment(name))
}

/// Splits at the commas that are not escaped.
fn split_terms(selector: &str) -> Vec<&str> {
    let mut terms = Vec::new();
    let mut start = 0;
    let mut characters = selector.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == ',' {
            terms.push(&selector[start..at]);
            start = at + 1;
        }
    }
    terms.push(&selector[start..]);
    terms
}

/// Splits at the first operator.
fn split_term(term: &str) -> Option<(&str, &str, &str)> {
    for (at, _) in term.char_indices() {
        for operator in ["!=", "==", "="] {
            if let Some(value) = term[at..].strip_prefix(operator) {
                return Some((&term[..at], operator, value));
            }
        }
    }
    None
}

/// A backslash, a comma and an equals sign must be escaped, and nothing else may be.
fn unescape(value: &str) -> Option<String> {
    let mut plain = String::new();
    let mut characters = value.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next()? {
                escaped @ ('\\' | ',' | '=') => plain.push(escaped),
                _ => return None,
            },
            ',' | '=' => return None,
            other => plain.push(other),
        }
    }
    Some(plain)
}

fn is_path_segment(name: &str) -> bool {
    !matches!(name, "." | "..") && !name.contains(['/', '%'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_the_one_that_rbac_sees() {
        for (selector, name) in [
            ("a=b,,metadata.name==n", Some("n")),
            (r"metadata.name=a\,b\=c\\", Some(r"a,b=c\")),
            (r"a=b\,metadata.name\=n", None),
            ("metadata.name=b,metadata.name=a", Some("a")),
            ("metadata.name!=a,metadata.name=b", Some("b")),
            ("metadata.name=b,metadata.name=..", None),
            ("metadata.name=a,junk", None),
            ("metadata.name=a=b", None),
            (r"metadata.name=a\b", None),
        ] {
            assert_eq!(required_name(selector).as_deref(), name, "{selector}");
        }
    }
}
