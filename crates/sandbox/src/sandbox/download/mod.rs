//! Fetching the programs into kubefault's cache.
//!
//! etcd, kube-apiserver and kubectl come in envtest's archive, which has no controller manager.
//! That comes from Kubernetes' own releases, which have it for Linux only.

mod error;
mod index;
mod places;
mod transfer;

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use sha2::{Sha256, Sha512};
use ureq::Agent;

pub use self::error::Error;
use self::index::{Release, releases_in};
use self::places::architecture;
pub use self::places::{cache, platform, user_folder};
use self::transfer::{SIZE_LIMIT, agent, fetch_file, fetch_text, shown};

const INDEX: &str =
    "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml";
const KUBERNETES_RELEASES: &str = "https://dl.k8s.io/release";
const IN_ARCHIVE: [&str; 3] = ["etcd", "kube-apiserver", "kubectl"];
const CONTROLLER_MANAGER: &str = "kube-controller-manager";

pub struct DownloadSpec {
    /// A release, such as `1.34.1`, or a series, such as `1.34`.
    pub version: String,
    pub mirror: Option<String>,
    pub offline: bool,
}

impl DownloadSpec {
    /// The newest release of the series that kubefault is tested with for which envtest publishes an archive.
    pub const DEFAULT_VERSION: &str = "1.34.1";

    /// The folder that holds the programs. It appears whole or not at all.
    pub fn fetch(&self, notify: &dyn Fn(&str)) -> Result<PathBuf, Error> {
        let cache = cache().ok_or(Error::NoCache)?;
        let wanted = self.version.trim_start_matches(['v', 'V']);
        let folder_of = |version: &str| cache.join(format!("{version}-{}", platform()));
        if folder_of(wanted).is_dir() {
            return Ok(folder_of(wanted));
        }
        if self.offline {
            return Err(Error::Offline {
                version: wanted.into(),
                cache,
            });
        }

        let agent = agent();
        let release = self.look_up(&agent, wanted)?;
        let folder = folder_of(&release.version.to_string());
        let unwritable = |source| Error::Cache {
            folder: cache.clone(),
            source,
        };
        let _lock = lock(&cache).map_err(unwritable)?;
        if folder.is_dir() {
            return Ok(folder);
        }
        notify(&format!(
            "downloading Kubernetes {} to {}",
            release.version,
            folder.display()
        ));
        // The lock makes this name ours, so a download that was killed is cleared by the next.
        let partial = cache.join("partial");
        _ = fs::remove_dir_all(&partial);
        fs::create_dir(&partial).map_err(unwritable)?;
        if let Err(error) = self.fill(&agent, &release, &partial) {
            _ = fs::remove_dir_all(&partial);
            return Err(error);
        }
        fs::rename(&partial, &folder).map_err(unwritable)?;
        Ok(folder)
    }

    fn look_up(&self, agent: &Agent, wanted: &str) -> Result<Release, Error> {
        let url = self.address(INDEX);
        let text = fetch_text(agent, &url)?;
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

    fn fill(&self, agent: &Agent, release: &Release, folder: &Path) -> Result<(), Error> {
        let unwritable = |source| Error::Cache {
            folder: folder.into(),
            source,
        };
        let url = self.address(&release.url);
        let mut archive = tempfile::tempfile_in(folder).map_err(unwritable)?;
        fetch_file::<Sha512>(agent, &url, &release.sha512, &mut archive)?;
        unpack(archive, folder).map_err(|source| Error::Unpack {
            url: shown(&url),
            source,
        })?;
        if cfg!(target_os = "linux") {
            let path = format!(
                "v{}/bin/linux/{}/{CONTROLLER_MANAGER}",
                release.version,
                architecture()
            );
            let url = self.address(&format!("{KUBERNETES_RELEASES}/{path}"));
            let sha256 = fetch_text(agent, &format!("{url}.sha256"))?;
            let mut program =
                create_program(&folder.join(CONTROLLER_MANAGER)).map_err(unwritable)?;
            fetch_file::<Sha256>(agent, &url, &sha256, &mut program)?;
        }
        Ok(())
    }

    /// A mirror holds each file under its host and path, as `wget --force-directories` saves it.
    fn address(&self, url: &str) -> String {
        let Some(mirror) = &self.mirror else {
            return url.into();
        };
        let host_and_path = url.split_once("://").map_or(url, |(_, rest)| rest);
        format!("{}/{host_and_path}", mirror.trim_end_matches('/'))
    }
}

/// Makes other runs wait while the file is open.
fn lock(cache: &Path) -> io::Result<File> {
    fs::create_dir_all(cache)?;
    let file = File::create(cache.join("lock"))?;
    file.lock()?;
    Ok(file)
}

/// Takes the programs by their file names, so that no path in the archive decides where anything is written.
fn unpack(mut archive: File, folder: &Path) -> io::Result<()> {
    archive.rewind()?;
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let entry = entry?;
        let path = entry.path()?.into_owned();
        let known = IN_ARCHIVE.into_iter().find(|name| path.ends_with(name));
        if let Some(name) = known
            && entry.header().entry_type().is_file()
        {
            let mut program = create_program(&folder.join(name))?;
            io::copy(&mut entry.take(SIZE_LIMIT), &mut program)?;
            program.sync_all()?;
        }
    }
    match IN_ARCHIVE
        .into_iter()
        .find(|name| !folder.join(name).exists())
    {
        Some(name) => Err(io::Error::other(format!("it has no {name}"))),
        None => Ok(()),
    }
}

fn create_program(path: &Path) -> io::Result<File> {
    let file = File::create(path)?;
    file.set_permissions(Permissions::from_mode(0o755))?;
    Ok(file)
}
