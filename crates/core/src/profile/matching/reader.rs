//! Reads a match, and refuses one that contradicts itself.

use super::field::Field;
use super::matcher::Match;
use super::pattern::Pattern;
use super::resource::ResourcePattern;
use crate::base::node::{Invalid, Node};
use crate::base::yaml::{self, Dialect, Document};
use crate::profile::range;
use crate::profile::stage::Stage;

impl Match {
    /// Reads a match that stands alone and chooses among requests, such as `{verb: create}`.
    /// Returns it with the warnings about it.
    pub fn parse(origin: &str, text: &str) -> Result<(Self, Vec<String>), yaml::Error> {
        let document = Document::parse(origin, text.as_bytes(), Dialect::Strict)?;
        let matcher = document.read(|root| Self::read(&root, Stage::Response))?;
        let warnings = document.describe(super::doubts::doubts(&document.root()));
        Ok((matcher, warnings))
    }

    /// Reads the `match` of a rule that strikes at `stage`.
    pub fn read(node: &Node, stage: Stage) -> Result<Self, Invalid> {
        // The rule reads `mode`, which may not stand under `not`.
        let matcher = Self::read_level(node, stage, &["mode"])?;
        match matcher.contradiction() {
            Some(message) => Err(node.invalid(message)),
            None => Ok(matcher),
        }
    }

    fn read_level(node: &Node, stage: Stage, other_keys: &[&str]) -> Result<Self, Invalid> {
        let field_names = Field::ALL.map(|(name, _)| name);
        node.only(&[&field_names[..], &["query", "size", "not"], other_keys].concat())?;

        let mut matcher = Self::everything(stage);
        for (key, value) in node.entries()? {
            if let Some(field) = Field::named(key) {
                check_known(key, &value, field.first_stage(), stage)?;
                matcher.read_field(field, &value)?;
            } else if key == "query" {
                check_known(key, &value, Stage::Request, stage)?;
                for (parameter, values) in value.entries()? {
                    let patterns = values.each(|item| Ok(Pattern::verbatim(item.text()?)))?;
                    matcher.query.push((parameter.into(), patterns));
                }
            } else if key == "size" {
                check_known(key, &value, Stage::Request, stage)?;
                matcher.size = Some(range::read_sizes(&value)?);
            } else if key == "not" {
                matcher.not = value.each(|item| Self::read_level(item, stage, &[]))?;
            }
        }
        matcher.resources.sort_by_key(|(field, _)| *field);
        matcher.fields.sort_by_key(|(field, _)| *field);
        matcher.query.sort_by(|a, b| a.0.cmp(&b.0));

        if matcher.not.contains(&Self::everything(stage)) {
            return Err(
                node.invalid("an empty `not` leaves out everything; give it a field or remove it")
            );
        }
        Ok(matcher)
    }

    fn read_field(&mut self, field: Field, value: &Node) -> Result<(), Invalid> {
        if matches!(field, Field::Resource | Field::Kind) {
            let patterns = value.each(|item| Ok(ResourcePattern::parse(&item.text()?)))?;
            self.resources.push((field, patterns));
            return Ok(());
        }
        let patterns = value.each(|item| {
            if field == Field::Code {
                return item.parse(|number| Pattern::parse(field, number));
            }
            Pattern::parse(field, &item.text()?).map_err(|message| item.invalid(message))
        })?;
        self.fields.push((field, patterns));
        Ok(())
    }

    /// Why this could never hold, if that is plain to see.
    fn contradiction(&self) -> Option<&'static str> {
        let mut resources = self.resources.iter().flat_map(|(_, patterns)| patterns);
        let in_subresource = self.patterns(Field::Subresource).is_some()
            || resources.any(|pattern| pattern.text.contains('/'));

        if self.allows_only(Field::Verb, &["create"])
            && !self.admits_any(Field::Name, &[""])
            && !in_subresource
        {
            return Some("a create has no name in its URL; write `object` for the one in its body");
        }
        if self.allows_only(Field::Verb, &["post", "put", "head", "options"])
            && (!self.resources.is_empty() || in_subresource)
        {
            return Some(
                "requests for resources have RBAC verbs; write create for post, and update for put",
            );
        }
        if self.stage == Stage::Event && !self.admits_any(Field::Verb, &["watch"]) {
            return Some("only a watch has events; remove `verb` or write `verb: watch`");
        }
        if self.allows_only(Field::Protocol, &["h2"])
            && self.allows_only(Field::Upgrade, &["spdy", "websocket", "any"])
        {
            return Some("upgrades happen only on http/1.1; remove `protocol`");
        }
        if self.patterns(Field::Changes).is_some()
            && (self.stage == Stage::Event
                || self.allows_only(Field::Verb, &["get", "list", "watch"]))
        {
            return Some("only a write has `changes`; remove it, or match an update or a patch");
        }
        None
    }

    /// Whether `field` is given, and names nothing but some of `values`.
    fn allows_only(&self, field: Field, values: &[&str]) -> bool {
        let Some(patterns) = self.patterns(field) else {
            return false;
        };
        let mut readings = patterns.iter().flat_map(|pattern| &pattern.readings);
        readings.all(|glob| values.contains(&glob.text()))
    }
}

fn check_known(key: &str, value: &Node, first: Stage, stage: Stage) -> Result<(), Invalid> {
    if stage >= first {
        return Ok(());
    }
    Err(value.invalid_key(format!(
        "`{key}` is not known yet at `{}`; remove it, or use `at: {}` or later",
        stage.name(),
        first.name()
    )))
}
