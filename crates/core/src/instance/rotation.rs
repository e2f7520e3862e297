//! Puts the new CA of a `bad-cert: rotated` in the files that clients read.

use std::path::PathBuf;

use crate::base::file;
use crate::k8s::kubeconfig::Kubeconfig;

pub struct TrustFiles {
    /// The kubeconfig that leads to the proxy, and each place where it is written.
    pub kubeconfig: Kubeconfig,
    pub kubeconfig_paths: Vec<PathBuf>,
    /// The directory's `ca.crt`, unless that is the user's own.
    pub certificate: Option<CertificateFile>,
}

#[derive(Clone)]
pub struct CertificateFile {
    pub path: PathBuf,
    pub original: Vec<u8>,
}

impl TrustFiles {
    pub fn rewrite(&self, new_ca: &[u8]) -> Result<(), file::Error> {
        let mut kubeconfig = self.kubeconfig.clone();
        kubeconfig.cluster.ca = Some(new_ca.into());
        for path in &self.kubeconfig_paths {
            file::write_private(path, kubeconfig.to_yaml())?;
        }
        // The first certificate must stay the one that `ca.key` belongs to, for the next start.
        if let Some(certificate) = &self.certificate {
            let bundle = [certificate.original.trim_ascii_end(), b"\n", new_ca].concat();
            file::write(&certificate.path, bundle)?;
        }
        Ok(())
    }
}

impl CertificateFile {
    /// Takes a rotated CA out again, since its key ends with the proxy.
    pub fn restore(&self) {
        if std::fs::read(&self.path).is_ok_and(|now| {
            now != self.original && now.starts_with(self.original.trim_ascii_end())
        }) {
            _ = file::write(&self.path, &self.original);
        }
    }
}
