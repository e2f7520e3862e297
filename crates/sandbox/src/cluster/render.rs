//! Kustomizations and charts, as the user's own kustomize, kubectl or helm renders them.
//!
//! None is given a flag that turns on plugins or a post-renderer, and none gets a cluster to talk to.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::error::Error;
use super::manifest::{Manifest, ManifestReader};

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const CHART: &str = "Chart.yaml";
/// helm refuses a longer name for a release.
const LONGEST_RELEASE_NAME: usize = 53;
/// What a renderer says beyond this many lines is left out of our message.
const LINES_SHOWN: usize = 8;

/// What a path holds.
#[derive(Debug, PartialEq)]
pub enum Source {
    Plain(PathBuf),
    Kustomization(PathBuf),
    Chart(PathBuf),
}

/// What helm needs to know beyond the chart.
#[derive(Default)]
pub struct ChartOptions<'a> {
    pub values: &'a [PathBuf],
    /// The release of Kubernetes that the chart is for, such as `1.34.3`.
    pub kubernetes: Option<String>,
}

impl Source {
    /// A kustomization or a chart may be named by its folder or by its own file.
    pub fn at(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let parent = match path.parent() {
            Some(parent) if parent != Path::new("") => parent,
            _ => Path::new("."),
        };
        if path.join(CHART).is_file() || (name.ends_with(".tgz") && path.is_file()) {
            Self::Chart(path.into())
        } else if KUSTOMIZATIONS.iter().any(|file| path.join(file).is_file()) {
            Self::Kustomization(path.into())
        } else if name == CHART && path.is_file() {
            Self::Chart(parent.into())
        } else if KUSTOMIZATIONS.contains(&&*name) && path.is_file() {
            Self::Kustomization(parent.into())
        } else {
            Self::Plain(path.into())
        }
    }

    pub fn render(
        &self,
        reader: &mut ManifestReader,
        options: &ChartOptions,
    ) -> Result<Vec<Manifest>, Error> {
        let (path, text) = match self {
            Self::Plain(path) => {
                return reader
                    .read_path(path)
                    .map_err(|error| with_hint(error, path));
            }
            Self::Kustomization(path) => (path, kustomize(path)?),
            Self::Chart(path) => (path, template(path, options)?),
        };
        let origin = path.display().to_string();
        let mut manifests = reader.read_bytes(&format!("{origin}, as rendered"), &text)?;
        if manifests.is_empty() {
            return Err(problem(path, "this renders no Kubernetes object"));
        }
        // A line of text that the user never sees would not help them.
        for manifest in &mut manifests {
            manifest.origin.clone_from(&origin);
        }
        Ok(manifests)
    }
}

fn kustomize(path: &Path) -> Result<Vec<u8>, Error> {
    for [program, verb] in [["kustomize", "build"], ["kubectl", "kustomize"]] {
        if let Some(text) = run(program, &[verb.into(), absolute(path)], path)? {
            return Ok(text);
        }
    }
    Err(problem(
        path,
        "this is a kustomization, and neither kustomize nor kubectl is on PATH; \
         install one, or give a file that has been rendered already",
    ))
}

fn template(path: &Path, options: &ChartOptions) -> Result<Vec<u8>, Error> {
    let mut words: Vec<OsString> = vec!["template".into(), release_name(path).into()];
    words.push(absolute(path));
    words.extend(["--namespace=default", "--include-crds", "--skip-tests"].map(Into::into));
    if let Some(release) = &options.kubernetes {
        words.push(format!("--kube-version={release}").into());
    }
    for values in options.values {
        words.extend(["--values".into(), absolute(values)]);
    }
    run("helm", &words, path)?.ok_or_else(|| {
        problem(
            path,
            "this is a helm chart, and helm is not on PATH; \
             install it, or give a file that `helm template --include-crds` has written",
        )
    })
}

