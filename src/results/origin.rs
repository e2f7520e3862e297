//! What a search was made with, for whoever reads of a finding elsewhere.

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// kubefault's version. Files of format 1 have none of this.
    pub kubefault: Option<String>,
    /// The sandbox's version, if there was one.
    pub kubernetes: Option<String>,
    /// What `git describe` says of the project.
    pub source: Option<String>,
    /// The user agents of the command's requests.
    pub clients: Vec<String>,
    /// Whether the search was that of a kubefault.yaml, so that `accept` works on its findings.
    pub is_from_file: bool,
}

impl Origin {
    pub(super) fn is_unknown(&self) -> bool {
        self.versions().is_empty()
    }

    /// Each version that is known, after what it is of.
    pub(super) fn versions(&self) -> Vec<(&'static str, &str)> {
        let mut versions = Vec::new();
        versions.extend(self.source.as_deref().map(|it| ("Source", it)));
        versions.extend(self.clients.iter().map(|it| ("Client", it.as_str())));
        versions.extend(self.kubernetes.as_deref().map(|it| ("Kubernetes", it)));
        versions.extend(self.kubefault.as_deref().map(|it| ("kubefault", it)));
        versions
    }
}
