//! What a write is about, what it asks to change, and whether it changed anything.

use std::mem;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::digest::Digest;
use super::encoded::Encoded;
use super::paths;
use super::version::{KnownObject, Version};
use crate::base::yaml::{Dialect, Document};
use crate::k8s::request::{Request, Verb};

/// YAML is slow to parse, and a larger body would hold up other traffic.
const MAX_YAML: usize = 256 << 10;

/// What the body of a create, an update or a patch says.
#[derive(Default)]
pub struct WriteBody {
    /// Its `metadata.name`, or else its `generateName` followed by `*`.
    pub object: String,
    /// The fields that it changes, sorted. It is empty where they are not known.
    pub changes: Vec<String>,
    /// Those of `changes` from which it only takes something away.
    pub removes: Vec<String>,
    /// The digest of an apply, which the next one is compared with.
    pub applied: Option<Arc<Digest>>,
    /// Every field that it sets, whether or not to a new value.
    sets: Vec<String>,
    /// Those of `sets` in which it puts a value.
    fills: Vec<String>,
    /// The resource version that it requires the object to have, if any.
    precondition: String,
}

impl WriteBody {
    /// `known` is what the client has seen of the object.
    pub fn read(request: &Request, body: &[u8], known: &KnownObject) -> Self {
        let mut write = Self::default();
        let converted = yaml_as_json(request, body);
        let body = converted.as_deref().unwrap_or(body);
        let object = Encoded::new(body);
        if let Some(identity) = object.map(Encoded::identity) {
            write.precondition = identity.version.into_owned();
            if !identity.name.is_empty() {
                write.object = identity.name.into_owned();
            } else if !identity.generate_name.is_empty() {
                write.object = format!("{}*", identity.generate_name);
            }
        }
        let changes = if request.is(Verb::Update) {
            write.compare_update(object, known).unwrap_or_default()
        } else if request.is(Verb::Patch) {
            write.read_patch(request, body, known).unwrap_or_default()
        } else {
            Vec::new()
        };
        write.changes = paths::tidy(changes, request.is_about_secrets());
        keep_what_takes_effect(&mut write.changes, request);
        let fills = paths::tidy(mem::take(&mut write.fills), request.is_about_secrets());
        for path in &write.changes {
            if !fills.iter().any(|filled| paths::overlap(filled, path)) {
                write.removes.push(path.clone());
            }
        }
        write
    }

    /// Whether an update or a patch that succeeded changed the object, where that can be told.
    /// `known` is what had been seen of it before, and `result` is the apiserver's answer.
    pub fn changed(&self, known: &KnownObject, result: &Version) -> Option<bool> {
        // Removing the last finalizer deletes the object, and the answer keeps the old version.
        if result.is_terminating() && !result.has("metadata.finalizers") {
            return Some(true);
        }
        if !self.precondition.is_empty() {
            return Some(result.number != self.precondition);
        }
        if known.version(&result.number).is_some() {
            return Some(false);
        }
        // The version is new, but that may be somebody else's doing, unless a field of ours moved.
        let differences = known
            .latest()?
            .digest
            .as_ref()?
            .differences(result.digest.as_ref()?)?;
        let is_ours = |path: &String| self.sets.iter().any(|set| paths::overlap(set, path));
        paths::tidy(differences, false)
            .iter()
            .any(is_ours)
            .then_some(true)
    }

    /// An update holds the whole object, so it is compared with the version that it was made from.
    fn compare_update(
        &mut self,
        object: Option<Encoded>,
        known: &KnownObject,
    ) -> Option<Vec<String>> {
        let digest = Digest::of(object?)?;
        let base = match self.precondition.as_str() {
            "" => &known.latest()?.number,
            number => number,
        };
        self.sets = known
            .digests(base)
            .find_map(|seen| seen.differences(&digest))?;
        self.note_fills(&digest);
        Some(self.sets.clone())
    }

    fn read_patch(
        &mut self,
        request: &Request,
        body: &[u8],
        known: &KnownObject,
    ) -> Option<Vec<String>> {
        let patch: Value = serde_json::from_slice(body).ok()?;
        let media_type = request.head.text("content-type");
        if media_type.starts_with("application/apply-patch") {
            return Some(self.compare_apply(Digest::of_json(&patch), known));
        }
        let patched = if media_type.starts_with("application/json-patch") {
            paths::of_json_patch(&patch)
        } else {
            paths::of_merge_patch(&patch)
        };
        for field in patched {
            if !field.is_removal {
                self.fills.push(field.path.clone());
            }
            self.sets.push(field.path);
        }
        Some(self.sets.clone())
    }

    /// An apply names all that its client cares about, each time. A field is a change only if it
    /// differs both from the object and from the last apply, which lacks the server's defaults too.
    fn compare_apply(&mut self, digest: Digest, known: &KnownObject) -> Vec<String> {
        self.sets = digest.paths().cloned().collect();
        let since_last_apply = known
            .applied
            .as_ref()
            .and_then(|last| last.differences(&digest));
        let mut changes = since_last_apply.unwrap_or_else(|| self.sets.clone());
        let seen = known.latest().and_then(|version| version.digest.as_ref());
        if let Some(from_object) = seen.and_then(|seen| seen.differences(&digest)) {
            changes.retain(|path| from_object.contains(path) || !digest.has(path));
        }
        self.sets.extend(changes.iter().cloned());
        self.note_fills(&digest);
        self.applied = Some(Arc::new(digest));
        changes
    }

    /// `written` is the digest of a body that holds all that its client wants the object to have.
    fn note_fills(&mut self, written: &Digest) {
        let filled = self.sets.iter().filter(|path| written.has(path));
        self.fills = filled.cloned().collect();
    }
}

/// Clients nearly always send JSON, even under the media type of YAML. This converts what is not.
fn yaml_as_json(request: &Request, body: &[u8]) -> Option<Vec<u8>> {
    if body.len() > MAX_YAML || !request.head.text("content-type").contains("yaml") {
        return None;
    }
    if serde_json::from_slice::<IgnoredAny>(body).is_ok() {
        return None;
    }
    let document = Document::parse("the request", body, Dialect::Strict).ok()?;
    serde_json::to_vec(document.root().value).ok()
}

/// The apiserver takes only `status` from a write to that subresource, and ignores `status` in a
/// write to a resource that has one. We cannot see whether it has, so `status` alone is believed.
fn keep_what_takes_effect(changes: &mut Vec<String>, request: &Request) {
    let is_status = |path: &String| paths::section_of(path) == "status";
    if request.subresource() == "status" && changes.iter().any(is_status) {
        changes.retain(is_status);
    } else if request.is(Verb::Update) && !changes.iter().all(is_status) {
        changes.retain(|path| !is_status(path));
    }
}
