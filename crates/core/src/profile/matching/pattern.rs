//! One value in a `match`, and the ways in which people mean it.

use super::catalog;
use super::field::Field;
use super::glob::Glob;
use crate::base::text;

/// Quotation marks that a word processor or a chat program puts in, and that YAML takes for text.
const CURLY_QUOTES: [char; 4] = ['“', '”', '‘', '’'];

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    /// As journals hold it. Default rule names hash this, so learning a new way to read a value
    /// must add to `readings` and leave this alone.
    pub text: String,
    /// The pattern matches a value if any of these does.
    pub readings: Vec<Glob>,
}

impl Pattern {
    pub fn parse(field: Field, given: &str) -> Result<Self, String> {
        let text = normalise(field, given);
        let mut readings = Vec::new();
        // The API allows commas and spaces in some names, so the whole text is a reading too.
        if matches!(field, Field::Name | Field::Object | Field::Step) || is_free_text(field) {
            readings.push(Glob::new(&text));
        }
        for item in items(field, given) {
            let glob = Glob::new(normalise(field, item));
            check(field, item, &glob)?;
            for reading in other_readings(field, glob.text()).into_iter().chain([glob]) {
                if !readings.contains(&reading) {
                    readings.push(reading);
                }
            }
        }
        Ok(Self { text, readings })
    }

    /// A pattern with no meaning but the plain one.
    pub fn verbatim(text: String) -> Self {
        Self {
            readings: vec![Glob::new(&text)],
            text,
        }
    }

    pub fn matches(&self, value: &str) -> bool {
        self.readings.iter().any(|glob| glob.matches(value))
    }
}

/// The values in `pods, deployments`, as kubectl would take them.
pub fn items(field: Field, given: &str) -> Vec<&str> {
    let given = trim(given);
    if is_free_text(field) || !given.contains(',') {
        return vec![given];
    }
    let items = given.split(',').map(trim);
    items.filter(|item| !item.is_empty()).collect()
}

fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || CURLY_QUOTES.contains(&c))
}

/// Whether commas are common in its values.
fn is_free_text(field: Field) -> bool {
    matches!(field, Field::Path | Field::UserAgent)
}

/// Puts a value in the letter case that requests have.
fn normalise(field: Field, given: &str) -> String {
    match field {
        Field::Name
        | Field::Object
        | Field::Changes
        | Field::Path
        | Field::UserAgent
        | Field::Process
        | Field::Step
        | Field::Suite => given.into(),
        Field::Method | Field::Event => given.to_uppercase(),
        Field::Code => given.to_lowercase().replace("xx", "*"),
        Field::Group if given.eq_ignore_ascii_case("core") => String::new(),
        _ => given.to_lowercase(),
    }
}

fn other_readings(field: Field, item: &str) -> Vec<Glob> {
    match field {
        Field::Subresource => vec![Glob::new(catalog::subresource_called(item))],
        // `status` covers `status.phase`. JSONPath and JSON Pointer spell the same path.
        Field::Changes => {
            let path = item.trim_start_matches(['.', '/']).replace('/', ".");
            vec![Glob::new(format!("{path}.*")), Glob::new(path)]
        }
        // A program's name alone stands for any version of it, and helm calls itself `Helm`.
        Field::UserAgent if !item.is_empty() && !item.contains(['/', '*']) => {
            let first_length = item.ceil_char_boundary(1);
            let (first, rest) = item.split_at(first_length);
            vec![
                Glob::new(format!("{item}/*")),
                Glob::new(format!("{}{rest}/*", first.to_uppercase())),
            ]
        }
        _ => Vec::new(),
    }
}

/// Refuses a value that its field cannot have.
fn check(field: Field, given: &str, glob: &Glob) -> Result<(), String> {
    let values = field.values();
    if !values.is_empty() && !values.iter().any(|value| glob.matches(value)) {
        let hint = text::suggestion(given, values.iter().copied());
        return Err(format!("unknown {} `{given}`; {hint}", field.name()));
    }
    match field {
        Field::Code if !(100..600).any(|code: u16| glob.matches(&code.to_string())) => Err(
            format!("`{given}` is not a status code; write one such as 404 or 2xx"),
        ),
        Field::Path if !given.starts_with(['/', '*']) => {
            Err(format!("a path starts with a slash; write /{given}"))
        }
        Field::Path if given.contains('?') => {
            Err("a path has no query; match that with `query`".into())
        }
        Field::Group if given.contains('/') => {
            Err("a group is named without its version, as in `apps`".into())
        }
        _ => Ok(()),
    }
}
