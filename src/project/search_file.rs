//! `kubefault.yaml`: every option of `explore` under its flag's name, and named variants of them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use serde_json::Value;

use super::document;
use super::error::Error;
use super::options::{COMMAND, Options, Settings, Sort, complaint};
use crate::base::node::{Invalid, Node};
use crate::base::text;
use crate::base::yaml::Document;
use crate::profile::{Match, Profile};
use crate::search::plan::is_file_name;

pub const SEARCH_FILE: &str = "kubefault.yaml";
pub const SEARCHES: &str = "searches";
/// What the search with no name is called where it needs one.
pub const UNNAMED: &str = "default";
/// In a command that is written on one line, these would mean something to a shell and nothing to us.
const SHELL_SYNTAX: [char; 7] = ['|', '&', ';', '<', '>', '$', '`'];
/// Each value is tried on the parser, which takes a while.
const MAX_VALUES: usize = 1000;

pub struct SearchFile {
    document: Document,
    base: Settings,
    searches: BTreeMap<String, Settings>,
}

impl SearchFile {
    pub fn parse(bytes: &[u8], options: &Options) -> Result<Self, Error> {
        let document = document::parse(SEARCH_FILE.as_ref(), bytes)?;
        let (base, searches) = document.read(|root| {
            if root.value.is_null() {
                return Err(root.invalid("the file is empty; give at least a `command`"));
            }
            let base = read_settings(&root, options, true)?;
            let searches = root.optional(SEARCHES, |node| read_searches(node, options))?;
            Ok((base, searches.unwrap_or_default()))
        })?;
        Ok(Self {
            document,
            base,
            searches,
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.searches.keys().map(String::as_str)
    }

    pub fn settings(&self, name: Option<&str>, options: &Options) -> Result<Settings, Error> {
        let Some(name) = name else {
            return Ok(options.overlay(&self.base, &Settings::new()));
        };
        match self.searches.get(name) {
            Some(own) => Ok(options.overlay(&self.base, own)),
            None => Err(Error::NoSuchSearch {
                name: name.into(),
                hint: text::suggestion(name, self.names()),
            }),
        }
    }

    /// Refuses a path that leads nowhere, among the values of these keys.
    pub fn check_paths(
        &self,
        name: Option<&str>,
        keys: &[&str],
        options: &Options,
    ) -> Result<(), Error> {
        Ok(self.document.read(|root| {
            for key in keys {
                if let Some(node) = node_of(&root, name, key) {
                    check_path(&node, options.sort(key))?;
                }
            }
            Ok(())
        })?)
    }

    /// An error at the line that gives `key`, or else at the start of the search.
    pub fn error_at(&self, name: Option<&str>, key: &str, message: String) -> Error {
        let invalid =
            |root: Node| match node_of(&root, name, key).or_else(|| search_of(&root, name)) {
                Some(node) => node.invalid_key(&message),
                None => root.invalid(&message),
            };
        match self.document.read(|root| Err(invalid(root))) {
            Err(error) => error.into(),
            Ok(()) => Error::Flags(message),
        }
    }
}

fn search_of<'a>(root: &Node<'a>, name: Option<&str>) -> Option<Node<'a>> {
    root.get(SEARCHES)?.get(name?)
}

fn node_of<'a>(root: &Node<'a>, name: Option<&str>, key: &str) -> Option<Node<'a>> {
    let own = search_of(root, name).and_then(|search| search.get(key));
    own.or_else(|| root.get(key))
}

fn read_searches(node: &Node, options: &Options) -> Result<BTreeMap<String, Settings>, Invalid> {
    let mut searches = BTreeMap::new();
    for (name, search) in node.entries()? {
        if !is_file_name(name) || name.starts_with('-') {
            return Err(search
                .invalid_key("a search's name is also a folder's; use letters, digits, - and _"));
        }
        if name == UNNAMED {
            return Err(search.invalid_key(
                "that is what the search at the top of the file is called; choose another name",
            ));
        }
        let mut settings = Settings::new();
        if !search.value.is_null() {
            settings = read_settings(&search, options, false)?;
        }
        searches.insert(name.to_owned(), settings);
    }
    Ok(searches)
}

