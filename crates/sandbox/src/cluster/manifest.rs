//! Manifests in files and folders, read as `kubectl apply -f` reads them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::apply::LAST_APPLIED;
use super::error::Error;
use super::resource::{name_of, text_at};
use crate::base::file;
use crate::base::yaml::{self, Allowance, TEXT_LIMIT_MIB};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
/// An exported object has these. A create replaces them, and server-side apply would refuse them.
const SET_BY_THE_APISERVER: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

#[derive(Clone, Debug)]
pub struct Manifest {
    /// `FILE:LINE`, where its document starts.
    pub origin: String,
    pub object: Value,
}

/// Reads the parts of one input. The limits on size are for all of them together.
///
/// Each method gives Namespaces first, and the rest in the order in which they are written.
#[derive(Default)]
pub struct ManifestReader {
    allowance: Allowance,
}

/// The objects of an input that is one file or folder.
pub fn read_manifests(path: &Path) -> Result<Vec<Manifest>, Error> {
    ManifestReader::default().read_path(path)
}

pub fn is_namespace(object: &Value) -> bool {
    object["apiVersion"] == "v1" && object["kind"] == "Namespace"
}

impl ManifestReader {
    /// The objects in a file, or in a folder and those below it, by the files' names.
    ///
    /// In a folder, what only kustomize reads is passed over, so that kubebuilder's `config/crd` works as it is.
    pub fn read_path(&mut self, path: &Path) -> Result<Vec<Manifest>, Error> {
        let origin = path.display().to_string();
        if origin == "-" || origin.starts_with("https://") || origin.starts_with("http://") {
            let message =
                "manifests are read again for each run, so save these to a file and give its path";
            return Err(invalid(&origin, message));
        }
        let mut files = Vec::new();
        if path.is_dir() {
            find_files(path, &mut BTreeSet::new(), &mut files)?;
        } else {
            files.push(path.into());
        }
        let mut manifests = Vec::new();
        for path in files {
            let bytes = file::read(&path, TEXT_LIMIT_MIB)?;
            manifests.extend(self.read_bytes(&path.display().to_string(), &bytes)?);
        }
        if manifests.is_empty() {
            return Err(invalid(&origin, "there is no Kubernetes object here"));
        }
        Ok(namespaces_first(manifests))
    }

    /// The objects in a text, such as a program's output. There may be none. `origin` is what errors call it.
    pub fn read_bytes(&mut self, origin: &str, bytes: &[u8]) -> Result<Vec<Manifest>, Error> {
        let mut manifests = Vec::new();
        for document in yaml::read_stream(origin, bytes, &mut self.allowance)? {
            let place = format!("{origin}:{}", document.line);
            add(document.value, &place, &mut manifests)?;
        }
        Ok(namespaces_first(manifests))
    }
}

/// `seen` has the folders that were entered already, since a link may lead back to one.
fn find_files(
    folder: &Path,
    seen: &mut BTreeSet<PathBuf>,
    files: &mut Vec<PathBuf>,
) -> Result<(), Error> {
    let unreadable = |cause| file::Error::Read(folder.into(), cause);
    if !seen.insert(fs::canonicalize(folder).map_err(unreadable)?) {
        return Ok(());
    }
    let mut paths: Vec<PathBuf> = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        paths.push(entry.map_err(unreadable)?.path());
    }
    paths.sort();
    let kustomized = paths.iter().any(|path| stem(path) == "kustomization");
    for path in paths {
        let stem = stem(&path);
        let for_kustomize =
            kustomized && ["kustomization", "kustomizeconfig", "patches"].contains(&stem.as_str());
        if for_kustomize || stem.starts_with('.') {
            continue;
        }
        let extension = path.extension().unwrap_or_default();
        if path.is_dir() {
            find_files(&path, seen, files)?;
        } else if EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
        {
            files.push(path);
        }
    }
    Ok(())
}

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

fn namespaces_first(mut manifests: Vec<Manifest>) -> Vec<Manifest> {
    manifests.sort_by_key(|manifest| !is_namespace(&manifest.object));
    manifests
}

fn add(mut object: Value, origin: &str, manifests: &mut Vec<Manifest>) -> Result<(), Error> {
    if is_list(&object) {
        for item in items_of(object) {
            add(item, origin, manifests)?;
        }
        return Ok(());
    }
    require_text(&object, "apiVersion", origin)?;
    require_text(&object, "kind", origin)?;
    if text_at(&object, "/metadata/generateName").is_empty() {
        require_text(&object, "metadata.name", origin)?;
    }
    clean(&mut object);
    manifests.push(Manifest {
        origin: origin.into(),
        object,
    });
    Ok(())
}

