//! Thinks of the edits of one object, and ranks them.

use std::collections::BTreeSet;

use kubefault_text::redact;
use kubefault_text::resource::{name_of, text_at};
use serde_json::{Value, json};

use super::edit::Edit;
use super::embedded;
use super::schema::{Schema, Shape};
use super::values::{self, Choice};
use super::wishes::Wishes;

// An edit's rank is its depth, and these on top. The lowest is tried first.
const FOR_AN_ABSENT_PARENT: usize = 2;
const FOR_A_GUESS: usize = 4;
/// Most controllers pass a pod's spec on whole, so one of its fields says much about the rest.
const FOR_THE_REST_OF_A_POD: usize = 20;
/// Edits that need more parents than this to be made are too far from the sample.
const MOST_ABSENT_PARENTS: usize = 2;
const DEEPEST: usize = 14;
/// A value in a sentence is cut after this many characters.
const SHOWN: usize = 40;

/// The object to edit, and what is known about it.
pub struct Subject<'a> {
    pub object: &'a Value,
    pub schema: Schema<'a>,
    /// The project's other samples of the same kind.
    pub siblings: Vec<&'a Value>,
    pub wishes: &'a Wishes,
    /// An image with this tag cannot be pulled.
    pub missing_tag: &'a str,
}

#[derive(Default)]
pub struct Candidates {
    edits: Vec<(usize, Edit)>,
    bad_rollouts: Vec<(usize, Edit)>,
    /// The fields that were found for the user's own values.
    given_fields: BTreeSet<String>,
}

/// A field of the object, whether the sample has it or not.
#[derive(Clone)]
struct Place<'a> {
    name: String,
    /// As people write it, and as a JSON Pointer.
    field: String,
    pointer: String,
    schema: Schema<'a>,
    value: Option<&'a Value>,
    is_required: bool,
    /// The operations that make its parents, where the sample lacks them.
    parents: Vec<Value>,
    has_guessed_parent: bool,
    is_in_pod: bool,
    depth: usize,
}

struct Walk<'a, 'b> {
    subject: &'b Subject<'a>,
    found: &'b mut Candidates,
}

impl Candidates {
    pub fn add(&mut self, subject: &Subject) {
        let Some(schema) = subject.schema.property("spec") else {
            return;
        };
        let spec = Place {
            name: "spec".into(),
            field: "spec".into(),
            pointer: "/spec".into(),
            schema,
            value: subject.object.get("spec"),
            is_required: true,
            parents: Vec::new(),
            has_guessed_parent: false,
            is_in_pod: false,
            depth: 0,
        };
        let found = self;
        Walk { subject, found }.visit(&spec);
    }

    pub fn ranked(&self) -> Vec<Edit> {
        in_order(&self.edits)
    }

    pub fn ranked_bad_rollouts(&self) -> Vec<Edit> {
        in_order(&self.bad_rollouts)
    }

    pub fn has_field(&self, field: &str) -> bool {
        self.given_fields.contains(field)
    }
}

fn in_order(ranked: &[(usize, Edit)]) -> Vec<Edit> {
    let mut ranked = Vec::from_iter(ranked);
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut seen = BTreeSet::new();
    ranked.retain(|(_, edit)| seen.insert(json!([edit.kind, edit.name, edit.patch]).to_string()));
    ranked.into_iter().map(|(_, edit)| edit.clone()).collect()
}

