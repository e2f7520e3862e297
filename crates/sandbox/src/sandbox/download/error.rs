//! Why the programs could not be fetched.

use std::io;
use std::path::PathBuf;

use super::places::platform;
use crate::base::text::printable;
use crate::sandbox::version::ReleaseNumber;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no folder for kubefault's cache; set HOME or XDG_CACHE_HOME")]
    NoCache,
    #[error("Kubernetes {} is not in {}, and --offline forbids a download", printable(.version), .cache.display())]
    Offline { version: String, cache: PathBuf },
    #[error("cannot download {}: {source}; without a network, give a folder that has the programs with --assets", printable(.url))]
    Fetch { url: String, source: io::Error },
    #[error("{} is not an index of envtest releases", printable(.0))]
    NotAnIndex(String),
    #[error("no release {} is published for {}; the newest are: {newest}", printable(.version), platform())]
    NoSuchRelease { version: String, newest: String },
    #[error(
        "no kube-controller-manager {} is published for {}; put one that you have compiled on PATH, \
         or give --assets the folder that `kubefault assets` prints",
        .apiserver.series(),
        platform()
    )]
    NoManager { apiserver: ReleaseNumber },
    #[error("{} does not match its published checksum, so nothing was kept; its own is {found}, not {}", printable(.url), printable(.published))]
    Checksum {
        url: String,
        published: String,
        found: String,
    },
    #[error("cannot unpack {}: {source}", printable(.url))]
    Unpack { url: String, source: io::Error },
    #[error("cannot write to {}: {source}", .folder.display())]
    Cache { folder: PathBuf, source: io::Error },
}
