//! The files in which the sandbox's programs and clients find their certificates.

use std::path::Path;

use super::error::Error;
use crate::base::file;
use crate::container::APISERVER_NAME;
use crate::k8s::kubeconfig::{Kubeconfig, Url, User};
use crate::tls::{Authority, PemPair};

/// Writes `STEM.crt` and `STEM.key`, for a server on loopback.
pub fn write_server_files(ca: &Authority, folder: &Path, stem: &str) -> Result<PemPair, Error> {
    let pair = ca.issue_to_server(stem, &["127.0.0.1", "localhost", APISERVER_NAME])?;
    file::write(&folder.join(format!("{stem}.crt")), &pair.chain)?;
    file::write_private(&folder.join(format!("{stem}.key")), &pair.key)?;
    Ok(pair)
}

pub fn write_kubeconfig(
    ca: &Authority,
    path: &Path,
    port: u16,
    user: PemPair,
) -> Result<(), Error> {
    let mut kubeconfig = Kubeconfig {
        context: "sandbox".into(),
        cluster_name: "sandbox".into(),
        user_name: "admin".into(),
        user: User::with_certificate(user),
        ..Kubeconfig::anonymous(Url::new("https", "127.0.0.1", port))
    };
    kubeconfig.cluster.ca = Some(ca.certificate_pem().into());
    Ok(file::write_private(path, kubeconfig.to_yaml())?)
}
