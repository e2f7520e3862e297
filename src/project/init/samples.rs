//! Finds the files that have an object for the operator to act on.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::manifests::{Kind, entries};
use crate::cluster::{name_of, read_manifests, text_at};

/// The likeliest first.
const SAMPLE_FOLDERS: [&str; 9] = [
    "config/samples",
    "samples",
    "examples",
    "example",
    "deploy/samples",
    "deploy/examples",
    "docs/examples",
    "site/static/examples",
    "",
];
const MAX_DEPTH: usize = 3;
const MAX_FILES: usize = 1000;
const MAX_FILE_BYTES: u64 = 64 << 10;
const PLAIN_WORDS: [&str; 5] = ["sample", "simple", "basic", "minimal", "small"];

pub struct Sample {
    /// From the top of the project.
    pub path: PathBuf,
    pub kind: String,
    /// Whether its `spec` is as empty as a scaffold leaves it.
    pub is_stub: bool,
    /// Whether it refers to an object that is not in its file, without which it may lead to nothing.
    has_loose_reference: bool,
}

/// The likeliest to work with nothing else in the cluster comes first.
pub fn find(root: &Path, kinds: &[Kind]) -> Vec<Sample> {
    let mut ranked = Vec::new();
    for (folder_rank, folder) in SAMPLE_FOLDERS.iter().enumerate() {
        let depth = if folder.is_empty() { 0 } else { MAX_DEPTH };
        let mut files = Vec::new();
        list(root, folder.as_ref(), depth, &mut files);
        for (path, bytes) in files {
            if let Some(sample) = read(root, path, kinds) {
                let doubts = (sample.is_stub, sample.has_loose_reference);
                let rank = (doubts, folder_rank, !sample.has_plain_name(), bytes);
                ranked.push((rank, sample));
            }
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, sample)| sample).collect()
}

impl Sample {
    /// kubebuilder calls a kind's own sample GROUP_VERSION_KIND.yaml.
    fn has_plain_name(&self) -> bool {
        let stem = self
            .path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        stem.ends_with(&format!("_{}", self.kind.to_lowercase()))
            || PLAIN_WORDS.iter().any(|it| stem.contains(it))
    }
}

fn list(root: &Path, folder: &Path, depth: usize, files: &mut Vec<(PathBuf, u64)>) {
    for path in entries(root, folder) {
        let Ok(found) = root.join(&path).metadata() else {
            continue;
        };
        let is_yaml = path
            .extension()
            .is_some_and(|it| it == "yaml" || it == "yml");
        if found.is_dir() && depth > 0 {
            list(root, &path, depth - 1, files);
        } else if is_yaml
            && found.is_file()
            && found.len() <= MAX_FILE_BYTES
            && files.len() < MAX_FILES
        {
            files.push((path, found.len()));
        }
    }
}

fn read(root: &Path, path: PathBuf, kinds: &[Kind]) -> Option<Sample> {
    let manifests = read_manifests(&root.join(&path)).ok()?;
    let mut objects = manifests.iter().map(|it| &it.object);
    let object = objects.find(|object| kinds.contains(&kind_of(object)))?;
    let names = Vec::from_iter(manifests.iter().map(|it| name_of(&it.object)));
    Some(Sample {
        path,
        has_loose_reference: refers_to_others(&object["spec"], &names),
        kind: text_at(object, "/kind").into(),
        is_stub: object["spec"]
            .as_object()
            .is_none_or(|spec| spec.is_empty()),
    })
}

/// By Kubernetes' conventions, a field that ends in `Ref` names another object.
fn refers_to_others(value: &Value, names: &[&str]) -> bool {
    match value {
        Value::Object(fields) => fields.iter().any(|(key, field)| {
            let target = field["name"].as_str().filter(|_| key.ends_with("Ref"));
            target.is_some_and(|name| !names.contains(&name)) || refers_to_others(field, names)
        }),
        Value::Array(items) => items.iter().any(|item| refers_to_others(item, names)),
        _ => false,
    }
}

fn kind_of(object: &Value) -> Kind {
    let (group, _) = text_at(object, "/apiVersion")
        .split_once('/')
        .unwrap_or_default();
    Kind {
        group: group.into(),
        kind: text_at(object, "/kind").into(),
    }
}
