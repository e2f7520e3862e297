//! The list of releases that envtest publishes.

use serde_json::Value;

use super::places::platform;
use crate::base::yaml::{Dialect, Document};
use crate::sandbox::version::ReleaseNumber;

/// One entry of the index.
pub struct Release {
    pub version: ReleaseNumber,
    pub url: String,
    pub sha512: String,
}

/// The releases for this machine, newest first, without alphas and betas.
pub fn releases_in(index: &str) -> Option<Vec<Release>> {
    let document = Document::parse("index", index.as_bytes(), Dialect::Kubectl).ok()?;
    let index: Value = document.read(|root| Ok(root.value.clone())).ok()?;
    let mut releases = Vec::new();
    for (tag, archives) in index["releases"].as_object()? {
        let archive = &archives[format!("envtest-{tag}-{}.tar.gz", platform())];
        if !tag.contains('-')
            && let Some(version) = ReleaseNumber::parse(tag)
            && let Some(url) = archive["selfLink"].as_str()
        {
            releases.push(Release {
                version,
                url: url.into(),
                sha512: archive["hash"].as_str()?.into(),
            });
        }
    }
    releases.sort_by_key(|release| std::cmp::Reverse(release.version));
    Some(releases)
}
