//! Manifests in files and folders, read as `kubectl apply -f` reads them.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Options};

use super::error::Error;
use super::resource::{name_of, text_at};
use crate::base::{file, yaml};

const SIZE_LIMIT_MIB: u64 = 64;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

#[derive(Clone, Debug)]
pub struct Manifest {
    /// `FILE:LINE`, where its document starts.
    pub origin: String,
    pub object: Value,
}

/// The objects in a file, or in a folder and those below it, in the order of the files' names.
///
/// In a folder, what only kustomize reads is passed over, so that kubebuilder's `config/crd` works as it is.
pub fn read_manifests(path: &Path) -> Result<Vec<Manifest>, Error> {
    let mut manifests = Vec::new();
    if path.is_dir() {
        read_folder(path, &mut manifests)?;
    } else {
        manifests = read_file(path)?;
    }
    if manifests.is_empty() {
        return Err(Error::Manifest {
            origin: path.display().to_string(),
            message: "there is no Kubernetes object here".into(),
        });
    }
    Ok(manifests)
}

fn read_folder(folder: &Path, manifests: &mut Vec<Manifest>) -> Result<(), Error> {
    let unreadable = |cause| file::Error::Read(folder.into(), cause);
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
            read_folder(&path, manifests)?;
        } else if EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
        {
            manifests.extend(read_file(&path)?);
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

fn read_file(path: &Path) -> Result<Vec<Manifest>, Error> {
    parse(
        &path.display().to_string(),
        &file::read(path, SIZE_LIMIT_MIB)?,
    )
}

fn parse(file_name: &str, bytes: &[u8]) -> Result<Vec<Manifest>, Error> {
    let text = yaml::decode(bytes).map_err(|invalid| Error::Manifest {
        origin: format!("{file_name}:{}", invalid.position.line),
        message: invalid.message,
    })?;
    let mut manifests = Vec::new();
    for (first_line, document) in documents(&text) {
        // Blank lines in front make the parser's line numbers those of the file.
        let padded = "\n".repeat(first_line - 1) + &document;
        let object = parse_document(&padded).map_err(|cause| Error::Manifest {
            origin: file_name.into(),
            message: cause.to_string(),
        })?;
        if !object.is_null() {
            add(object, &format!("{file_name}:{first_line}"), &mut manifests)?;
        }
    }
    Ok(manifests)
}

/// Each document with the number of its first line. kubectl too splits at every line that starts with `---`.
fn documents(text: &str) -> Vec<(usize, String)> {
    let mut documents = vec![(1, String::new())];
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if line.starts_with("---") {
            documents.push((index + 2, String::new()));
        } else if let Some((_, document)) = documents.last_mut() {
            document.push_str(line);
        }
    }
    documents
}

/// Kubernetes reads YAML 1.1, where `defaultMode: 0644` is octal and `yes` is true.
fn parse_document(text: &str) -> Result<Value, serde_saphyr::Error> {
    if let Ok(json) = serde_json::from_str(text) {
        return Ok(json);
    }
    let mut options = Options::default();
    options.legacy_octal_numbers = true;
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    // A snippet could show the lines of a Secret.
    options.with_snippet = false;
    serde_saphyr::from_str_with_options(text, options)
}

fn add(object: Value, origin: &str, manifests: &mut Vec<Manifest>) -> Result<(), Error> {
    if text_at(&object, "/kind").ends_with("List")
        && let Some(items) = object["items"].as_array()
    {
        for item in items {
            add(item.clone(), origin, manifests)?;
        }
        return Ok(());
    }
    let missing = if text_at(&object, "/apiVersion").is_empty() {
        "apiVersion"
    } else if text_at(&object, "/kind").is_empty() {
        "kind"
    } else if name_of(&object).is_empty() && text_at(&object, "/metadata/generateName").is_empty() {
        "metadata.name"
    } else {
        manifests.push(Manifest {
            origin: origin.into(),
            object,
        });
        return Ok(());
    };
    Err(Error::Manifest {
        origin: origin.into(),
        message: format!("this has no {missing}, so it is not a Kubernetes object"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

    #[test]
    fn documents_and_lists_read_as_kubectl_reads_them() {
        let list = r#"{"kind": "List", "items": [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}}]}"#;
        let text = format!(
            "\u{feff}# nothing\n---\n{MAP}mode: 0644\ntext: '0644'\n--- # next\n{list}\n---\n"
        );
        let found = parse("f", text.replace('\n', "\r\n").as_bytes()).unwrap();
        let origins: Vec<&str> = found.iter().map(|each| each.origin.as_str()).collect();
        assert_eq!(origins, ["f:3", "f:9"]);
        assert_eq!(found[0].object["mode"], 420);
        assert_eq!(found[0].object["text"], "0644");
        assert_eq!(name_of(&found[1].object), "b");
    }

    #[test]
    fn a_schema_as_deep_as_real_ones_fits_a_threads_stack() {
        let text = format!("{MAP}deep: {}1{}", "{a: ".repeat(60), "}".repeat(60));
        assert_eq!(parse("f", text.as_bytes()).unwrap().len(), 1);
    }

    #[test]
    fn errors_name_the_line_of_the_file() {
        let error = |text: String| parse("f", text.as_bytes()).unwrap_err().to_string();
        assert!(
            error(format!("{MAP}---\nreplicas: 1\n")).starts_with("f:5: this has no apiVersion")
        );
        assert!(error(format!("{MAP}---\na: b: c\n")).contains("line 5"));
    }

    #[test]
    fn a_kubebuilder_folder_gives_its_bases() {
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
        let found = read_manifests(folder.path()).unwrap();
        assert_eq!(found.len(), 1);
        assert!(found[0].origin.ends_with("bases/a.yaml:1"));
    }
}
