//! Finding etcd, kube-apiserver and kube-controller-manager on this machine.

use std::env;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::download::{self, DownloadSpec};
use super::error::Error;
use super::spec::SandboxSpec;
use super::version::ReleaseNumber;

pub const ETCD: &str = "etcd";
pub const APISERVER: &str = "kube-apiserver";
pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";

/// The first releases of each series that report progress on request, as the apiserver's watch cache needs.
const ETCD_3_4_WITH_PROGRESS: ReleaseNumber = ReleaseNumber::new(3, 4, 31);
const ETCD_3_5_WITH_PROGRESS: ReleaseNumber = ReleaseNumber::new(3, 5, 13);

pub struct Programs {
    pub etcd: PathBuf,
    pub apiserver: PathBuf,
    pub controller_manager: Option<PathBuf>,
    pub watch_cache: bool,
}

impl Programs {
    /// Finds the programs, or downloads them, and tells `notify` what the sandbox will lack.
    pub fn find(spec: &SandboxSpec, notify: &dyn Fn(&str)) -> Result<Self, Error> {
        let folders = folders_to_search(spec, notify)?;
        let required = |program| {
            first(&folders, program).ok_or_else(|| Error::NotInAssets {
                program,
                folder: folders[0].clone(),
            })
        };
        let etcd = required(ETCD)?;
        let apiserver = required(APISERVER)?;

        let etcd_version = version_of(ETCD, &etcd)?;
        let watch_cache = reports_progress(etcd_version);
        if !watch_cache {
            notify(&format!(
                "etcd {etcd_version} is too old for the apiserver's watch cache, so the sandbox runs without it: \
                 no read is served from a cache, and timing differs from production. It needs etcd {ETCD_3_5_WITH_PROGRESS} or later"
            ));
        }
        let controller_manager = controller_manager_for(&apiserver, &folders)?;
        if controller_manager.is_none() {
            notify(&format!(
                "there is no {CONTROLLER_MANAGER} of the apiserver's version, so the sandbox runs without it: \
                 Deployments and Jobs get no pods, claims do not bind, nothing is garbage collected, and a deleted namespace stays"
            ));
        }
        Ok(Self {
            etcd,
            apiserver,
            controller_manager,
            watch_cache,
        })
    }
}

/// Never empty.
fn folders_to_search(spec: &SandboxSpec, notify: &dyn Fn(&str)) -> Result<Vec<PathBuf>, Error> {
    if let Some(folder) = &spec.assets {
        return Ok(vec![folder.clone()]);
    }
    let folders = usual_folders();
    let mut needed = [APISERVER, ETCD].into_iter();
    let Some(missing) = needed.find(|program| first(&folders, program).is_none()) else {
        return Ok(folders);
    };
    if spec.offline {
        return Err(Error::Offline(missing));
    }
    let download = DownloadSpec {
        mirror: spec.mirror.clone(),
        version: DownloadSpec::DEFAULT_VERSION.into(),
        offline: false,
    };
    Ok(vec![download.fetch(notify)?])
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

/// One from another release could wait for ever on kinds that this apiserver does not serve.
fn controller_manager_for(apiserver: &Path, folders: &[PathBuf]) -> Result<Option<PathBuf>, Error> {
    if let Some(beside) = executable(&apiserver.with_file_name(""), CONTROLLER_MANAGER) {
        return Ok(Some(beside));
    }
    for path in folders
        .iter()
        .filter_map(|folder| executable(folder, CONTROLLER_MANAGER))
    {
        if version_of(CONTROLLER_MANAGER, &path)?.same_series(version_of(APISERVER, apiserver)?) {
            return Ok(Some(path));
        }
    }
    Ok(None)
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

fn reports_progress(etcd: ReleaseNumber) -> bool {
    if etcd.same_series(ETCD_3_4_WITH_PROGRESS) {
        etcd >= ETCD_3_4_WITH_PROGRESS
    } else {
        etcd >= ETCD_3_5_WITH_PROGRESS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_watch_cache_needs_a_recent_patch_of_its_series() {
        let works = |text| reports_progress(ReleaseNumber::parse(text).unwrap());
        assert!(["3.4.31", "3.5.13", "3.6.0"].into_iter().all(works));
        assert!(!["3.3.40", "3.4.23", "3.5.1"].into_iter().any(works));
    }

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
