//! Fetching the programs into kubefault's cache.
//!
//! etcd, kube-apiserver and kubectl come in envtest's archive. That has no controller manager, which [`manager`] finds.

mod error;
mod index;
mod manager;
mod places;
mod store;
mod transfer;

use std::fs::File;
use std::path::PathBuf;

use sha2::{Sha256, Sha512};

pub use self::error::Error;
use self::index::{Release, releases_in};
pub use self::places::{cache, platform, user_folder};
use self::store::{IN_ARCHIVE, Store, is_whole};
use self::transfer::{Transfers, shown};
use super::need::CONTROLLER_MANAGER;
use super::version::ReleaseNumber;
use crate::cluster::Interrupt;

const INDEX: &str =
    "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml";

pub struct DownloadSpec {
    /// A release, such as `1.34.1`, or a series, such as `1.34`.
    pub version: String,
    pub mirror: Option<String>,
    pub offline: bool,
}

/// Each method gives the folder that holds the programs, and fetches only those that it lacks.
pub struct Downloader<'a> {
    pub mirror: Option<&'a str>,
    pub notify: &'a dyn Fn(&str),
    pub interrupt: Interrupt,
}

impl DownloadSpec {
    /// The newest release of the series that kubefault is tested with for which envtest publishes an archive.
    pub const DEFAULT_VERSION: &str = "1.34.1";

    /// The folder that holds all the programs.
    pub fn fetch(&self, notify: &dyn Fn(&str)) -> Result<PathBuf, Error> {
        let wanted = self.version.trim_start_matches(['v', 'V']);
        let store = Store::open()?;
        if is_whole(&store.folder_of(wanted)) {
            return Ok(store.folder_of(wanted));
        }
        if self.offline {
            return Err(Error::Offline {
                version: wanted.into(),
                cache: store.path().into(),
            });
        }
        let downloader = Downloader {
            mirror: self.mirror.as_deref(),
            notify,
            interrupt: Interrupt::default(),
        };
        downloader.release(wanted)
    }
}

impl Downloader<'_> {
    /// `wanted` is a release or a series.
    pub fn release(&self, wanted: &str) -> Result<PathBuf, Error> {
        let transfers = Transfers::new(&self.interrupt);
        let release = self.look_up(&transfers, wanted)?;
        let store = Store::open()?;
        let _lock = store.lock()?;
        let folder = store.folder_of(&release.version.to_string());
        if is_whole(&folder) {
            return Ok(folder);
        }
        (self.notify)(&format!(
            "downloading Kubernetes {} to {}",
            release.version,
            folder.display()
        ));
        // Nothing is kept until all of it has come.
        let mut manager = None;
        if !folder.join(CONTROLLER_MANAGER).exists() {
            manager = Some(self.fetch_manager(&transfers, &store, release.version)?);
        }
        if !IN_ARCHIVE.iter().all(|name| folder.join(name).exists()) {
            let url = self.address(&release.url);
            let mut archive = store.unnamed_file()?;
            transfers.fetch_file::<Sha512>(&url, &release.sha512, &mut archive)?;
            store.keep_archive(archive, &shown(&url), &folder)?;
        }
        if let Some(manager) = manager {
            store.keep_program(manager, CONTROLLER_MANAGER, &folder)?;
        }
        Ok(folder)
    }

    /// The controller manager alone, for an apiserver that this machine has already.
    pub fn controller_manager(&self, apiserver: ReleaseNumber) -> Result<PathBuf, Error> {
        let store = Store::open()?;
        let _lock = store.lock()?;
        let folder = store.folder_of(&apiserver.to_string());
        if !folder.join(CONTROLLER_MANAGER).exists() {
            (self.notify)(&format!(
                "downloading the {CONTROLLER_MANAGER} for Kubernetes {apiserver} to {}",
                folder.display()
            ));
            let manager =
                self.fetch_manager(&Transfers::new(&self.interrupt), &store, apiserver)?;
            store.keep_program(manager, CONTROLLER_MANAGER, &folder)?;
        }
        Ok(folder)
    }

    fn look_up(&self, transfers: &Transfers, wanted: &str) -> Result<Release, Error> {
        let url = self.address(INDEX);
        let text = transfers.fetch_text(&url)?;
        let releases = releases_in(&text).ok_or_else(|| Error::NotAnIndex(shown(&url)))?;
        let newest: Vec<String> = releases
            .iter()
            .take(8)
            .map(|each| each.version.to_string())
            .collect();
        let is_wanted =
            |release: &Release| format!("{}.", release.version).starts_with(&format!("{wanted}."));
        releases
            .into_iter()
            .find(is_wanted)
            .ok_or_else(|| Error::NoSuchRelease {
                version: wanted.into(),
                newest: newest.join(", "),
            })
    }

    fn fetch_manager(
        &self,
        transfers: &Transfers,
        store: &Store,
        apiserver: ReleaseNumber,
    ) -> Result<File, Error> {
        let url = self.address(&manager::address(apiserver, &platform())?);
        let sha256 = transfers.fetch_text(&format!("{url}.sha256"))?;
        let mut program = store.unnamed_file()?;
        transfers.fetch_file::<Sha256>(&url, &sha256, &mut program)?;
        Ok(program)
    }

    /// A mirror holds each file under its host and path, as `wget --force-directories` saves it.
    fn address(&self, url: &str) -> String {
        let Some(mirror) = self.mirror else {
            return url.into();
        };
        let host_and_path = url.split_once("://").map_or(url, |(_, rest)| rest);
        format!("{}/{host_and_path}", mirror.trim_end_matches('/'))
    }
}
