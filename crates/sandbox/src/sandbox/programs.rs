//! Finding etcd, kube-apiserver and kube-controller-manager on this machine.

use std::env;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::download::{self, DownloadSpec, Downloader};
use super::error::Error;
use super::need::{APISERVER, Need};
use super::spec::SandboxSpec;
use super::version::ReleaseNumber;
use super::wait;
use crate::cluster::Interrupt;

pub struct Programs {
    pub etcd: PathBuf,
    pub apiserver: PathBuf,
    pub controller_manager: PathBuf,
    /// The apiserver's.
    pub version: ReleaseNumber,
}

/// Where to look for programs, and what to do about one that is not there.
struct Finder<'a> {
    spec: &'a SandboxSpec,
    folders: Vec<PathBuf>,
    downloader: Downloader<'a>,
}

impl Programs {
    /// Finds all three, and downloads what is missing. `notify` is told of each download.
    pub fn find(
        spec: &SandboxSpec,
        notify: &dyn Fn(&str),
        interrupt: &Interrupt,
    ) -> Result<Self, Error> {
        let spec = spec.clone();
        let stop_downloads = interrupt.clone();
        wait::aside(interrupt, notify, move |notify| {
            let folders = match &spec.assets {
                Some(folder) => vec![folder.clone()],
                None => usual_folders(),
            };
            let downloader = Downloader {
                mirror: spec.mirror.as_deref(),
                notify,
                interrupt: stop_downloads,
            };
            Finder {
                spec: &spec,
                folders,
                downloader,
            }
            .find_all()
        })
    }
}

impl Finder<'_> {
    fn find_all(mut self) -> Result<Programs, Error> {
        let (apiserver, version) = self.find(Need::Apiserver)?;
        // What came with the apiserver suits it best, and is the same on the run that downloads and on the next.
        self.folders.insert(0, apiserver.with_file_name(""));
        let (etcd, _) = self.find(Need::Etcd { apiserver: version })?;
        let (controller_manager, _) = self.find(Need::ControllerManager { apiserver: version })?;
        Ok(Programs {
            etcd,
            apiserver,
            controller_manager,
            version,
        })
    }

    fn find(&mut self, need: Need) -> Result<(PathBuf, ReleaseNumber), Error> {
        for folder in &self.folders {
            if let Some(found) = suitable(folder, need)? {
                return Ok(found);
            }
        }
        if let Some(folder) = self.spec.assets.clone() {
            return Err(Error::NotInAssets { need, folder });
        }
        if self.spec.offline {
            return Err(Error::Offline(need));
        }
        let folder = match need {
            Need::Apiserver | Need::Etcd { .. } => {
                self.downloader.release(DownloadSpec::DEFAULT_VERSION)?
            }
            Need::ControllerManager { apiserver } => {
                self.downloader.controller_manager(apiserver)?
            }
        };
        self.folders.push(folder.clone());
        suitable(&folder, need)?.ok_or(Error::NotInDownload { need, folder })
    }
}

fn suitable(folder: &Path, need: Need) -> Result<Option<(PathBuf, ReleaseNumber)>, Error> {
    let Some(path) = executable(folder, need.program()) else {
        return Ok(None);
    };
    let version = version_of(need.program(), &path)?;
    Ok(need.is_met_by(version).then_some((path, version)))
}

/// The first kube-apiserver in one of `preferred`, or else where a sandbox would look.
pub fn find_apiserver(preferred: &[PathBuf]) -> Option<PathBuf> {
    first(preferred, APISERVER).or_else(|| first(&usual_folders(), APISERVER))
}

pub fn apiserver_version(path: &Path) -> Result<ReleaseNumber, Error> {
    version_of(APISERVER, path)
}

fn usual_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    folders.extend(env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from));
    folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    folders.retain(|folder| !folder.as_os_str().is_empty());
    for store in [download::cache(), envtest_store()].into_iter().flatten() {
        folders.extend(releases_in(&store));
    }
    folders
}

/// Where setup-envtest keeps what it downloads.
fn envtest_store() -> Option<PathBuf> {
    if cfg!(target_os = "macos") {
        return Some(
            env::home_dir()?.join("Library/Application Support/io.kubebuilder.envtest/k8s"),
        );
    }
    Some(download::user_folder("XDG_DATA_HOME", ".local/share")?.join("kubebuilder-envtest/k8s"))
}

/// The folders named `X.Y.Z-OS-ARCH` for this machine, newest first.
pub fn releases_in(store: &Path) -> Vec<PathBuf> {
    let suffix = format!("-{}", download::platform());
    let mut releases = Vec::new();
    for entry in fs::read_dir(store).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Some(version) = name.strip_suffix(&suffix).and_then(ReleaseNumber::parse) {
            releases.push((version, entry.path()));
        }
    }
    releases.sort();
    releases
        .into_iter()
        .rev()
        .map(|(_, folder)| folder)
        .collect()
}

fn first(folders: &[PathBuf], program: &str) -> Option<PathBuf> {
    folders
        .iter()
        .find_map(|folder| executable(folder, program))
}

/// The path is absolute, as the programs run in the sandbox's folder.
fn executable(folder: &Path, program: &str) -> Option<PathBuf> {
    let path = std::path::absolute(folder.join(program)).ok()?;
    let metadata = fs::metadata(&path).ok()?;
    let runnable = metadata.is_file() && metadata.permissions().mode() & 0o111 != 0;
    runnable.then_some(path)
}

fn version_of(program: &'static str, path: &Path) -> Result<ReleaseNumber, Error> {
    let output = Command::new(path)
        .arg("--version")
        .stdin(Stdio::null())
        .output();
    let output = output.map_err(|source| Error::Spawn {
        path: path.into(),
        source,
    })?;
    let printed = [output.stdout, output.stderr].concat();
    let printed = String::from_utf8_lossy(&printed);
    let first_line = printed.lines().next().unwrap_or("nothing");
    let version = first_line.split_whitespace().find_map(ReleaseNumber::parse);
    version.ok_or_else(|| Error::NotTheProgram {
        program,
        path: path.into(),
        output: first_line.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_gives_this_platforms_releases_newest_first() {
        let store = tempfile::tempdir().unwrap();
        let folder = |version| {
            store
                .path()
                .join(format!("{version}-{}", download::platform()))
        };
        for path in [
            folder("1.9.0"),
            folder("1.34.1"),
            store.path().join("1.35.0-plan9-mips"),
        ] {
            fs::create_dir(path).unwrap();
        }
        assert_eq!(
            releases_in(store.path()),
            [folder("1.34.1"), folder("1.9.0")]
        );
    }
}
