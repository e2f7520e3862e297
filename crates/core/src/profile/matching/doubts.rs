//! Finds the values in a match that load but that no real traffic has, and says what to write.
//!
//! `--strict` fails on these, so a value that could be right on some cluster is left alone.

use super::catalog::{self, BuiltIn};
use super::field::Field;
use super::pattern;
use super::resource::{ResourceName, is_version};
use crate::base::node::{Invalid, Node};
use crate::base::text;

const METHODS: [&str; 9] = [
    "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "TRACE",
];
/// Subresources whose names are also those of well-known kinds of custom resource.
const LIKELY_KINDS: [&str; 3] = ["approval", "proxy", "token"];
/// Shorter names are often one letter apart by chance, as `roles` and `rules` are.
const SHORTEST_NEAR_MISS: usize = 7;

/// The doubts about a match that has been read without error.
pub fn doubts(matcher: &Node) -> Vec<Invalid> {
    let mut found = Vec::new();
    for (key, value) in matcher.entries().unwrap_or_default() {
        if key == "not" {
            found.extend(value.items().iter().flat_map(doubts));
        } else if let Some(field) = Field::named(key) {
            for item in value.items() {
                if let Some(message) = doubt_value(field, &item.text().unwrap_or_default(), matcher)
                {
                    found.push(item.invalid(message));
                }
            }
        }
    }
    if let Some(message) = doubt_combination(matcher) {
        found.push(matcher.invalid(message));
    }
    found
}

fn doubt_value(field: Field, given: &str, matcher: &Node) -> Option<String> {
    if is_placeholder(given) {
        return Some(format!(
            "`{given}` looks like a variable that was never filled in; write the {} itself",
            field.name()
        ));
    }
    if is_regular_expression(field, given) {
        let glob = given.trim_matches(['^', '$']).replace(".*", "*");
        let advice = if is_regular_expression(field, &glob) {
            "write a list of values, with * for any text".into()
        } else {
            format!("write `{glob}`")
        };
        return Some(format!(
            "`{given}` is taken as it stands, not as a regular expression; {advice}"
        ));
    }
    let items = pattern::items(field, given);
    if items.is_empty() {
        return Some(format!("`{given}` lists nothing; give a value"));
    }
    items
        .into_iter()
        .find_map(|item| doubt_item(field, item, matcher))
}

fn doubt_item(field: Field, item: &str, matcher: &Node) -> Option<String> {
    let is_one_word = !matches!(
        field,
        Field::Name
            | Field::Object
            | Field::Path
            | Field::UserAgent
            | Field::Process
            | Field::Step
            | Field::Suite
    );
    if is_one_word && item.contains(char::is_whitespace) {
        let words: Vec<&str> = item.split_whitespace().collect();
        return Some(format!(
            "`{item}` has a space in it; for several values write [{}]",
            words.join(", ")
        ));
    }
    if let Some(stray) = item.chars().find(|c| !may_hold(field, *c)) {
        return Some(format!(
            "no {} has the character `{}`; remove it from `{item}`",
            field.name(),
            stray.escape_default()
        ));
    }
    match field {
        Field::Resource | Field::Kind => doubt_resource(&item.to_lowercase(), matcher),
        Field::Subresource => doubt_subresource(&item.to_lowercase()),
        Field::Group => doubt_group(&item.to_lowercase()),
        Field::Method => doubt_method(item),
        Field::Changes => doubt_changes(item),
        Field::Name | Field::Object | Field::Namespace => doubt_name(field, item),
        _ => None,
    }
}

/// Whether a value of `field` can have this character. A misplaced slash gets its own advice.
fn may_hold(field: Field, c: char) -> bool {
    let is_in_dns_label = c.is_ascii_alphanumeric() || matches!(c, '-' | '*' | '/');
    match field {
        Field::Namespace => is_in_dns_label,
        Field::Resource | Field::Kind | Field::Group => is_in_dns_label || c == '.',
        // These come along unseen with text that is copied from a web page.
        _ => !matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}'),
    }
}

/// Whether a shell, envsubst or a Go template should have replaced it.
fn is_placeholder(given: &str) -> bool {
    let marks = ["${", "$(", "{{", "<no value>", "<nil>"];
    given.starts_with('$') || marks.iter().any(|mark| given.contains(mark))
}

