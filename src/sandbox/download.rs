//! Fetching the programs into kubefault's cache.
//!
//! etcd, kube-apiserver and kubectl come in envtest's archive, which has no controller manager.
//! That comes from Kubernetes' own releases, which have it for Linux only.

use std::env::{self, consts};
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use flate2::read::GzDecoder;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;
use sha2::{Digest, Sha512};
use tokio_rustls::rustls::crypto::aws_lc_rs;
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::version::Version;
use crate::base::text::printable;
use crate::base::yaml::{Dialect, Document};

const INDEX: &str =
    "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml";
const KUBERNETES_RELEASES: &str = "https://dl.k8s.io/release";
const IN_ARCHIVE: [&str; 3] = ["etcd", "kube-apiserver", "kubectl"];
const CONTROLLER_MANAGER: &str = "kube-controller-manager";
/// The largest real file is about a tenth of this.
const SIZE_LIMIT: u64 = 1 << 30;
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
const TRANSFER_LIMIT: Duration = Duration::from_secs(3600);

pub struct Download {
    /// A release, such as `1.34.1`, or a series, such as `1.34`.
    pub version: String,
    pub mirror: Option<String>,
    pub offline: bool,
}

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
    #[error("{} does not match its published checksum, so nothing was kept; its SHA-512 is {found}, not {}", printable(.url), printable(.published))]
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

/// One entry of the index.
struct Release {
    version: Version,
    url: String,
    sha512: String,
}

impl Download {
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
        fetch_file(agent, &url, &release.sha512, &mut archive)?;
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
            let sha512 = fetch_text(agent, &format!("{url}.sha512"))?;
            let mut program =
                create_program(&folder.join(CONTROLLER_MANAGER)).map_err(unwritable)?;
            fetch_file(agent, &url, &sha512, &mut program)?;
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

/// Holds one folder for each release.
pub fn cache() -> Option<PathBuf> {
    Some(user_folder("XDG_CACHE_HOME", ".cache")?.join("kubefault/k8s"))
}

pub fn user_folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    match env::var_os(variable) {
        Some(folder) if !folder.is_empty() => Some(folder.into()),
        _ => Some(env::home_dir()?.join(under_home)),
    }
}

/// This machine in Go's words, such as `linux-amd64`.
pub fn platform() -> String {
    format!(
        "{}-{}",
        consts::OS.replace("macos", "darwin"),
        architecture()
    )
}

fn architecture() -> &'static str {
    match consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "powerpc64" => "ppc64le",
        same => same,
    }
}

/// Makes other runs wait while the file is open.
fn lock(cache: &Path) -> io::Result<File> {
    fs::create_dir_all(cache)?;
    let file = File::create(cache.join("lock"))?;
    file.lock()?;
    Ok(file)
}

fn agent() -> Agent {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots = roots
        .iter()
        .map(|root| Certificate::from_der(root).to_owned());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::from(roots))
        .unversioned_rustls_crypto_provider(Arc::new(aws_lc_rs::default_provider()))
        .build();
    Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(Some(ANSWER_LIMIT))
        .timeout_recv_response(Some(ANSWER_LIMIT))
        .timeout_recv_body(Some(TRANSFER_LIMIT))
        .build()
        .into()
}

/// The releases for this machine, newest first, without alphas and betas.
fn releases_in(index: &str) -> Option<Vec<Release>> {
    let document = Document::parse("index", index.as_bytes(), Dialect::Kubectl).ok()?;
    let index: Value = document.read(|root| Ok(root.value.clone())).ok()?;
    let mut releases = Vec::new();
    for (tag, archives) in index["releases"].as_object()? {
        let archive = &archives[format!("envtest-{tag}-{}.tar.gz", platform())];
        if !tag.contains('-')
            && let Some(version) = Version::parse(tag)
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

fn fetch_text(agent: &Agent, url: &str) -> Result<String, Error> {
    let text = agent
        .get(url)
        .call()
        .and_then(|answer| answer.into_body().read_to_string());
    text.map_err(|cause| fetch_error(url, cause.into_io()))
}

/// `published` is a SHA-512 in hex, which a file name may follow.
fn fetch_file(agent: &Agent, url: &str, published: &str, file: &mut File) -> Result<(), Error> {
    let found = save(agent, url, file).map_err(|source| fetch_error(url, source))?;
    let published = published.split_whitespace().next().unwrap_or_default();
    if !found.eq_ignore_ascii_case(published) {
        return Err(Error::Checksum {
            url: shown(url),
            published: published.into(),
            found,
        });
    }
    Ok(())
}

/// Gives the SHA-512 of what it saved.
fn save(agent: &Agent, url: &str, file: &mut File) -> io::Result<String> {
    let body = agent
        .get(url)
        .call()
        .map_err(ureq::Error::into_io)?
        .into_body();
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
    let bar = ProgressBar::new(body.content_length().unwrap_or(0))
        .with_style(style.expect("the template is valid"))
        .with_message(printable(url.rsplit('/').next().unwrap_or_default()).into_owned());
    let mut reader = bar.wrap_read(body.into_with_config().limit(SIZE_LIMIT).reader());
    let mut digest = Sha512::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        let count = reader.read(&mut buffer)?;
        if count == 0 {
            break;
        }
        digest.update(&buffer[..count]);
        file.write_all(&buffer[..count])?;
    }
    file.sync_all()?;
    Ok(hex::encode(digest.finalize()))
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

fn fetch_error(url: &str, source: io::Error) -> Error {
    Error::Fetch {
        url: shown(url),
        source,
    }
}

/// The address without the user and password that a mirror's may hold.
fn shown(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.into();
    };
    let authority = rest.split('/').next().unwrap_or_default();
    let host_start = authority.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..])
}
