//! The files of a volume that the kubelet fills: a Secret, a ConfigMap, the downward API, or a projection of those.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::downward;
use super::error::Error;
use super::sources::{SourceKind, Sources};
use crate::cluster::{items_at, name_of, text_at};

const USUAL_MODE: u64 = 0o644;

#[derive(Clone, Debug, PartialEq)]
pub struct VolumeFile {
    pub bytes: Vec<u8>,
    pub mode: u32,
}

/// Each path is relative, and stays inside the volume.
pub type Files = BTreeMap<PathBuf, VolumeFile>;

struct Projection<'a> {
    sources: &'a dyn Sources,
    default_mode: u64,
    files: Files,
}

/// Any other volume, be it an emptyDir, a claim or a hostPath, gives `None`, and is an empty folder.
pub fn files(volume: &Value, sources: &dyn Sources) -> Result<Option<Files>, Error> {
    let mut kinds = ["secret", "configMap", "downwardAPI", "projected"].into_iter();
    let Some(settings) = kinds.find_map(|kind| volume.get(kind)) else {
        return Ok(None);
    };
    let mut projection = Projection {
        sources,
        default_mode: settings["defaultMode"].as_u64().unwrap_or(USUAL_MODE),
        files: Files::new(),
    };
    projection.add_source(volume)?;
    for source in items_at(volume, "/projected/sources") {
        projection.add_source(source)?;
    }
    Ok(Some(projection.files))
}

/// The apiserver checks most such paths too, but cannot check one that a variable gives.
pub fn within_volume(path: &str, pod: &Value) -> Result<PathBuf, Error> {
    let mut within = PathBuf::new();
    for component in Path::new(path).components() {
        match component {
            Component::Normal(name) => within.push(name),
            Component::CurDir => {}
            _ => {
                return Err(Error::PathEscapes {
                    pod: name_of(pod).into(),
                    path: path.into(),
                });
            }
        }
    }
    Ok(within)
}

impl Projection<'_> {
    fn add_source(&mut self, source: &Value) -> Result<(), Error> {
        if let Some(reference) = source.get("secret") {
            self.add_object(SourceKind::Secret, reference)?;
        }
        if let Some(reference) = source.get("configMap") {
            self.add_object(SourceKind::ConfigMap, reference)?;
        }
        for item in items_at(source, "/downwardAPI/items") {
            let text = downward::value(item, self.sources.pod(), "").unwrap_or_default();
            self.add(text_at(item, "/path"), item, text.into())?;
        }
        if let Some(item) = source.get("serviceAccountToken") {
            let token = self.sources.token(text_at(item, "/audience"))?;
            self.add(text_at(item, "/path"), item, token.into())?;
        }
        Ok(())
    }

    fn add_object(&mut self, kind: SourceKind, reference: &Value) -> Result<(), Error> {
        if items_at(reference, "/items").next().is_none() {
            for (key, bytes) in self.sources.data(kind, reference)? {
                self.add(&key, &Value::Null, bytes)?;
            }
        }
        for item in items_at(reference, "/items") {
            let key = text_at(item, "/key");
            if let Some(bytes) = self.sources.value(kind, reference, key)? {
                self.add(text_at(item, "/path"), item, bytes)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &str, item: &Value, bytes: Vec<u8>) -> Result<(), Error> {
        // A pod may read its files through its group, and here the command is their owner.
        let mode = (item["mode"].as_u64().unwrap_or(self.default_mode) & 0o777) as u32 | 0o400;
        let path = within_volume(path, self.sources.pod())?;
        self.files.insert(path, VolumeFile { bytes, mode });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::sources::FakeSources;
    use super::*;

    fn listed(volume: Value) -> Result<Vec<String>, Error> {
        let pod = json!({"metadata": {"name": "p", "namespace": "system"}});
        let describe = |(path, file): (PathBuf, VolumeFile)| {
            let text = String::from_utf8(file.bytes).unwrap();
            format!("{} {:o} {text}", path.display(), file.mode)
        };
        let files = files(&volume, &FakeSources(pod))?.unwrap();
        Ok(files.into_iter().map(describe).collect())
    }

    #[test]
    fn a_projection_has_the_files_of_all_its_sources() {
        let volume = json!({"projected": {"defaultMode": 0o440, "sources": [
            {"secret": {"name": "s"}},
            {"secret": {"name": "absent", "optional": true}},
            {"configMap": {"name": "c", "items": [{"key": "a", "path": "in/a", "mode": 0o755}]}},
            {"downwardAPI": {"items": [{"path": "ns", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
            {"serviceAccountToken": {"path": "token", "audience": "vault"}},
        ]}});
        let expected = [
            "in/a 755 1",
            "ns 440 system",
            "password 440 hush",
            "token 440 token for vault",
        ];
        assert_eq!(listed(volume).unwrap(), expected);
    }

    #[test]
    fn no_path_leads_out_of_a_volume() {
        for path in ["../a", "/a", "a/../../b"] {
            let volume = json!({"configMap": {"name": "c", "items": [{"key": "a", "path": path}]}});
            assert!(matches!(listed(volume), Err(Error::PathEscapes { .. })));
        }
    }
}