fn is_regular_expression(field: Field, given: &str) -> bool {
    if given.starts_with('^') || given.ends_with('$') || given.starts_with(".*") {
        return true;
    }
    match field {
        // Brackets and plus signs are common in these.
        Field::UserAgent | Field::Process | Field::Step => given.contains('|'),
        // A dot before a star is right in `sh.helm.release.v1.*`, but not after a dash or a slash.
        _ => {
            given.contains(['|', '[', '(', '\\', '?'])
                || ["-.*", "/.*", ".+"].iter().any(|mark| given.contains(mark))
        }
    }
}

fn doubt_resource(item: &str, matcher: &Node) -> Option<String> {
    let parsed = ResourceName::parse(item);
    let name = parsed.name;
    if name.is_empty() {
        return Some("no resource has an empty name; write \"*\" for any resource".into());
    }
    if let Some(advice) = group_written_first(item) {
        return Some(format!("`{item}` names no resource; write `{advice}`"));
    }
    if let Some(group) = parsed.group
        && let Some(message) = doubt_group(group)
    {
        return Some(message);
    }
    if !parsed.built_ins().is_empty() {
        let subresource = catalog::subresource_called(parsed.subresource?);
        if subresource.contains('*') || catalog::SUBRESOURCES.contains(&subresource) {
            return None;
        }
        return Some(format!(
            "`{name}` has no subresource `{subresource}`; for an object of that name write \
             `resource: {name}, name: {subresource}`"
        ));
    }

    // With a group of its own it is a custom resource, which may be called anything.
    let groups = match parsed.group {
        Some(group) => vec![group.to_owned()],
        None => values_of(matcher, Field::Group),
    };
    if name.contains('*') || !groups.iter().all(|group| is_built_in_group(group)) {
        return None;
    }
    if let Some(resource) = catalog::called(name).next() {
        return Some(wrong_group(resource));
    }
    let subresource = catalog::subresource_called(name);
    if catalog::SUBRESOURCES.contains(&subresource) && !LIKELY_KINDS.contains(&name) {
        return Some(format!(
            "`{name}` is not a resource; write `subresource: {subresource}`"
        ));
    }
    if name == "all" {
        return Some("`all` is not a resource; write \"*\" for any resource".into());
    }
    let meant = catalog::RESOURCES
        .iter()
        .find(|resource| is_slip_for(name, resource))?;
    Some(format!(
        "Kubernetes has no resource `{name}`; write `{}`, or give a custom resource's `group`",
        meant.plural
    ))
}

/// What to write for `apps/deployments`, `apps/v1/deployments` or `v1/pods`.
fn group_written_first(item: &str) -> Option<String> {
    let (prefix, resource) = item.rsplit_once('/')?;
    let mut parts = prefix.split('/');
    let first = parts.next()?;
    if is_version(first) || first == "core" {
        return Some(resource.into());
    }
    let is_before_version = parts.next().is_some_and(is_version);
    let is_custom_group = first.contains('.')
        && !resource.contains('*')
        && !catalog::SUBRESOURCES.contains(&catalog::subresource_called(resource))
        && !catalog::is_resource(ResourceName::parse(first).name);
    if catalog::is_group(first) || is_before_version || is_custom_group {
        return Some(format!("{resource}.{first}"));
    }
    None
}

fn is_slip_for(name: &str, resource: &BuiltIn) -> bool {
    let sorted = |word: &str| {
        let mut letters: Vec<char> = word.chars().collect();
        letters.sort_unstable();
        letters
    };
    [resource.plural.to_owned(), resource.kind.to_lowercase()]
        .iter()
        .any(|known| {
            name.len().abs_diff(known.len()) <= 1
                && strsim::damerau_levenshtein(name, known) == 1
                && (known.len() >= SHORTEST_NEAR_MISS || sorted(name) == sorted(known))
        })
}

fn doubt_subresource(item: &str) -> Option<String> {
    if let Some((resource, subresource)) = item.split_once('/') {
        return Some(format!(
            "a subresource has no slash; write `resource: {resource}, subresource: {subresource}`"
        ));
    }
    // An aggregated API may have any subresource, so only a slip of the finger is doubted.
    let item = catalog::subresource_called(item);
    if item.contains('*') || catalog::SUBRESOURCES.contains(&item) {
        return None;
    }
    let meant = catalog::SUBRESOURCES.iter().find(|known| {
        item.len().abs_diff(known.len()) <= 1 && strsim::damerau_levenshtein(item, known) == 1
    })?;
    Some(format!(
        "Kubernetes has no subresource `{item}`; write `{meant}`"
    ))
}

