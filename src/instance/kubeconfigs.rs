//! The kubeconfig that comes in, and the one that goes out.

use std::net::SocketAddr;
use std::path::Path;

use super::{Error, Settings};
use crate::base::file;
use crate::k8s::kubeconfig::{self, Cluster, Kubeconfig, Url, User};
use crate::profile::Mode;
use crate::tls::Authority;

/// The upstream and its user, as the settings amend them.
pub fn real(settings: &Settings) -> Result<Kubeconfig, Error> {
    let upstream = settings
        .upstream
        .as_deref()
        .map(|text| Url::parse(text, "https", &["https", "http"]));
    let upstream = upstream
        .transpose()
        .map_err(|cause| Error::Address("--upstream", cause))?;
    let mut real = match &upstream {
        Some(url) if settings.kubeconfig.is_none() && settings.context.is_none() => {
            Kubeconfig::anonymous(url.clone())
        }
        _ => kubeconfig::load(settings.kubeconfig.as_deref(), settings.context.as_deref())?,
    };
    if let Some(url) = upstream {
        // As with kubectl's --server.
        (real.cluster.server, real.cluster.tls_server_name) = (url, None);
    }
    if let Some(path) = &settings.upstream_ca {
        (real.cluster.ca, real.cluster.insecure) = (Some(file::read(path, 16)?), false);
    }
    if !real.cluster.server.is_tls() {
        // kubectl sends none to an http:// server, and would send them to us.
        real.user = User::default();
    }
    Ok(real)
}

/// Where clients are told to find the proxy.
pub fn advertised(settings: &Settings, listening: SocketAddr) -> Result<Url, Error> {
    let Some(text) = &settings.advertise else {
        let host = if listening.ip().is_unspecified() {
            "127.0.0.1".into()
        } else {
            listening.ip().to_string()
        };
        return Ok(Url::new("https", &host, listening.port()));
    };
    let url = Url::parse(text, "https", &["https"])
        .map_err(|cause| Error::Address("--advertise", cause))?;
    let has_port = url.authority.ends_with(&format!(":{}", url.port));
    Ok(Url::new(
        "https",
        &url.host,
        if has_port { url.port } else { listening.port() },
    ))
}

/// The kubeconfig that leads to the proxy.
pub fn proxied(
    real: &Kubeconfig,
    settings: &Settings,
    at: &Url,
    authority: &Authority,
    executable: Option<&Path>,
    dir: &Path,
) -> Kubeconfig {
    let (mut config, upstream) = (real.clone(), &real.cluster);
    let cluster = &mut config.cluster;
    match settings.mode {
        Mode::Terminate => {
            *cluster = Cluster {
                ca: Some(authority.certificate_pem().into()),
                ..Cluster::at(at.clone())
            };
            (cluster.disable_compression, cluster.plugin_config) =
                (upstream.disable_compression, upstream.plugin_config.clone());
        }
        Mode::Passthrough => {
            cluster.server = Url::new(&upstream.server.scheme, &at.host, at.port);
            cluster.server.path = upstream.server.path.clone();
            cluster.tls_server_name = Some(upstream.server_name().to_owned())
                .filter(|name| *name != at.host && upstream.server.is_tls());
        }
    }
    cluster.proxy = settings
        .via_connect
        .then(|| Url::new("http", &at.host, at.port));
    if settings.mode == Mode::Terminate && !upstream.server.is_tls() {
        // Over https, kubectl would ask for a user name. The proxy removes this again.
        config.user.fields.insert("token".into(), "unused".into());
    } else if settings.service_account {
        config.user = User::service_account();
    } else if let Some(executable) = executable {
        let (executable, dir) = (executable.to_string_lossy(), dir.to_string_lossy());
        match settings.mode {
            Mode::Terminate => config
                .user
                .wrap_plugin(&[&executable, "credential", "--tell", &dir, "--"], upstream),
            Mode::Passthrough => config
                .user
                .wrap_plugin(&[&executable, "credential", "--"], upstream),
        }
    }
    config
}

pub fn check_replaceable(path: &Path, real: &Kubeconfig) -> Result<(), file::Error> {
    if real.sources.iter().any(|source| file::same(source, path)) {
        return Err(file::Error::WouldOverwrite(
            path.into(),
            "the kubeconfig being read",
        ));
    }
    file::may_replace(
        path,
        kubeconfig::MARK.as_bytes(),
        "not a file that kubefault wrote",
    )
}
