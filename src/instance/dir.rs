//! The directory that names a running proxy.

use std::fs::{self, DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::Error;
use crate::base::file;
use crate::control::SOCKET;
use crate::k8s::kubeconfig::Kubeconfig;
use crate::tls::Authority;

const LOCK: &str = "lock";

/// Removes the kubeconfigs and socket that it made when dropped, and all of itself if it is temporary.
pub struct Dir {
    path: PathBuf,
    made: Vec<PathBuf>,
    temporary: Option<TempDir>,
    /// The kernel releases it however the process dies, so a socket file left behind misleads nobody.
    _lock: Option<File>,
}

pub fn default_path() -> PathBuf {
    let state = std::env::var_os("XDG_STATE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    state
        .unwrap_or_else(|| {
            std::env::home_dir()
                .unwrap_or_default()
                .join(".local/state")
        })
        .join("kubefault")
}

/// Waits for the proxy in `path` to finish with it.
pub fn wait_until_free(path: &Path) {
    _ = File::open(path.join(LOCK)).and_then(|lock| lock.lock_shared());
}

impl Dir {
    pub fn temporary() -> Result<Self, Error> {
        let made = tempfile::Builder::new()
            .prefix("kubefault-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir();
        let made = made.map_err(|cause| file::Error::Write(std::env::temp_dir(), cause))?;
        Ok(Self {
            path: made.path().into(),
            made: Vec::new(),
            temporary: Some(made),
            _lock: None,
        })
    }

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
        lock.try_lock()
            .map_err(|_| Error::AlreadyRunning(path.into()))?;
        Ok(Self {
            path: std::path::absolute(path).map_err(failed)?,
            made: Vec::new(),
            temporary: None,
            _lock: Some(lock),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.path.join("kubeconfig")
    }

    pub fn direct_kubeconfig(&self) -> PathBuf {
        self.path.join("direct-kubeconfig")
    }

    /// The CA in `given`, or else the one kept here, or else a new one.
    pub(super) fn authority(&mut self, given: Option<(&Path, &Path)>) -> Result<Authority, Error> {
        let (certificate, key) = (self.path.join("ca.crt"), self.path.join("ca.key"));
        let kept = key.exists().then_some((&*certificate, &*key));
        if let Some((source, key)) = given.or(kept) {
            let authority = Authority::from_pem(&file::read(source, 1)?, &file::read(key, 1)?)?;
            if !certificate.exists() {
                file::write(&certificate, authority.certificate_pem())?;
                self.made.push(certificate);
            }
            return Ok(authority);
        } else if certificate.exists() {
            return Err(file::Error::WouldOverwrite(
                certificate,
                "a certificate with no ca.key beside it",
            )
            .into());
        }
        let authority = Authority::generate()?;
        if self.temporary.is_none() {
            file::write_private(&key, authority.key_pem())?;
        }
        file::write(&certificate, authority.certificate_pem())?;
        Ok(authority)
    }

    pub(super) fn write_kubeconfigs(
        &mut self,
        proxied: &Kubeconfig,
        real: &Kubeconfig,
    ) -> Result<(), Error> {
        for (path, config) in [
            (self.kubeconfig(), proxied),
            (self.direct_kubeconfig(), real),
        ] {
            file::write_private(&path, config.to_yaml())?;
            self.made.push(path);
        }
        Ok(())
    }

    pub(super) fn listen(&mut self) -> Result<UnixListener, Error> {
        let path = self.path.join(SOCKET);
        _ = fs::remove_file(&path);
        let listener = UnixListener::bind(&path)
            .map_err(|cause| Error::ControlSocket(self.path.clone(), cause))?;
        // A directory that was there before may be open to others.
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        self.made.push(path);
        Ok(listener)
    }
}

impl Drop for Dir {
    fn drop(&mut self) {
        self.made.iter().for_each(|path| _ = fs::remove_file(path));
    }
}