fn doubt_group(group: &str) -> Option<String> {
    if is_version(group) {
        return Some(format!(
            "`{group}` is a version, not a group; write `core` for the group of pods and services"
        ));
    }
    // The group of a custom resource must have a dot. `extensions` is from before Kubernetes 1.22.
    if group.contains(['.', '*']) || group == "extensions" || is_built_in_group(group) {
        return None;
    }
    let mut known: Vec<&str> = catalog::RESOURCES.iter().map(|r| r.group).collect();
    known.retain(|known| !known.is_empty());
    known.dedup();
    let prefix = format!("{group}.");
    let hint = match known.iter().find(|known| known.starts_with(&prefix)) {
        Some(whole) => format!("write `{whole}`"),
        None => text::suggestion(group, known),
    };
    Some(format!("Kubernetes has no group `{group}`; {hint}"))
}

fn doubt_method(item: &str) -> Option<String> {
    if item.contains('*') || METHODS.contains(&item.to_uppercase().as_str()) {
        return None;
    }
    let verb = item.to_lowercase();
    if Field::Verb.values().contains(&verb.as_str()) {
        return Some(format!(
            "`{item}` is not an HTTP method; write `verb: {verb}`"
        ));
    }
    let hint = text::suggestion(item, METHODS);
    Some(format!("`{item}` is not an HTTP method; {hint}"))
}

fn doubt_changes(item: &str) -> Option<String> {
    let levels: Vec<&str> = item
        .trim_start_matches(['.', '/'])
        .split(['.', '/'])
        .collect();
    let [first, second, _, ..] = levels.as_slice() else {
        return None;
    };
    // A key of a ConfigMap's data may have dots of its own.
    if matches!(*first, "data" | "binaryData") {
        return None;
    }
    Some(format!(
        "`changes` sees only two levels of a path; write `{first}.{second}`"
    ))
}

fn doubt_name(field: Field, item: &str) -> Option<String> {
    let (before, name) = item.rsplit_once('/')?;
    let other = if catalog::is_resource(&before.to_lowercase()) {
        "resource"
    } else {
        "namespace"
    };
    if field == Field::Namespace {
        return Some(format!(
            "a namespace has no slash; write `namespace: {before}, name: {name}`"
        ));
    }
    Some(format!(
        "a name has no slash; write `{other}: {before}, {}: {name}`",
        field.name()
    ))
}

/// Doubts fields that are each right, but cannot hold together for the built-ins that they name.
fn doubt_combination(matcher: &Node) -> Option<String> {
    let mut names = values_of(matcher, Field::Resource);
    names.extend(values_of(matcher, Field::Kind));
    let mut resources = Vec::new();
    for name in &names {
        let built_ins = ResourceName::parse(name).built_ins();
        if built_ins.is_empty() {
            return None;
        }
        resources.extend(built_ins);
    }
    let first = resources.first()?;

    let groups = values_of(matcher, Field::Group);
    if !groups.iter().all(|group| is_built_in_group(group)) {
        return None;
    }
    let is_listed = |resource: &&BuiltIn| {
        let spellings = [resource.group, group_name(resource)];
        groups
            .iter()
            .any(|group| spellings.contains(&group.as_str()))
    };
    if !groups.is_empty() && !resources.iter().any(is_listed) {
        return Some(wrong_group(first));
    }

    let namespaces = values_of(matcher, Field::Namespace);
    let needs_namespace =
        !namespaces.is_empty() && !namespaces.iter().any(|name| matches!(&**name, "" | "*"));
    if needs_namespace && !resources.iter().any(|resource| resource.namespaced) {
        return Some(format!(
            "`{}` are in no namespace; remove `namespace`",
            first.plural
        ));
    }
    None
}

fn wrong_group(resource: &BuiltIn) -> String {
    let group = group_name(resource);
    format!(
        "`{}` are in the group `{group}`; write that, or leave the group out",
        resource.plural
    )
}

fn group_name(resource: &BuiltIn) -> &str {
    match resource.group {
        "" => "core",
        group => group,
    }
}

fn is_built_in_group(group: &str) -> bool {
    group == "core" || catalog::is_group(group)
}

/// The values of a field in lower case.
fn values_of(matcher: &Node, field: Field) -> Vec<String> {
    let mut values = Vec::new();
    for node in matcher.get(field.name()).iter().flat_map(Node::items) {
        let given = node.text().unwrap_or_default().to_lowercase();
        for item in pattern::items(field, &given) {
            values.push(item.to_owned());
        }
    }
    values
}