fn read_settings(node: &Node, options: &Options, is_top: bool) -> Result<Settings, Invalid> {
    let entries = node.entries()?;
    let mut keys: Vec<&str> = options.keys().map(|(key, _)| key).collect();
    if is_top {
        keys.push(SEARCHES);
    }
    node.only_or(&keys, |key| {
        is_top && (key == "$schema" || key.starts_with("x-"))
    })?;

    let mut settings = Settings::new();
    for (key, value) in entries {
        if options.argument(key).is_none() {
            continue;
        }
        settings.insert(key.to_owned(), read_values(key, &value, options)?);
        if let Err(conflict) = options.check(&settings) {
            return Err(value.invalid_key(complaint(&conflict)));
        }
    }
    Ok(settings)
}

fn read_values(key: &str, node: &Node, options: &Options) -> Result<Vec<OsString>, Invalid> {
    let sort = options.sort(key);
    match sort {
        _ if node.value.is_null() => return Ok(Vec::new()),
        Sort::Switch => return Ok(Vec::from_iter(node.flag()?.then(|| "true".into()))),
        Sort::Command => return read_command(node),
        _ => {}
    }
    if node.value.is_array() && !options.repeats(key) {
        return Err(node.invalid(format!("`{key}` takes one value, and not a list")));
    }
    let items = node.items();
    if items.len() > MAX_VALUES {
        return Err(node.invalid(format!(
            "this list is over the limit of {MAX_VALUES} values"
        )));
    }
    let mut values = Vec::new();
    for item in items {
        let value = OsString::from(read_value(key, sort, &item)?);
        let alone = Settings::from([(key.to_owned(), vec![value.clone()])]);
        options
            .check(&alone)
            .map_err(|error| item.invalid(complaint(&error)))?;
        values.push(value);
    }
    Ok(values)
}

/// A rule or a match may be written in place, as a map.
fn read_value(key: &str, sort: Sort, node: &Node) -> Result<String, Invalid> {
    let text = match node.value {
        Value::Object(_) if matches!(sort, Sort::Rule | Sort::Match) => node.value.to_string(),
        _ => node.text()?,
    };
    let problem = match sort {
        Sort::Rule => Profile::parse_rules(key, &text, None)
            .err()
            .map(|it| it.to_string()),
        Sort::Match => Match::parse(key, &text).err().map(|it| it.to_string()),
        _ => None,
    };
    match problem {
        // What comes before the first `: ` is a place in text that the user never wrote.
        Some(problem) => Err(node.invalid(problem.split_once(": ").map_or(&*problem, |it| it.1))),
        None => Ok(text),
    }
}

fn read_command(node: &Node) -> Result<Vec<OsString>, Invalid> {
    if node.value.is_array() {
        return node.each(|word| Ok(word.text()?.into()));
    }
    let line = node.text()?;
    if line.contains(SHELL_SYNTAX) || line.trim().contains('\n') {
        return Err(node.invalid(format!(
            "no shell reads `{COMMAND}`; write it as a list, such as [sh, -c, 'make && ./run']"
        )));
    }
    match shlex::split(&line) {
        Some(words) if !words.is_empty() => Ok(words.into_iter().map(OsString::from).collect()),
        _ => {
            Err(node
                .invalid("write a program and its arguments, such as [./bin/manager, --verbose]"))
        }
    }
}

fn check_path(node: &Node, sort: Sort) -> Result<(), Invalid> {
    match sort {
        Sort::Command => {
            let words = read_command(node)?;
            let program = Path::new(&words[0]);
            if program.components().count() > 1 && !program.exists() {
                let program = program.display();
                return Err(node.invalid(format!("{program} does not exist; build it first, or write its path from the folder of this file")));
            }
        }
        Sort::Input => {
            for item in node.items() {
                let path = item.text()?;
                if !Path::new(&path).exists() {
                    return Err(item.invalid(format!(
                        "{path} does not exist; {}",
                        path_hint(path.as_ref())
                    )));
                }
            }
        }
        Sort::Profile => {
            for item in node.items() {
                Profile::load(&item.text()?, None)
                    .map_err(|error| item.invalid(error.to_string()))?;
            }
        }
        Sort::Switch | Sort::Output | Sort::Rule | Sort::Match | Sort::Text => {}
    }
    Ok(())
}

fn path_hint(missing: &Path) -> String {
    let folder = Path::new(".").join(missing.parent().unwrap_or(missing));
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let paths: Vec<String> = entries
        .map(|it| missing.with_file_name(it.file_name()).display().to_string())
        .collect();
    let hint = text::suggestion(&missing.to_string_lossy(), paths.iter().map(String::as_str));
    if hint.ends_with('?') {
        return hint;
    }
    "write its path from the folder of this file".into()
}