impl<'a> Walk<'a, '_> {
    fn visit(&mut self, place: &Place<'a>) {
        let wishes = self.subject.wishes;
        if wishes.skips(&place.field) {
            return;
        }
        let given = wishes.values_for(&place.field);
        if !given.is_empty() {
            self.found.given_fields.insert(place.field.clone());
            for value in given {
                let edit = self.setting(place, &Choice::sure(as_the_schema_wants(value, place)));
                self.found.edits.extend(edit.map(|edit| (0, edit)));
            }
            return;
        }
        // An edit is saved with its value, in files that people share.
        let is_credential = place.schema.shape() == Shape::Text
            && redact::is_credential_field(&place.field, "a value");
        let is_out_of_reach = place.depth > DEEPEST
            || place.parents.len() > MOST_ABSENT_PARENTS
            || embedded::is_never_edited(&place.name)
            || place.schema.is_immutable();
        if (is_credential || is_out_of_reach) && !wishes.leads_to_a_value(&place.field) {
            return;
        }
        match place.schema.shape() {
            Shape::Record => self.visit_record(place),
            Shape::List => self.visit_list(place),
            Shape::Map => self.visit_map(place),
            Shape::Boolean | Shape::Number | Shape::Text => self.visit_scalar(place),
            Shape::Unknown => {}
        }
        if place.value.is_some() && !place.is_required && !embedded::is_reference(&place.name) {
            let edit = self.edit(place, "unset".into(), vec![remove(&place.pointer)], false);
            self.keep(place, edit, true);
        }
    }

    fn visit_scalar(&mut self, place: &Place<'a>) {
        for sibling in &self.subject.siblings {
            if let Some(value) = sibling.pointer(&place.pointer)
                && value.as_str().is_none_or(|text| redact::text(text) == text)
            {
                let edit = self.setting(place, &Choice::sure(value.clone()));
                self.keep(place, edit, true);
            }
        }
        for choice in values::others(&place.name, place.schema, place.value) {
            // A made-up word in a pod's spec would only be refused.
            if !(place.is_in_pod && choice.is_guess && place.value.is_none()) {
                let edit = self.setting(place, &choice);
                self.keep(place, edit, place.value.is_some());
            }
        }
        if place.schema.shape() == Shape::Text && place.schema.get("enum").is_null() {
            self.consider_bad_rollout(place);
        }
    }

    fn consider_bad_rollout(&mut self, place: &Place<'a>) {
        let missing = self.subject.missing_tag;
        let (value, rank) = if embedded::is_image(&place.name) {
            let image = place.value.and_then(Value::as_str);
            (embedded::with_tag(image, missing), 0)
        } else if place.name == "tag" || place.name == "version" {
            (missing.to_owned(), DEEPEST)
        } else {
            return;
        };
        let absence = if place.value.is_none() { DEEPEST } else { 0 };
        let edit = self.setting(place, &Choice::sure(value.into()));
        let ranked = edit.map(|edit| (rank + absence + place.depth, edit));
        self.found.bad_rollouts.extend(ranked);
    }

    fn visit_record(&mut self, place: &Place<'a>) {
        let mut inside = place.clone();
        inside.is_in_pod |= embedded::is_pod_spec(place.schema);
        if place.value.is_none() {
            let is_wished = self.subject.wishes.leads_to_a_value(&place.field);
            if let Some(whole) = embedded::record(&place.name, place.schema)
                && !is_wished
            {
                let edit = self.setting(place, &Choice::sure(whole));
                return self.keep(place, edit, true);
            }
            if embedded::is_reference(&place.name) && !is_wished {
                return;
            }
            let empty = is_wished.then(|| Choice::sure(json!({})));
            let Some(least) = values::least(&place.name, place.schema).or(empty) else {
                return;
            };
            // Many features are turned on by the mere presence of their settings.
            if !place.is_in_pod && place.name != "metadata" {
                let edit = self.setting(place, &least);
                self.keep(place, edit, false);
            }
            inside.parents.push(add(&place.pointer, least.value));
            inside.has_guessed_parent |= least.is_guess;
        }
        for (name, schema) in place.schema.properties() {
            let child = inside.member(name, schema, place.schema.requires(name));
            self.visit(&child);
        }
    }

    fn visit_list(&mut self, place: &Place<'a>) {
        let member = place.schema.member();
        let items = place.value.and_then(Value::as_array);
        let known = embedded::item(&place.name, member);
        let is_known = known.is_some();
        let mut item = known.map(Choice::sure);
        if !place.is_in_pod && !embedded::is_reference(place.name.trim_end_matches('s')) {
            item = item.or_else(|| values::least(&place.name, member));
        }
        let Some(items @ [first, ..]) = items.map(Vec::as_slice) else {
            if let Some(item) = item {
                let value = json!([item.value]);
                let edit = self.setting(place, &Choice { value, ..item });
                self.keep(place, edit, is_known);
            }
            return;
        };

        let end = format!("{}/-", place.pointer);
        let mut addition = item.map(|item| (vec![add(&end, item.value)], item.is_guess));
        if !is_known && first["name"].is_string() {
            let copy = json!({"op": "copy", "from": format!("{}/0", place.pointer), "path": end});
            let name = format!("{}/{}/name", place.pointer, items.len());
            addition = Some((vec![copy, add(&name, json!("kubefault"))], false));
        }
        if let Some((operations, is_guess)) = addition {
            let edit = self.edit(place, "given one more item".into(), operations, is_guess);
            self.keep(place, edit, true);
        }
        if items.len() > 1 {
            let last = remove(&format!("{}/{}", place.pointer, items.len() - 1));
            let edit = self.edit(
                place,
                "left without its last item".into(),
                vec![last],
                false,
            );
            self.keep(place, edit, true);
        }
        if member.shape() == Shape::Record {
            self.visit(&Place {
                field: format!("{}[0]", place.field),
                pointer: format!("{}/0", place.pointer),
                schema: member,
                value: Some(first),
                is_required: true,
                ..place.clone()
            });
        }
    }

    fn visit_map(&mut self, place: &Place<'a>) {
        let known = embedded::entry(&place.name, place.schema);
        let is_known = known.is_some();
        let member = place.schema.member();
        let entry = match known {
            Some((key, value)) => Some((key, Choice::sure(value))),
            None if place.is_in_pod => None,
            None => values::least("value", member).map(|least| ("kubefault", least)),
        };
        if let Some((key, choice)) = entry {
            let mut operations = Vec::new();
            if place.value.is_none() {
                operations.push(add(&place.pointer, json!({})));
            }
            operations.push(add(&place.member(key, member, false).pointer, choice.value));
            let edit = self.edit(place, format!("given the key {key}"), operations, !is_known);
            self.keep(place, edit, is_known);
        }
        // The labels that a sample has are likely to be what something selects by.
        if place.name.to_lowercase().ends_with("labels") {
            return;
        }
        let entries = place.value.and_then(Value::as_object).into_iter().flatten();
        for (key, _) in entries {
            self.visit(&place.member(key, member, false));
        }
    }

    /// `None` if the field has that value already.
    fn setting(&self, place: &Place, choice: &Choice) -> Option<Edit> {
        if place.value == Some(&choice.value) {
            return None;
        }
        let change = format!("set to {}", shown(&choice.value));
        let operation = add(&place.pointer, choice.value.clone());
        self.edit(place, change, vec![operation], choice.is_guess)
    }

    fn edit(
        &self,
        place: &Place,
        change: String,
        operations: Vec<Value>,
        is_guess: bool,
    ) -> Option<Edit> {
        let operations = [place.parents.clone(), operations].concat();
        Some(Edit {
            kind: text_at(self.subject.object, "/kind").into(),
            name: name_of(self.subject.object).into(),
            field: place.field.clone(),
            change,
            patch: serde_json::from_value(operations.into()).ok()?,
            guess: is_guess || place.has_guessed_parent || embedded::is_pause(&place.name),
            given: None,
        })
    }

    /// `is_notable` is for a field that a sample has, or that is of a well-known type.
    fn keep(&mut self, place: &Place, edit: Option<Edit>, is_notable: bool) {
        let Some(edit) = edit else {
            return;
        };
        let mut rank = 1 + place.depth + FOR_AN_ABSENT_PARENT * place.parents.len();
        if edit.guess && !embedded::is_pause(&place.name) {
            rank += FOR_A_GUESS;
        }
        if place.is_in_pod && !is_notable {
            rank += FOR_THE_REST_OF_A_POD;
        }
        self.found.edits.push((rank, edit));
    }
}

impl<'a> Place<'a> {
    fn member(&self, name: &str, schema: Schema<'a>, is_required: bool) -> Self {
        let escaped = name.replace('~', "~0").replace('/', "~1");
        Self {
            name: name.into(),
            field: format!("{}.{name}", self.field),
            pointer: format!("{}/{escaped}", self.pointer),
            schema,
            value: self.value.and_then(|value| value.get(name)),
            is_required,
            depth: self.depth + 1,
            ..self.clone()
        }
    }
}

/// YAML reads `16.4` as a number, though the user may mean a version.
fn as_the_schema_wants(value: &Value, place: &Place) -> Value {
    let is_unquoted = value.is_number() || value.is_boolean();
    if is_unquoted && place.schema.get("type") == "string" {
        return value.to_string().into();
    }
    value.clone()
}

fn add(pointer: &str, value: Value) -> Value {
    json!({"op": "add", "path": pointer, "value": value})
}

fn remove(pointer: &str) -> Value {
    json!({"op": "remove", "path": pointer})
}

fn shown(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