/// kubectl goes by `items`, whatever the kind is called.
fn is_list(object: &Value) -> bool {
    match object.get("items") {
        Some(Value::Array(_)) => !text_at(object, "/kind").is_empty(),
        Some(Value::Null) => name_of(object).is_empty(),
        _ => false,
    }
}

/// The apiserver's own lists, such as a PodList, do not repeat the kind in each item.
fn items_of(mut list: Value) -> Vec<Value> {
    let Value::Array(mut items) = list["items"].take() else {
        return Vec::new();
    };
    let kind = text_at(&list, "/kind");
    let kind = kind.strip_suffix("List").unwrap_or(kind);
    for item in items.iter_mut().filter_map(Value::as_object_mut) {
        if !item.contains_key("kind") && !item.contains_key("apiVersion") {
            item.insert("apiVersion".into(), text_at(&list, "/apiVersion").into());
            item.insert("kind".into(), kind.into());
        }
    }
    items
}

fn require_text(object: &Value, field: &str, origin: &str) -> Result<(), Error> {
    let message = match object.pointer(&format!("/{}", field.replace('.', "/"))) {
        Some(Value::String(text)) if !text.is_empty() => return Ok(()),
        Some(other @ (Value::Bool(_) | Value::Number(_))) => {
            format!("{field} is read as {other}, which is not text; put quotes around it")
        }
        _ if object["kind"] == "Kustomization" => {
            "this is a kustomization; give what `kubectl kustomize` prints for its folder".into()
        }
        _ => format!("this has no {field}, so it is not a Kubernetes object"),
    };
    Err(invalid(origin, &message))
}

/// Leaves what `kubectl apply` would have the apiserver store.
fn clean(object: &mut Value) {
    if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
        annotations.shift_remove(LAST_APPLIED);
        // kubectl reads these as text before it drops the nulls.
        for value in annotations.values_mut().filter(|value| value.is_null()) {
            *value = "".into();
        }
    }
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.retain(|field, _| !SET_BY_THE_APISERVER.contains(&field.as_str()));
    }
    drop_nulls(object);
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn invalid(origin: &str, message: &str) -> Error {
    Error::Manifest {
        origin: origin.into(),
        message: message.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

    fn parse(text: &str) -> Result<Vec<Manifest>, Error> {
        ManifestReader::default().read_bytes("f", text.as_bytes())
    }

    #[test]
    fn lists_are_opened_and_namespaces_go_first() {
        let list = r#"{"apiVersion": "v1", "kind": "NamespaceList", "items": [{"metadata": {"name": "b"}}]}"#;
        let found = parse(&format!("{MAP}---\n{list}\n---\nkind: List\nitems:\n")).unwrap();
        let origins: Vec<&str> = found.iter().map(|each| each.origin.as_str()).collect();
        assert_eq!(origins, ["f:5", "f:1"]);
        assert!(is_namespace(&found[0].object));
    }

    #[test]
    fn nulls_and_what_the_apiserver_sets_are_dropped() {
        let text = "apiVersion: a/v1\nkind: A\nspec:\n  # TODO\nlist: [null, {b: null}]\n\
            metadata: {name: a, uid: u, resourceVersion: '7', managedFields: [{}], annotations: {c: null}}";
        assert_eq!(
            parse(text).unwrap()[0].object,
            json!({"apiVersion": "a/v1", "kind": "A", "list": [null, {}], "metadata": {"name": "a", "annotations": {"c": ""}}})
        );
    }

    #[test]
    fn errors_name_the_line_and_the_cause() {
        let error = |text: &str| parse(&format!("{MAP}---\n{text}")).unwrap_err().to_string();
        assert!(error("replicas: 1").starts_with("f:5: this has no apiVersion"));
        assert!(error("a: b: c").starts_with("f:5:"));
        assert!(
            error(&MAP.replace("name: a", "name: no")).contains("metadata.name is read as false")
        );
        assert!(error("kind: Kustomization").contains("kubectl kustomize"));
        let remote = read_manifests(Path::new("https://example.test/a.yaml"));
        assert!(
            remote
                .unwrap_err()
                .to_string()
                .contains("save these to a file")
        );
    }

    #[test]
    fn a_kubebuilder_folder_gives_its_bases_once() {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("bases/a.yaml", MAP),
            ("patches/webhook.yaml", MAP),
            ("kustomization.yaml", "resources: [bases/a.yaml]"),
            ("kustomizeconfig.yaml", "nameReference: []"),
            ("README.md", "# CRDs"),
        ] {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        std::os::unix::fs::symlink("..", folder.path().join("bases/up")).unwrap();
        let found = read_manifests(folder.path()).unwrap();
        assert_eq!(found.len(), 1);
        assert!(found[0].origin.ends_with("bases/a.yaml:1"));
    }
}
