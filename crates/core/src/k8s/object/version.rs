//! What is remembered of one object.

use std::sync::Arc;

use super::digest::Digest;
use super::encoded::Encoded;

/// A controller's cache may be a few writes behind, and its update is made from what that has.
const VERSIONS_KEPT: usize = 4;
/// What a version costs in memory beyond its digest.
const VERSION_OVERHEAD: usize = 256;

/// An object as it was at one resource version.
pub struct Version {
    pub number: String,
    pub(super) digest: Option<Digest>,
}

/// The last few versions of an object that passed through the proxy.
#[derive(Clone, Default)]
pub struct KnownObject {
    /// Oldest first.
    versions: Vec<Arc<Version>>,
    /// The last apply that succeeded.
    pub applied: Option<Arc<Digest>>,
}

impl Version {
    pub fn new(number: &str, object: Encoded) -> Self {
        Self {
            number: number.into(),
            digest: Digest::of(object),
        }
    }

    pub fn is_terminating(&self) -> bool {
        self.has("metadata.deletionTimestamp")
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.digest.as_ref().is_some_and(|digest| digest.has(path))
    }

    fn is_same_as(&self, other: &Self) -> bool {
        let comparable = match (&self.digest, &other.digest) {
            (Some(ours), Some(theirs)) => ours.differences(theirs).is_some(),
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        };
        self.number == other.number && comparable
    }
}

impl KnownObject {
    pub fn add(&mut self, version: Arc<Version>) {
        if self.versions.iter().any(|known| known.is_same_as(&version)) {
            return;
        }
        self.versions.push(version);
        // A cache can show an old version after a new one. Of two numbers the longer is the greater.
        self.versions
            .sort_by(|a, b| (a.number.len(), &a.number).cmp(&(b.number.len(), &b.number)));
        if self.versions.len() > VERSIONS_KEPT {
            self.versions.remove(0);
        }
    }

    pub fn version(&self, number: &str) -> Option<&Version> {
        self.versions
            .iter()
            .map(Arc::as_ref)
            .find(|version| version.number == number)
    }

    /// Roughly how many bytes it takes.
    pub fn weight(&self) -> usize {
        let mut weight = VERSION_OVERHEAD + self.applied.as_deref().map_or(0, Digest::weight);
        for version in &self.versions {
            weight += VERSION_OVERHEAD
                + version.number.len()
                + version.digest.as_ref().map_or(0, Digest::weight);
        }
        weight
    }

    pub(super) fn latest(&self) -> Option<&Version> {
        self.versions.last().map(Arc::as_ref)
    }

    /// The digests of one version, which may have been seen in both encodings.
    pub(super) fn digests(&self, number: &str) -> impl Iterator<Item = &Digest> {
        let versions = self
            .versions
            .iter()
            .filter(move |version| version.number == number);
        versions.filter_map(|version| version.digest.as_ref())
    }
}
