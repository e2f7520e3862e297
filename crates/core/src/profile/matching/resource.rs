//! The values of `resource` and `kind`, which name a resource in any way that kubectl accepts.

use super::catalog;
use super::field::Field;
use super::glob::Glob;
use super::pattern;
use super::subject::RequestFacts;

/// Short names such as `ks` and `certs` end as plurals do. A longer name that ends so is taken for
/// a plural, which spares the cluster a request that the client under test did not make.
const LONGEST_SHORT_NAME: usize = 5;

/// A value such as `pods`, `Deployment`, `deploy/scale` or `widgets.example.com`.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourcePattern {
    /// As journals hold it. Default rule names hash this.
    pub text: String,
    /// The pattern matches a request if any of these does.
    pub selectors: Vec<Selector>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    pub resource: Glob,
    /// `None` for any group.
    pub group: Option<Glob>,
    pub subresource: Option<Glob>,
}

/// The parts of `name[.version][.group][/subresource]`.
pub struct ResourceName<'a> {
    pub name: &'a str,
    pub group: Option<&'a str>,
    pub subresource: Option<&'a str>,
}

/// A resource that the cluster's discovery lists.
#[derive(Clone, Debug)]
pub struct ServedResource {
    pub group: String,
    pub plural: String,
    pub kind: String,
    /// Its singular and its short names.
    pub aliases: Vec<String>,
}

impl ResourcePattern {
    pub fn parse(given: &str) -> Self {
        let text = given.to_lowercase();
        let mut selectors = Vec::new();
        for mut name in names_in(&text) {
            selectors.extend(name.selectors());
            // `pods/logs` means `pods/log`, but an aggregated API may really have a `logs`.
            let usual = name.subresource.map(catalog::subresource_called);
            if usual != name.subresource {
                name.subresource = usual;
                selectors.extend(name.selectors());
            }
        }
        Self { text, selectors }
    }

    /// As in RBAC, `pods` leaves out subresources, `pods/log` names one and `*` is everything. When
    /// the match has a `subresource` field, that chooses among them instead.
    pub fn matches(&self, request: &impl RequestFacts, has_subresource_field: bool) -> bool {
        self.selectors
            .iter()
            .any(|selector| selector.matches(request, has_subresource_field))
    }

    pub fn needs_discovery(&self) -> bool {
        names_in(&self.text).any(|name| name.needs_discovery())
    }

    /// Adds `resource.group` for each served resource that only discovery can link to a name here.
    pub fn resolve(&mut self, served: &[ServedResource]) {
        let mut text = self.text.clone();
        for name in names_in(&self.text).filter(ResourceName::needs_discovery) {
            for resource in served {
                if !name.is_alias_of(resource) {
                    continue;
                }
                let mut full = format!("{}.{}", resource.plural, resource.group);
                if let Some(subresource) = name.subresource {
                    full = format!("{full}/{subresource}");
                }
                if !pattern::items(Field::Resource, &text).contains(&full.as_str()) {
                    text = format!("{text},{full}");
                }
            }
        }
        *self = Self::parse(&text);
    }
}

impl Selector {
    fn matches(&self, request: &impl RequestFacts, has_subresource_field: bool) -> bool {
        if !self.resource.matches(request.resource()) {
            return false;
        }
        if let Some(group) = &self.group
            && !group.matches(request.group())
        {
            return false;
        }
        match (&self.subresource, request.subresource()) {
            (None, "") => true,
            (None, _) => has_subresource_field || self.resource.text() == "*",
            (Some(_), "") => false,
            (Some(wanted), subresource) => wanted.matches(subresource),
        }
    }
}

impl<'a> ResourceName<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (qualified, subresource) = match text.split_once('/') {
            Some((qualified, subresource)) => (qualified, Some(subresource)),
            None => (text, None),
        };
        let (name, group) = match qualified.split_once('.') {
            Some((name, rest)) => (name, Some(group_in(rest))),
            None => (qualified, None),
        };
        Self {
            name,
            group,
            subresource,
        }
    }

    /// The built-ins that this names.
    pub fn built_ins(&self) -> Vec<&'static catalog::BuiltIn> {
        catalog::called(self.name)
            .filter(|resource| self.admits_group(resource.group))
            .collect()
    }

    fn needs_discovery(&self) -> bool {
        let is_plainly_plural = self.name.len() > LONGEST_SHORT_NAME && self.name.ends_with('s');
        let is_a_name = !self.name.is_empty() && !self.name.contains('*');
        is_a_name && !is_plainly_plural && self.built_ins().is_empty()
    }

    fn admits_group(&self, group: &str) -> bool {
        self.group.is_none_or(|own| Glob::new(own).matches(group))
    }

    /// Whether this is a name for `resource` that the rules of English do not lead to.
    fn is_alias_of(&self, resource: &ServedResource) -> bool {
        let is_called = resource.kind.eq_ignore_ascii_case(self.name)
            || resource.aliases.iter().any(|alias| alias == self.name);
        is_called
            && self.admits_group(&resource.group)
            && !possible_plurals(self.name).contains(&resource.plural)
    }

    fn selectors(&self) -> Vec<Selector> {
        if self.name.contains('*') {
            return vec![self.selector(self.name, self.group)];
        }
        let built_ins = self.built_ins();
        if built_ins.is_empty() {
            return possible_plurals(self.name)
                .iter()
                .map(|plural| self.selector(plural, self.group))
                .collect();
        }
        let mut selectors = vec![self.selector(self.name, self.group)];
        for resource in built_ins {
            // A short name belongs to one group. `Service`, like `services`, may be in many.
            if resource.short_names.contains(&self.name) {
                selectors.push(self.selector(resource.plural, Some(resource.group)));
            } else if resource.plural != self.name {
                selectors.push(self.selector(resource.plural, self.group));
            }
        }
        selectors
    }

    fn selector(&self, resource: &str, group: Option<&str>) -> Selector {
        Selector {
            resource: Glob::new(resource),
            group: group.map(Glob::new),
            subresource: self.subresource.map(Glob::new),
        }
    }
}

/// Whether `text` is an API version, such as `v1` or `v2beta1`.
pub fn is_version(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('v') else {
        return false;
    };
    let maturity = rest.trim_matches(|c: char| c.is_ascii_digit());
    rest.starts_with(|c: char| c.is_ascii_digit()) && matches!(maturity, "" | "alpha" | "beta")
}

fn names_in(text: &str) -> impl Iterator<Item = ResourceName<'_>> {
    let items = pattern::items(Field::Resource, text);
    items.into_iter().map(ResourceName::parse)
}

/// The group in `apps` or `v1.apps`. Rules apply to every version.
fn group_in(text: &str) -> &str {
    let group = match text.split_once('.') {
        Some((version, group)) if is_version(version) => group,
        None if is_version(text) => "",
        _ => text,
    };
    if group == "core" { "" } else { group }
}

/// The name itself, and what its plural would be if it were a singular or a kind. These work for a
/// custom resource that is not installed yet, which discovery cannot know.
fn possible_plurals(name: &str) -> Vec<String> {
    let mut plurals = vec![name.to_owned(), format!("{name}s"), format!("{name}es")];
    if let Some(stem) = name.strip_suffix('y') {
        plurals.push(format!("{stem}ies"));
    }
    plurals
}
