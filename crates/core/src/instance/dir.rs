//! The directory that names a running proxy.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use super::error::Error;
use super::rotation::CertificateFile;
use crate::base::file;
use crate::base::scratch::Scratch;
use crate::control::socket;
use crate::k8s::kubeconfig::{self, Kubeconfig};
use crate::tls::Authority;

const LOCK: &str = "lock";
const CERTIFICATE: &str = "ca.crt";
const KEY: &str = "ca.key";
const KUBECONFIG: &str = "kubeconfig";
const DIRECT_KUBECONFIG: &str = "direct-kubeconfig";
const PEM_LIMIT_MIB: u64 = 1;

/// When dropped, it removes the kubeconfigs and socket that it made, or all of itself if it is temporary.
pub struct Dir {
    path: PathBuf,
    made: Vec<PathBuf>,
    /// Its `ca.crt` as it was at the start, if a rotation may add to it.
    certificate: Option<CertificateFile>,
    tenure: Tenure,
}

enum Tenure {
    Temporary {
        _scratch: Scratch,
    },
    /// The kernel releases the lock however the process dies, so files left behind mislead nobody.
    Claimed {
        _lock: File,
    },
}

pub fn default_path() -> PathBuf {
    let state = match std::env::var_os("XDG_STATE_HOME").map(PathBuf::from) {
        Some(path) if path.is_absolute() => path,
        _ => std::env::home_dir()
            .unwrap_or_default()
            .join(".local/state"),
    };
    state.join("kubefault")
}

/// Waits for the proxy in `path` to finish with it.
pub fn wait_until_free(path: &Path) {
    if let Ok(lock) = File::open(path.join(LOCK)) {
        _ = lock.lock_shared();
    }
}

/// Removes the credentials of a proxy that was killed in `path`, and says whether there was one.
pub fn remove_leftovers(path: &Path) -> bool {
    let Ok(lock) = File::open(path.join(LOCK)) else {
        return false;
    };
    // A proxy that ends in good order removes its socket.
    if lock.try_lock().is_err() || !socket::remove(path) {
        return false;
    }
    for name in [KUBECONFIG, DIRECT_KUBECONFIG] {
        let leftover = path.join(name);
        if !kubeconfig::is_foreign(&leftover) {
            _ = fs::remove_file(leftover);
        }
    }
    true
}

impl Dir {
    pub fn temporary() -> Result<Self, Error> {
        let scratch = Scratch::new()?;
        Ok(Self {
            path: scratch.path().into(),
            made: Vec::new(),
            certificate: None,
            tenure: Tenure::Temporary { _scratch: scratch },
        })
    }

    /// Takes `path` for this process, creating it if need be.
    pub fn claim(path: &Path) -> Result<Self, Error> {
        let failed = |cause| file::Error::Write(path.into(), cause);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path)
            .map_err(failed)?;
        let lock = File::options()
            .create(true)
            .append(true)
            .open(path.join(LOCK))
            .map_err(failed)?;
        if lock.try_lock().is_err() {
            return Err(Error::AlreadyRunning(path.into()));
        }
        Ok(Self {
            path: std::path::absolute(path).map_err(failed)?,
            made: Vec::new(),
            certificate: None,
            tenure: Tenure::Claimed { _lock: lock },
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.path.join(KUBECONFIG)
    }

    pub fn direct_kubeconfig(&self) -> PathBuf {
        self.path.join(DIRECT_KUBECONFIG)
    }

    /// The files that a proxy keeps here, apart from [`Self::kubeconfig`].
    pub(super) fn other_files(&self) -> [PathBuf; 5] {
        [LOCK, CERTIFICATE, KEY, DIRECT_KUBECONFIG, socket::NAME].map(|name| self.path.join(name))
    }

    /// The CA whose certificate and key are `given`, or else the one kept here, or else a new one.
    pub(super) fn authority(&mut self, given: Option<(&Path, &Path)>) -> Result<Authority, Error> {
        let certificate = self.path.join(CERTIFICATE);
        let key = self.path.join(KEY);
        if let Some((given_certificate, given_key)) = given {
            let authority = read_authority(given_certificate, given_key)?;
            if !certificate.exists() {
                file::write(&certificate, authority.certificate_pem())?;
                self.made.push(certificate);
            }
            return Ok(authority);
        }
        if key.exists() {
            return read_authority(&certificate, &key);
        }
        if certificate.exists() {
            let what = "a certificate with no ca.key beside it";
            return Err(file::Error::WouldOverwrite(certificate, what).into());
        }
        let authority = Authority::generate()?;
        // The key is written only so that clients can go on trusting this CA after a restart.
        if matches!(self.tenure, Tenure::Claimed { .. }) {
            file::write_private(&key, authority.key_pem())?;
        }
        file::write(&certificate, authority.certificate_pem())?;
        Ok(authority)
    }

    /// The `ca.crt` here, for a rotation to add to. It is `None` if the user gave a CA and the file
    /// was here already, because then it is not ours to write.
    pub(super) fn certificate_to_rotate(
        &mut self,
        ca_is_given: bool,
    ) -> Result<Option<CertificateFile>, Error> {
        let path = self.path.join(CERTIFICATE);
        if !ca_is_given || self.made.contains(&path) {
            let original = file::read(&path, PEM_LIMIT_MIB)?;
            self.certificate = Some(CertificateFile { path, original });
        }
        Ok(self.certificate.clone())
    }

    pub(super) fn write_kubeconfigs(
        &mut self,
        proxied: &Kubeconfig,
        real: &Kubeconfig,
    ) -> Result<(), Error> {
        file::write_private(&self.kubeconfig(), proxied.to_yaml())?;
        self.made.push(self.kubeconfig());
        file::write_private(&self.direct_kubeconfig(), real.to_yaml())?;
        self.made.push(self.direct_kubeconfig());
        Ok(())
    }

    pub(super) fn listen(&mut self) -> Result<UnixListener, Error> {
        let listener = socket::bind(&self.path)
            .map_err(|cause| Error::ControlSocket(self.path.clone(), cause))?;
        self.made.push(self.path.join(socket::NAME));
        Ok(listener)
    }
}

impl Drop for Dir {
    fn drop(&mut self) {
        if let Some(certificate) = &self.certificate {
            certificate.restore();
        }
        for path in &self.made {
            _ = fs::remove_file(path);
        }
    }
}

pub fn read_authority(certificate: &Path, key: &Path) -> Result<Authority, Error> {
    let certificate = file::read(certificate, PEM_LIMIT_MIB)?;
    let key = file::read(key, PEM_LIMIT_MIB)?;
    Ok(Authority::from_pem(&certificate, &key)?)
}