/// A release is usually named after its chart, and then its objects' names do not say so twice.
fn release_name(chart: &Path) -> String {
    let chart = PathBuf::from(absolute(chart));
    let file_name = chart.file_name().unwrap_or_default().to_string_lossy();
    let file_name = file_name.to_lowercase();
    let words: Vec<&str> = file_name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .take_while(|word| word.starts_with(|c: char| c.is_ascii_lowercase()))
        .collect();
    let name = words.join("-");
    if name.is_empty() || name.len() > LONGEST_RELEASE_NAME {
        return "release".into();
    }
    name
}

/// Gives `None` if the program is not installed.
fn run(program: &str, words: &[OsString], path: &Path) -> Result<Option<Vec<u8>>, Error> {
    let ran = Command::new(program)
        .args(words)
        .env("KUBECONFIG", "/dev/null")
        .stdin(Stdio::null())
        .output();
    let output = match ran {
        Ok(output) => output,
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(cause) => return Err(problem(path, &format!("cannot run {program}: {cause}"))),
    };
    if !output.status.success() {
        let said = complaint(&String::from_utf8_lossy(&output.stderr));
        let advice = match program {
            "helm" => "mend the chart, or give it other values with --values",
            _ => "mend the kustomization, or render it yourself and give the file",
        };
        let message = format!("{program} cannot render this: {said}; {advice}");
        return Err(problem(path, &message));
    }
    Ok(Some(output.stdout))
}

fn complaint(stderr: &str) -> String {
    let is_aside = |line: &str| line.starts_with("# Warning") || line.starts_with("Use --debug");
    let lines = stderr.lines().map(str::trim);
    let lines = lines.filter(|line| !line.is_empty() && !is_aside(line));
    lines.take(LINES_SHOWN).collect::<Vec<_>>().join(" ")
}

/// A project's whole `config` or `charts` holds patches and templates, which are no manifests.
fn with_hint(error: Error, folder: &Path) -> Error {
    let mut inner = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if !matches!(Source::at(&entry.path()), Source::Plain(_)) {
            inner.push(entry.path().display().to_string());
        }
    }
    inner.sort();
    match error {
        Error::Manifest { origin, message } if !inner.is_empty() => Error::Manifest {
            origin,
            message: format!("{message}; did you mean one of: {}?", inner.join(", ")),
        },
        other => other,
    }
}

/// No program takes an absolute path for a flag or for an address.
fn absolute(path: &Path) -> OsString {
    std::path::absolute(path).unwrap_or_default().into()
}

fn problem(path: &Path, message: &str) -> Error {
    Error::Manifest {
        origin: path.display().to_string(),
        message: message.into(),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_source_is_known_by_its_folder_or_its_own_file() {
        let root = tempfile::tempdir().unwrap();
        let at = |name: &str| root.path().join(name);
        for file in [
            "k/kustomization.yml",
            "k/a.yaml",
            "c/Chart.yaml",
            "p/a.yaml",
        ] {
            fs::create_dir_all(at(file).parent().unwrap()).unwrap();
            fs::write(at(file), "- op: add").unwrap();
        }
        for (given, expected) in [
            ("k", Source::Kustomization(at("k"))),
            ("k/kustomization.yml", Source::Kustomization(at("k"))),
            ("k/a.yaml", Source::Plain(at("k/a.yaml"))),
            ("c", Source::Chart(at("c"))),
            ("c/Chart.yaml", Source::Chart(at("c"))),
            ("p", Source::Plain(at("p"))),
        ] {
            assert_eq!(Source::at(&at(given)), expected);
        }
        let whole = Source::at(root.path())
            .render(&mut ManifestReader::default(), &ChartOptions::default());
        let hint = format!("one of: {}, {}?", at("c").display(), at("k").display());
        assert!(whole.unwrap_err().to_string().ends_with(&hint));
    }

    #[test]
    fn a_release_has_a_name_that_helm_takes() {
        for (chart, expected) in [
            ("charts/My_Operator", "my-operator"),
            ("cert-manager-1.21.3.tgz", "cert-manager"),
            ("--post-renderer=x", "release"),
        ] {
            assert_eq!(release_name(Path::new(chart)), expected);
        }
    }
}
