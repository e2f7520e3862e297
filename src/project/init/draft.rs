//! The text of a guessed `kubefault.yaml`, and the sentences that say what was guessed.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::manifests::Installation;
use super::samples::Sample;
use crate::base::{text, yaml};
use crate::project::searches::RESULTS_FOLDER;

const HEADER: &str = concat!(
    "# yaml-language-server: $schema=",
    env!("CARGO_PKG_REPOSITORY"),
    "/raw/v",
    env!("CARGO_PKG_VERSION"),
    "/docs/kubefault.schema.json\n",
    "# The search that `kubefault explore` runs. Each of its flags can be a key here.\n",
);

pub struct Guess {
    pub text: String,
    pub sentences: Vec<String>,
    /// The sample, if it is only a stub.
    pub stub: Option<PathBuf>,
}

impl Guess {
    pub(super) fn of_operator(
        installation: &Installation,
        sample: &Sample,
        command: &[String],
    ) -> Self {
        let (deploy, path) = (
            installation.path.to_string_lossy(),
            sample.path.to_string_lossy(),
        );
        let mut sentences = vec![
            format!("{deploy} installs an operator"),
            format!("{} is its program", text::shell_line(command)),
            format!("{path} is a {} for it to act on", sample.kind),
        ];
        let mut others: Vec<&str> = installation
            .kinds
            .iter()
            .map(|it| it.kind.as_str())
            .collect();
        others.retain(|kind| *kind != sample.kind);
        if !others.is_empty() {
            sentences.push(format!(
                "this leaves out {}; each can have a sample under `searches`",
                others.join(", ")
            ));
        }
        let keys = json!({"sandbox": true, "deploy": deploy, "sample": [path], "command": command});
        Self {
            stub: sample.is_stub.then(|| sample.path.clone()),
            ..Self::new(&keys, sentences)
        }
    }

    pub(super) fn of_chart(root: &Path, chart: &Path) -> Self {
        let path = local(chart);
        let mut keys = json!({"sandbox": true, "command": ["helm", "upgrade", "--install", "app", path, "--wait"]});
        let mut sentences = vec![format!(
            "{path} is a chart, and what is tested is installing it with its own values"
        )];
        let ignored = std::fs::read_to_string(root.join(".helmignore")).unwrap_or_default();
        if chart == Path::new(".") && !ignored.contains(RESULTS_FOLDER) {
            let output = format!("templates/{RESULTS_FOLDER}");
            sentences.push(format!(
                "results go in {output}, since helm would put any other folder into the release"
            ));
            keys["output"] = json!(output);
        }
        Self::new(&keys, sentences)
    }

    pub(super) fn of_kubectl(root: &Path, flag: &str, installation: &Installation) -> Self {
        let path = local(&installation.path);
        let mut command = vec!["kubectl".to_owned(), "apply".into()];
        if installation.files.is_empty() {
            command.extend([flag.into(), path.clone()]);
        }
        if flag == "-f" && root.join(&installation.path).is_dir() && installation.files.is_empty() {
            command.push("--recursive".into());
        }
        for file in &installation.files {
            command.extend([flag.into(), local(file)]);
        }
        let keys = json!({"sandbox": true, "command": command});
        Self::new(
            &keys,
            vec![format!(
                "{path} holds manifests, and what is tested is applying them"
            )],
        )
    }

    fn new(keys: &Value, sentences: Vec<String>) -> Self {
        // As the item of a list, each key has one line, behind two characters.
        let item = yaml::list_item(keys);
        let lines = item
            .lines()
            .map(|line| format!("{}\n", line.get(2..).unwrap_or_default()));
        Self {
            text: HEADER.to_owned() + &lines.collect::<String>(),
            sentences,
            stub: None,
        }
    }
}

/// helm would take `charts/app` for a chart in a repository.
fn local(path: &Path) -> String {
    if path == Path::new(".") {
        return ".".into();
    }
    format!("./{}", path.display())
}
