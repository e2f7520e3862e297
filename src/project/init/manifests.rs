//! Finds what users of a project install.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Error;
use crate::cluster::{ChartOptions, ManifestReader, Source, read_manifests, text_at};

/// Where projects keep it, the likeliest first.
const PLACES: [&str; 17] = [
    "config/default",
    ".",
    "chart",
    "helm",
    "manifests/overlays/standalone",
    "manifests/base",
    "manifests",
    "deploy",
    "deployment",
    "install",
    "install.yaml",
    "dist/install.yaml",
    "k8s/base",
    "k8s",
    "kubernetes",
    "kustomize/base",
    "base",
];
/// Each folder in these may be a chart.
const CHART_FOLDERS: [&str; 7] = [
    "charts",
    "chart",
    "helm",
    "helm-chart",
    "helm-charts",
    "deploy/charts",
    "deploy/helm",
];
const WORKLOADS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];

pub struct Installation {
    /// From the top of the project.
    pub path: PathBuf,
    /// Its files, if they are several at the top itself. `kubefault.yaml` is about to join them, and is no manifest.
    pub files: Vec<PathBuf>,
    pub has_workload: bool,
    /// The kinds of its CRDs.
    pub kinds: Vec<Kind>,
    /// The file names of the programs that its containers run.
    pub programs: Vec<String>,
}

#[derive(PartialEq)]
pub struct Kind {
    pub group: String,
    pub kind: String,
}

/// Those that cannot be read are passed over if another can, unless the project `is_scaffolded`
/// and so has the first for certain.
pub fn installations(root: &Path, is_scaffolded: bool) -> Result<Vec<Installation>, Error> {
    let mut found = Vec::new();
    let mut first_error = None;
    for path in candidates(root) {
        let source = Source::at(&root.join(&path));
        if path == Path::new(".") && matches!(source, Source::Plain(_)) {
            found.extend(at_the_top(root));
            continue;
        }
        match source.render(&mut ManifestReader::default(), &ChartOptions::default()) {
            Ok(manifests) if manifests.is_empty() => {}
            Ok(manifests) => found.push(Installation::of(
                path,
                manifests.iter().map(|it| &it.object),
            )),
            Err(cause) => _ = first_error.get_or_insert(Error::Unreadable(path, cause.into())),
        }
        if is_scaffolded && (first_error.is_some() || !found.is_empty()) {
            break;
        }
    }
    match first_error {
        Some(error) if found.is_empty() => Err(error),
        _ => Ok(found),
    }
}

/// The entries of a folder, from the top of the project and in order.
pub fn entries(root: &Path, folder: &Path) -> Vec<PathBuf> {
    let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .map(|entry| folder.join(entry.file_name()))
        .collect();
    paths.sort();
    paths
}

/// The top of most projects has YAML that is no manifest, and folders that are not to be applied.
fn at_the_top(root: &Path) -> Option<Installation> {
    let mut files = Vec::new();
    let mut manifests = Vec::new();
    for file in entries(root, "".as_ref()) {
        let is_yaml = file
            .extension()
            .is_some_and(|it| it == "yaml" || it == "yml");
        if is_yaml
            && let Ok(objects) = read_manifests(&root.join(&file))
            && !objects.is_empty()
        {
            manifests.extend(objects);
            files.push(file);
        }
    }
    let objects = manifests.iter().map(|it| &it.object);
    match &files[..] {
        [] => None,
        [only] => Some(Installation::of(only.clone(), objects)),
        _ => Some(Installation {
            files,
            ..Installation::of(".".into(), objects)
        }),
    }
}

fn candidates(root: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = PLACES.iter().map(PathBuf::from).collect();
    paths.retain(|path| root.join(path).exists());
    // The charts within a chart are its dependencies.
    if !root.join("Chart.yaml").exists() {
        let within = CHART_FOLDERS
            .iter()
            .flat_map(|folder| entries(root, folder.as_ref()));
        paths.extend(within.filter(|path| root.join(path).join("Chart.yaml").is_file()));
    }
    // A folder of plain files says least of how it is meant to be used.
    paths.sort_by_key(|path| matches!(Source::at(&root.join(path)), Source::Plain(_)));
    paths
}

impl Installation {
    fn of<'a>(path: PathBuf, objects: impl Iterator<Item = &'a Value>) -> Self {
        let mut installation = Self {
            path,
            files: Vec::new(),
            has_workload: false,
            kinds: Vec::new(),
            programs: Vec::new(),
        };
        for object in objects {
            let kind = text_at(object, "/kind");
            if kind == "CustomResourceDefinition" {
                installation.kinds.push(Kind {
                    group: text_at(object, "/spec/group").into(),
                    kind: text_at(object, "/spec/names/kind").into(),
                });
            } else if WORKLOADS.contains(&kind) {
                installation.has_workload = true;
                let containers = object["spec"]["template"]["spec"]["containers"].as_array();
                for container in containers.into_iter().flatten() {
                    let program = text_at(container, "/command/0").rsplit('/').next();
                    installation.programs.extend(program.map(String::from));
                }
            }
        }
        installation
    }
}
